"""Reconstructs the command line that made a report, from the report's `inputs`."""

import shlex
from typing import Any

from .report import Json

POSITIONAL_INPUTS = ("fabric", "log", "file")
# The flag of each input whose key is not the flag's name.
FLAG_NAMES = {"fabrics": "fabric", "collectives": "collective", "algorithms": "algorithm",
              "workloads": "workload", "edits": "edit", "group": "ranks", "runtime": "format"}
OUTPUT_FLAGS = {"sweep": ["--out", "sweep"], "calibrate": ["-o", "profile.json"],
                "tune": ["-o", "tuner.conf"], "deploy": ["-o", "files"]}
# Inputs that the command computes itself, and that have no flag.
DERIVED_INPUTS = {"format", "options"}


def format_ranks(ranks: list[int]) -> str:
    """Returns ranks in the notation of --ranks, such as "0-3,8"."""
    ranges: list[list[int]] = []
    for rank in ranks:
        if ranges and ranges[-1][1] + 1 == rank:
            ranges[-1][1] = rank
        else:
            ranges.append([rank, rank])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in ranges)


def format_exact_size(size: int) -> str:
    for shift, unit in ((30, "GiB"), (20, "MiB"), (10, "KiB")):
        if size and size % (1 << shift) == 0:
            return f"{size >> shift}{unit}"
    return str(size)


def flag_arguments(key: str, value: Any) -> list[str]:
    """Returns the arguments that set the input `key` to `value`: none if no flag is needed."""
    flag = "--" + FLAG_NAMES.get(key, key).removesuffix("_bytes").replace("_", "-")
    is_default = value is None or value is False or (key == "root" and str(value) == "0")
    if is_default or key in DERIVED_INPUTS:
        return []
    if value is True or key == "sharp":  # a study holds this switch as text
        return [] if value == "0" else [flag]
    if key == "fabric_options":
        return [argument for name, item in value.items() for argument in flag_arguments(name, item)]
    values = value if isinstance(value, list) else [value]
    if key.endswith("_bytes"):
        values = [",".join(map(format_exact_size, values))]
    elif key == "sizes":
        values = [",".join(values)]
    elif key == "group":
        values = [format_ranks(value)]
    elif key == "vary":
        values = [f"{name}={','.join(map(str, items))}" for name, items in value.items()]
    elif key == "edits":
        values = [(";".join(item) or "none") if isinstance(item, list) else item
                  for item in values if value != [[]]]
    elif isinstance(value, dict):
        values = [value["name"]] if "name" in value else []
    return [argument for item in values for argument in (flag, str(item))]


def pop_run_arguments(report: Json, inputs: Json) -> list[str]:
    """Returns the arguments peculiar to `run`, and removes their keys from `inputs`.

    The launcher of a run on several hosts is not recorded, and so is left out.
    """
    ranks, fabric = inputs.pop("world_size"), inputs.pop("fabric")
    local = flag_arguments("local", ranks) if report["hosts"] == 1 else []
    return local + flag_arguments("fabric", fabric)


def pop_validate_arguments(report: Json, inputs: Json) -> list[str]:
    """Returns the arguments peculiar to `validate`, and leaves only its flags in `inputs`."""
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
    arguments = ["collsim", report["command"]]
    if report["command"] == "run":
        arguments += pop_run_arguments(report, inputs)
    if report["command"] == "validate":
        arguments += pop_validate_arguments(report, inputs)
    for pair in inputs.pop("pairs", []):
        arguments += [pair["fabric"], pair["log"], *flag_arguments("group", pair.get("group"))]
    if report.get("fabric_inferred") or inputs.get("fabric") == "":
        del inputs["fabric"]
    arguments += [str(inputs.pop(key)) for key in POSITIONAL_INPUTS if key in inputs]
    arguments += inputs.pop("logs", [])[1:]
    if report["command"] == "step":
        arguments.append(inputs.pop("workload"))
    for group in report.get("groups", []):
        for key in ("group", "collective", "root"):
            inputs.pop(key, None)
        arguments += ["--ranks", format_ranks(group["members"]),
                      "--collective", group["collective"], "--root", str(group["root"])]
    if report.get("skipped") and report["command"] == "compare":
        del inputs["algorithms"]  # algorithms are skipped only if none was named
    for key, value in inputs.items():
        arguments += flag_arguments(key, value)
    # Where the inputs do not record --switches-reduce, the assumptions of the bound reveal it.
    assumed = " ".join((report.get("bound") or {}).get("assumptions", []))
    if (report["command"] in ("bound", "compare") and "multicast do so" in assumed
            and "switches_reduce" not in inputs):
        arguments.append("--switches-reduce")
    if report["command"] == "whatif" and not inputs.keys() & {"algorithm", "workload"}:
        arguments.append("--bound-only")
    if report["command"] == "export":
        arguments += ["-o", report["file"]]
    arguments += OUTPUT_FLAGS.get(report["command"], [])
    return shlex.join(arguments)
