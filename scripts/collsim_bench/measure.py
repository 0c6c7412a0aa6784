"""Runs a program, and takes its time and memory."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Optional, Sequence

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = ROOT / "build" / "collsim"


@dataclass
class Measurement:
    wall: float  # seconds
    cpu: float  # seconds, user and system, of all its processes
    mebibytes: float  # the peak of its largest process
    output: str

    @property
    def report(self) -> dict[str, Any]:
        report: dict[str, Any] = json.loads(self.output)
        return report


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_once(command: Sequence[str], folder: Optional[str] = None) -> Measurement:
    # A child of this script would start from the script's own peak of memory; one of time does not.
    with tempfile.NamedTemporaryFile("r") as peak:
        before = children_seconds()
        start = time.perf_counter()
        done = subprocess.run(["time", "-f", "%M", "-o", peak.name, *command], cwd=folder,
                              capture_output=True, text=True, check=False)
        wall = time.perf_counter() - start
        if done.returncode != 0:
            sys.exit(f"this failed: {' '.join(command)}\n{done.stderr[-2000:]}")
        cpu = children_seconds() - before
        return Measurement(wall, cpu, int(peak.read()) / 1024, done.stdout)


def measure(command: Sequence[str], folder: Optional[str] = None) -> Measurement:
    """The run of median CPU time: of five if it takes under a second, else the only one."""
    runs = [measure_once(command, folder)]
    if runs[0].cpu < 1:
        runs += [measure_once(command, folder) for _ in range(4)]
    return sorted(runs, key=lambda run: run.cpu)[len(runs) // 2]


def collsim(line: str, *more: str) -> Measurement:
    """`line` is split at spaces, and `more` is not."""
    return measure([str(PROGRAM), *line.split(), *more, "--json", "-"])


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]] = ()) -> None:
    print()
    print_row(*header)
    print("|" + "---|" * len(header))
    for row in rows:
        print_row(*row)


def seconds(value: float) -> str:
    return f"{value:.2f}" if value < 10 else f"{value:.1f}"


def print_growth(what: str, unit: str, work: float, small: Measurement, large: Measurement) -> None:
    print(f"\n{what}: {work:.0f} times the {unit}, {large.cpu / small.cpu:.1f} times the CPU time, "
          f"{large.mebibytes / small.mebibytes:.1f} times the memory.", flush=True)
