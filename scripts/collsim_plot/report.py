"""Reading a report, and putting its values into words."""

import json
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Any, TypeVar

Json = dict[str, Any]
Key = TypeVar("Key", bound=Hashable)


class InputError(Exception):
    """The user's input is wrong."""


def bytes_of(path: Path) -> bytearray:
    """The limit is higher than collsim's own, for the report of the largest sweep."""
    most = 1 << 30
    data = bytearray()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            if max(len(data) + len(block), path.stat().st_size) > most:
                raise InputError(f"{path}: more than the limit of {most} bytes in a report (1GiB)")
            data += block
    return data


def parsed(data: bytearray) -> Any:
    """A fabric that was written by hand may have comments."""
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        # Comments give way to blanks, so that an error names the same place.
        return json.loads(re.sub(
            r'(?s)"(?:[^"\\]|\\.)*+"?|//[^\n]*|/\*.*?(?:\*/|$)',
            lambda found: found[0] if found[0][0] == '"' else re.sub(".", " ", found[0]),
            error.doc))


def load(path: Path) -> Json:
    try:
        report = parsed(bytes_of(path))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not JSON: {error}") from error
    if isinstance(report, dict) and report.get("format", 1) != 1:
        raise InputError(f'{path}: "format" is {shortened(json.dumps(report["format"]))},'
                         " but this version of collsim reads format 1")
    if not isinstance(report, dict) or not ("command" in report or "nodes" in report):
        raise InputError(f"{path}: is no report or fabric; write one with collsim's --json FILE")
    report.setdefault("command", "topo")
    report.setdefault("inputs", {"fabric": str(path)})
    return report


def printable(value: object) -> str:
    """Without the characters that XML forbids or that nothing can draw."""
    return "".join(
        "\ufffd" if unicodedata.category(letter) in ("Cc", "Cs", "Cn") else letter
        for letter in str(value)
    )


def shortened(value: object, most: int = 48) -> str:
    text = printable(value)
    return text if len(text) <= most else f"{text[:most // 2]}…{text[1 - most // 2:]}"


def size_text(size: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if size < 1024:
            return f"{size:.4g} {unit}"
        size /= 1024
    return f"{size:.4g} TiB"


def number_text(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def fabric_name(report: Json) -> str:
    inputs = report["inputs"]
    if not inputs.get("fabric"):
        return ""
    return printable(" + ".join([Path(inputs["fabric"]).name, *inputs.get("edits", [])]))


def subject(report: Json) -> str:
    """Such as "allreduce on a100:2, 16 ranks"."""
    if "groups" in report:
        return f"{len(report['groups'])} groups at once on {fabric_name(report)}"
    if report["command"] == "sweep":
        return shortened(", ".join(report["inputs"]["fabrics"]), 120)
    words = " on ".join(filter(None, [report.get("collective"), fabric_name(report)]))
    if words and isinstance(report.get("ranks"), int):
        words += f", {report['ranks']} ranks"
    return printable(words or report["command"])


def grouped(rows: Iterable[Json], key: Callable[[Json], Key]) -> dict[Key, list[Json]]:
    """In the order in which the keys first appear."""
    groups: dict[Key, list[Json]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups
