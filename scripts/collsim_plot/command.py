"""The command that makes a report, from the inputs that it records."""

import shlex
from typing import Any

from .report import Json

OPERANDS = ("fabric", "log", "file")
RENAMED = {"fabrics": "fabric", "collectives": "collective", "algorithms": "algorithm",
           "edits": "edit", "group": "ranks", "runtime": "format"}
OUTPUTS = {"sweep": ["--out", "sweep"], "calibrate": ["-o", "profile.json"],
           "tune": ["-o", "tuner.conf"]}
# Worked out by the command, and not given to it.
DERIVED = {"format", "options"}


def rank_list(ranks: list[int]) -> str:
    runs: list[list[int]] = []
    for rank in ranks:
        if runs and runs[-1][1] + 1 == rank:
            runs[-1][1] = rank
        else:
            runs.append([rank, rank])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)


def exact_size(size: int) -> str:
    for shift, unit in ((30, "GiB"), (20, "MiB"), (10, "KiB")):
        if size and size % (1 << shift) == 0:
            return f"{size >> shift}{unit}"
    return str(size)


def flag_words(key: str, value: Any) -> list[str]:
    flag = "--" + RENAMED.get(key, key).removesuffix("_bytes").replace("_", "-")
    if value is None or value is False or key in DERIVED or (key == "root" and str(value) == "0"):
        return []
    if value is True:
        return [flag]
    if key == "fabric_options":
        return [word for name, item in value.items() for word in flag_words(name, item)]
    values = value if isinstance(value, list) else [value]
    if key.endswith("_bytes"):
        values = [",".join(map(exact_size, values))]
    elif key == "sizes":
        values = [",".join(values)]
    elif key == "group":
        values = [rank_list(value)]
    elif key == "vary":
        values = [f"{name}={','.join(map(str, items))}" for name, items in value.items()]
    elif key == "edits":
        values = [(";".join(item) or "none") if isinstance(item, list) else item
                  for item in values if value != [[]]]
    elif isinstance(value, dict):
        values = [value["name"]] if "name" in value else []
    return [word for item in values for word in (flag, str(item))]


def run_words(report: Json, inputs: Json) -> list[str]:
    """Takes what it uses out of `inputs`. The launcher of a run on several hosts is not known."""
    ranks, fabric = inputs.pop("world_size"), inputs.pop("fabric")
    local = flag_words("local", ranks) if report["hosts"] == 1 else []
    return local + flag_words("fabric", fabric)


def validate_words(report: Json, inputs: Json) -> list[str]:
    """Takes what it uses out of `inputs`."""
    fabric, source = inputs.pop("fabric"), inputs.pop("source")
    if source not in ("run", "emulation"):
        for key in ("collective", "group", "relay", "root", "backend", "device", "type"):
            inputs.pop(key, None)
        return [fabric, "--report", source]
    for key, field in (("algorithms", "algorithm"), ("sizes_bytes", "size_bytes")):
        inputs[key] = list(dict.fromkeys(result[field] for result in report["results"]))
    return [fabric] + ["--emulate"] * (source == "emulation")


def command_of(report: Json) -> str:
    inputs = dict(report["inputs"])
    words = ["collsim", report["command"]]
    if report["command"] == "run":
        words += run_words(report, inputs)
    if report["command"] == "validate":
        words += validate_words(report, inputs)
    for pair in inputs.pop("pairs", []):
        words += [pair["fabric"], pair["log"], *flag_words("group", pair.get("group"))]
    words += [str(inputs.pop(key)) for key in OPERANDS if key in inputs]
    for group in report.get("groups", []):
        for key in ("group", "collective", "root"):
            inputs.pop(key, None)
        words += ["--ranks", rank_list(group["members"]), "--collective", group["collective"],
                  "--root", str(group["root"])]
    if report.get("skipped") and report["command"] == "compare":
        del inputs["algorithms"]  # none was named, so all were tried
    for key, value in inputs.items():
        words += flag_words(key, value)
    assumed = " ".join((report.get("bound") or {}).get("assumptions", []))
    if (report["command"] in ("bound", "compare") and "multicast do so" in assumed
            and "switches_reduce" not in inputs):
        words.append("--switches-reduce")
    if report["command"] == "whatif" and "algorithm" not in inputs:
        words.append("--bound-only")
    if report["command"] == "export":
        words += ["-o", report["file"]]
    words += OUTPUTS.get(report["command"], [])
    return shlex.join(words)
