"""Reads a report, and formats its values as text."""

import json
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

Json = dict[str, Any]
Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


class InputError(Exception):
    """The user's input is wrong."""


@dataclass
class Source:
    """A report, with its path and its --label as the user gave them."""

    report: Json
    name: str
    label: str | None = None


def read_limited(path: Path) -> bytearray:
    """Reads at most 1 GiB. This is above collsim's own limit, to fit the largest sweep's report."""
    limit = 1 << 30
    data = bytearray()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            if max(len(data) + len(block), path.stat().st_size) > limit:
                raise InputError(f"{path}: more than the limit of {limit} bytes in a report (1GiB)")
            data += block
    return data


def parse_json(data: bytearray) -> Any:
    """Parses JSON that may have comments, as a fabric written by hand may."""
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        # Replace comments with spaces, so that errors keep their line and column.
        return json.loads(re.sub(
            r'(?s)"(?:[^"\\]|\\.)*+"?|//[^\n]*|/\*.*?(?:\*/|$)',
            lambda found: found[0] if found[0][0] == '"' else re.sub(".", " ", found[0]),
            error.doc))


def load_report(path: Path) -> Json:
    """Reads a report. A fabric file is read as if it were a report of `topo`."""
    try:
        report = parse_json(read_limited(path))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not JSON: {error}") from error
    if isinstance(report, dict) and report.get("format", 1) != 1:
        raise InputError(f'{path}: "format" is {elide(json.dumps(report["format"]))},'
                         " but this version of collsim reads format 1")
    if not isinstance(report, dict) or not ("command" in report or "nodes" in report):
        raise InputError(f"{path}: is no report or fabric; write one with collsim's --json FILE")
    report.setdefault("command", "topo")
    report.setdefault("inputs", {"fabric": str(path)})
    return report


def printable(value: object) -> str:
    """Returns `value` as text, with U+FFFD for characters that XML forbids or no font has."""
    return "".join(
        "\ufffd" if unicodedata.category(character) in ("Cc", "Cs", "Cn") else character
        for character in str(value)
    )


def elide(value: object, width: int = 48) -> str:
    """Returns printable text of at most `width` characters, with an ellipsis in the middle."""
    text = printable(value)
    return text if len(text) <= width else f"{text[:width // 2]}…{text[1 - width // 2:]}"


def columns_of(text: str) -> int:
    """Returns the width of the longest line. A Chinese or Japanese character counts as two."""
    return max(sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in line)
               for line in text.split("\n"))


def wrap(text: str, width: int) -> str:
    """Breaks text into lines of `width` columns, after a space or a comma where it can."""
    lines = [""]
    for word in re.findall(r"[^ ,]*,? *", elide(text, 500)):
        for piece in [word] if columns_of(word.rstrip()) <= width else word:
            if lines[-1] and columns_of((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


def format_size(size: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if size < 1024:
            return f"{size:.4g} {unit}"
        size /= 1024
    return f"{size:.4g} TiB"


def format_number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def format_ratio(value: float) -> str:
    return f"{value:.2f}×" if value < 10 else f"{value:.0f}×"


def format_change(ratio: float) -> str:
    """Returns a ratio as a change in percent, or as a factor once that reads more easily."""
    return format_ratio(ratio) if ratio >= 2 else f"{round(100 * (ratio - 1), 1) + 0:+.1f}%"


def fabric_name(report: Json) -> str:
    inputs = report["inputs"]
    if not inputs.get("fabric"):
        return ""
    return printable(" + ".join([Path(inputs["fabric"]).name, *inputs.get("edits", [])]))


def report_title(report: Json) -> str:
    """Returns what the report is about, such as "allreduce on a100:2, 16 ranks"."""
    if "groups" in report:
        return f"{len(report['groups'])} groups at once on {fabric_name(report)}"
    if workload := report["inputs"].get("workload"):
        return printable(f"A step of {Path(workload).name} on {fabric_name(report)}")
    words = " on ".join(filter(None, [report.get("collective"), fabric_name(report)]))
    if words and isinstance(report.get("ranks"), int):
        words += f", {report['ranks']} ranks"
    return printable(words or report["command"])


def group_by(rows: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """Groups rows by key, in the order in which the keys first appear."""
    groups: dict[Key, list[Item]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups
