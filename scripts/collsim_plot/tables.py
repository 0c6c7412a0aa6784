"""Turns a report's values into tables of plain text."""

from dataclasses import dataclass
from typing import Any

from .report import Json, format_number, format_size

# Keys whose values are too long for a cell, or are shown elsewhere.
HIDDEN_KEYS = {"format", "command", "resolved_fabric", "cut", "parts", "trees", "reduce_trees",
               "profiles", "algbw_bits_per_second", "case", "label", "links", "idle_links"}
NESTED_KEYS = {"explanation", "cases", "traffic", "assumptions", "vary", "exposed_by_group",
               "sentences"}
# Columns that go last, so that a wide table shows its figures first.
MINOR_KEYS = {"options", "more_slices_may_help", "closed_form"}
PERCENT_KEYS = {"fraction_of_bound", "error", "utilisation", "bound_ratio", "mfu"}
UNITS = {"_GBps": " (GB/s)", "_us": " (µs)", "_bytes": ""}


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]


def heading_of(key: str) -> str:
    for suffix, unit in UNITS.items():
        if key.endswith(suffix):
            key = key.removesuffix(suffix) + unit
    return key.replace("_", " ")


def format_value(key: str, value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "–", True: "yes", False: "no"}[value]
    if isinstance(value, list):
        more = f" and {len(value) - 16} more" if len(value) > 16 else ""
        separator = "; " if any(isinstance(item, (dict, list)) for item in value) else ", "
        return separator.join(format_value(key, item) for item in value[:16]) + more
    if isinstance(value, dict):
        return ", ".join(f"{heading_of(name)}: {format_value(name, item)}"
                         for name, item in value.items() if name not in HIDDEN_KEYS)
    if isinstance(value, (int, float)) and key.endswith("_bytes"):
        return format_size(value)
    if isinstance(value, (int, float)) and key in PERCENT_KEYS:
        return f"{value:.1%}"
    return format_number(value) if isinstance(value, float) else str(value)


def is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def summary_fields(report: Json) -> list[tuple[str, str]]:
    """Returns the name and the text of each of the report's values that is not a table."""
    fields = []
    for key, value in report.items():
        if key in HIDDEN_KEYS or is_table(value):
            continue
        prefix = "" if key == "inputs" else f"{key} "
        items = ({prefix + name: item for name, item in value.items() if name not in HIDDEN_KEYS}
                 if isinstance(value, dict) else {key: value})
        fields += [(heading_of(name), format_value(name, item)) for name, item in items.items()]
    return [field for field in dict.fromkeys(fields) if field[1]]


def table_of(title: str, rows: list[Json]) -> Table:
    keys = [key for key in dict.fromkeys(key for row in rows for key in row)
            if key not in HIDDEN_KEYS
            and any(row.get(key) not in (None, "", [], {}) for row in rows)]
    keys.sort(key=lambda key: key in MINOR_KEYS)
    return Table(title, [heading_of(key) for key in keys],
                 [[format_value(key, row.get(key)) for key in keys] for row in rows],
                 [any(type(row.get(key)) in (int, float) for row in rows) for key in keys])


def flattened(row: Json) -> Json:
    """Returns `row` with its nested objects summarised or dropped, so that each fits in a cell."""
    flat: Json = row.get("vary", {}) | {key: row[key] for key in row if key not in NESTED_KEYS}
    flat |= {f"exposed: {part['group']}_us": part["exposed_us"]
             for part in row.get("exposed_by_group", [])}
    if explanation := row.get("explanation"):
        flat |= explanation["critical_path"] | {"idle_nics": explanation["idle_nics"]}
    if isinstance(row.get("bound"), dict):
        flat["bound_GBps"] = row["bound"]["algbw_GBps"]
        flat["exact"] = row["bound"].get("exact")
        flat["set by"] = flat.pop("bound").get("description")
    if "winners" in row:
        flat["winners"] = [f"{winner['algorithm']} from {format_size(winner['from_bytes'])}"
                           for winner in row["winners"]]
        flat["crossovers"] = [f"about {format_size(crossover['estimate_bytes'])}"
                              for crossover in row["crossovers"] if crossover["estimate_bytes"]]
    return flat


def tables_of(report: Json) -> list[Table]:
    tables = [table_of(heading_of(key), [flattened(row) for row in value])
              for key, value in report.items()
              if is_table(value) and (key == "links" or key not in HIDDEN_KEYS)]
    if links := (report.get("bound") or {}).get("cut", {}).get("links"):
        tables.append(table_of("links of the bottleneck cut", links))
    explained = [row for row in report.get("results", []) if "explanation" in row]
    largest = max((row["size_bytes"] for row in explained), default=0)
    for row in explained:
        if row["size_bytes"] == largest and not row.get("group") and row["explanation"]["links"]:
            tables.append(table_of(f"links of {row['algorithm']} at {format_size(largest)}",
                                   row["explanation"]["links"]))
    return tables
