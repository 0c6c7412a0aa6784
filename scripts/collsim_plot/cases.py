"""Turns each report that has times by size into cases: one collective on one fabric."""

from collections import Counter
from dataclasses import dataclass
from pathlib import PurePosixPath

from .labels import (Setup, in_all, labels_across, setup_of_point, setup_of_report, shared_ranks,
                     short_paths)
from .report import Json, Source, group_by, printable

NCCL = "nccl"
MEASURED_COMMANDS = ("run", "validate", "triage")


@dataclass(frozen=True)
class Bound:
    algbw: float
    exact: bool  # true if some schedule is known to reach it
    switches_reduce: bool = False


@dataclass
class Case:
    setup: Setup
    collective: str
    results: list[Json]  # each has an algorithm, a size_bytes and a time_us
    bounds: list[Bound]  # the plain one, and then a higher one if a result used reducing switches
    profile: str | None  # None if the times were measured
    failed: bool = False  # a real run crashed, or gave wrong values
    label: str = ""
    panel: str = ""  # the collective, where each needs axes of its own

    def of(self, algorithm: str) -> list[Json]:
        return sorted((row for row in self.results if row["algorithm"] == algorithm), key=size_of)


@dataclass
class Comparison:
    """The cases of one or more reports, each labelled by what sets it apart."""

    cases: list[Case]
    subject: str  # such as "allreduce on h100:2, 16 ranks"
    note: str  # where the times come from


def size_of(result: Json) -> int:
    return int(result["size_bytes"])


def algbw_of(result: Json, time_field: str = "time_us") -> float:
    return float(result["size_bytes"] / result[time_field] / 1e3)


def has_range(result: Json) -> bool:
    return bool(result.get("low_us") and result.get("high_us"))


def timed_results(results: list[Json]) -> list[Json]:
    """Returns the results with a nonzero time and size, which logarithmic axes can show."""
    return [row for row in results if row.get("time_us") and row.get("size_bytes")]


def fastest_by_size(results: list[Json]) -> list[Json]:
    return [min(rows, key=lambda row: float(row["time_us"]))
            for _, rows in sorted(group_by(results, size_of).items())]


def algorithms_of(cases: list[Case]) -> list[str]:
    return list(dict.fromkeys(row["algorithm"] for case in cases for row in case.results))


def is_exact(bound: Json) -> bool:
    return bool(bound.get("exact") and bound.get("attainable", True))


def bounds_of(holder: Json, results: list[Json]) -> list[Bound]:
    """Returns the bounds of `holder`, which is a report, a group or a sweep's case."""
    bound = holder.get("bound") or {}
    if not bound.get("algbw_GBps"):
        return []
    plain = Bound(bound["algbw_GBps"], is_exact(bound))
    raised = max((row.get("bound_algbw_GBps") or 0 for row in results), default=0)
    if any(row.get("above_bound") or algbw_of(row) > plain.algbw * 1.000001 for row in results):
        raised = max(raised, holder.get("bound_if_switches_reduce", {}).get("algbw_GBps") or 0)
    return [plain, Bound(raised, False, True)] if raised > plain.algbw * 1.000001 else [plain]


def runs_of(report: Json) -> list[tuple[Json, list[Json]]]:
    """Returns each diagnosis of a triage that has measurements, with them."""
    rows = [row for row in report["results"] + report.get("results_on_parts", [])
            if row.get("measured_us") and row.get("size_bytes")]

    def belongs(row: Json, diagnosis: Json) -> bool:
        if "run" in row:
            return bool(row["run"] == diagnosis.get("run"))
        of_type = f" of {row['type']}" if row.get("type") else ""
        return bool(diagnosis["title"] == row["collective"] + of_type)

    runs = [(diagnosis, sorted((row for row in rows if belongs(row, diagnosis)), key=size_of))
            for diagnosis in report.get("diagnosis", [])]
    return [run for run in runs if run[1]]


def run_details(runs: list[tuple[Json, list[Json]]]) -> list[list[str]]:
    """Returns the words that tell a triage's runs apart, besides their collective."""
    logs = short_paths([diagnosis.get("log", "") for diagnosis, _ in runs])
    details = [[log, rows[0].get("type", ""), f"{rows[0].get('ranks', 'all')} ranks"]
               for log, (_, rows) in zip(logs, runs)]
    distinct = {(*words, rows[0]["collective"]) for words, (_, rows) in zip(details, runs)}
    if len(distinct) < len(runs):
        details = [[*words, f"run {diagnosis.get('run', number)}"]
                   for number, (words, (diagnosis, _)) in enumerate(zip(details, runs))]
    return [[word for word in words if word and word not in in_all(details)] for words in details]


def triage_cases(report: Json) -> list[Case]:
    runs = runs_of(report)
    cases = []
    for (diagnosis, rows), details in zip(runs, run_details(runs)):
        results = [{"algorithm": "measured", "size_bytes": row["size_bytes"],
                    "time_us": row["measured_us"]} for row in rows]
        log = PurePosixPath(diagnosis.get("log") or report["inputs"]["log"]).name
        setup = setup_of_report(report, *dict.fromkeys([log, *details]))
        setup.ranks = rows[0].get("ranks", setup.ranks)
        cases.append(Case(setup, rows[0]["collective"], results, [], None,
                          failed=diagnosis.get("verdict") == "Failed"))
    return cases


def cases_of(report: Json) -> list[Case]:
    command = report["command"]
    if command == "triage":
        return triage_cases(report)
    rows = report.get("results", [])
    if command == "predict":
        rows = [row | {"algorithm": NCCL, "method": row["algorithm"]} for row in rows]
    if command == "validate":
        rows = [{"algorithm": row["algorithm"], "size_bytes": row["size_bytes"],
                 "time_us": row["measured_us"]} for row in rows]
    rows = timed_results(rows)
    if command == "sweep":
        by_case = group_by(rows, lambda row: int(row["case"]))
        return [Case(setup_of_point(case), case["collective"], by_case.get(number, []),
                     bounds_of(case, by_case.get(number, [])), case["profile"] or "")
                for number, case in enumerate(report["cases"])]
    if command == "bound":
        return [Case(setup_of_report(report), report["collective"], [], bounds_of(report, []), "")]
    if not rows:
        return []
    profile = None if command in MEASURED_COMMANDS else report["profile"]
    failed = bool(report.get("failure")) or any(row.get("wrong") for row in report["results"])
    cases = []
    for number, group in enumerate(report.get("groups", [report])):
        own = [row for row in rows if row.get("group", 0) == number]
        setup = setup_of_report(report)
        if "groups" in report:
            setup.details.append(f"group {number}")
            setup.ranks = group["ranks"]
        cases.append(Case(setup, group.get("collective") or report["inputs"]["collective"], own,
                          bounds_of(group, own), profile, failed))
    return cases


def profile_name(profile: str) -> str:
    """Drops the number that a sweep adds to tell one profile's costs on two fabrics apart."""
    name, _, number = profile.rpartition(" (")
    return name if number.removesuffix(")").isdigit() else profile


def note_of(cases: list[Case]) -> str:
    profiles = list(dict.fromkeys(profile_name(case.profile) for case in cases if case.profile))
    simulated = f"with profile{'s' * (len(profiles) > 1)} {', '.join(profiles)}."
    if any(case.profile is None for case in cases):
        return printable(f"Measured, or simulated {simulated}" if profiles else "Measured.")
    return printable(f"Simulated {simulated}") if profiles else ""


def add_details(cases: list[Case], name_collectives: bool) -> None:
    """Adds to each setup the things in which reports can differ, but not the cases of one."""
    mixed = len({case.profile is None for case in cases}) > 1
    profiles = {profile_name(case.profile) for case in cases if case.profile}
    one_algorithm_each = all(len(algorithms_of([case])) == 1 for case in cases)
    for case in cases:
        details = case.setup.details
        if name_collectives:
            details.append(case.collective)
        if one_algorithm_each:
            details += algorithms_of([case])
        if mixed and case.profile is None and "measured" not in details:
            details.append("measured")
        if case.profile and len(profiles) > 1:
            details.append(f"profile {profile_name(case.profile)}")


def comparison_of(sources: list[Source]) -> Comparison:
    by_source = [cases_of(source.report) for source in sources]
    cases = [case for own in by_source for case in own]
    one_panel = all(len({case.collective for case in own}) == 1 for own in by_source)
    if len(sources) > 1:
        add_details(cases, name_collectives=one_panel)
    labels, fabric = labels_across(sources, [[case.setup for case in own] for own in by_source])
    seen: Counter[tuple[str, str]] = Counter()
    for case, label in zip(cases, labels):
        case.panel = "" if one_panel else case.collective
        seen[label, case.panel] += 1
        case.label = label if (count := seen[label, case.panel]) == 1 else f"{label} ({count})"
        case.label += " (failed)" * case.failed
    collectives = ", ".join(dict.fromkeys(case.collective for case in cases))
    subject = " on ".join(filter(None, [collectives, fabric]))
    subject += shared_ranks(case.setup.ranks for case in cases)
    note = note_of(cases) + " A run failed, so do not trust its times." * any(
        case.failed for case in cases)
    return Comparison(cases, printable(subject), note)


def by_panel(cases: list[Case]) -> dict[str, list[Case]]:
    return group_by(cases, lambda case: case.panel)
