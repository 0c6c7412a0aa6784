"""Measures a program's time and memory, and prints Markdown tables."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("COLLSIM_BINARY_DIR", ROOT / "build")) / "collsim"


@dataclass
class Measurement:
    wall: float  # seconds
    cpu: float  # user and system seconds, summed over the run's processes
    peak_mib: float  # the peak resident memory of the largest process
    output: str

    @property
    def report(self) -> dict[str, Any]:
        report: dict[str, Any] = json.loads(self.output)
        return report


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_once(command: Sequence[str], folder: str | None = None) -> Measurement:
    # GNU time measures the memory, since a direct child would inherit this script's peak.
    with tempfile.NamedTemporaryFile("r") as peak:
        before = children_cpu_seconds()
        start = time.perf_counter()
        process = subprocess.run(["time", "-f", "%M", "-o", peak.name, *command], cwd=folder,
                                 capture_output=True, text=True, check=False)
        wall = time.perf_counter() - start
        if process.returncode != 0:
            sys.exit(f"this failed: {' '.join(command)}\n{process.stderr[-2000:]}")
        cpu = children_cpu_seconds() - before
        return Measurement(wall, cpu, int(peak.read()) / 1024, process.stdout)


def measure(command: Sequence[str], folder: str | None = None) -> Measurement:
    """Returns the run of median CPU time out of five, or a single run if it takes 1 s or more."""
    runs = [measure_once(command, folder)]
    if runs[0].cpu < 1:
        runs += [measure_once(command, folder) for _ in range(4)]
    return sorted(runs, key=lambda run: run.cpu)[len(runs) // 2]


def collsim(line: str, *more: str) -> Measurement:
    """Measures collsim. `line` is split into arguments at spaces, and `more` is passed as it is."""
    return measure([str(PROGRAM), *line.split(), *more, "--json", "-"])


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]] = ()) -> None:
    print()
    print_row(*header)
    print("|" + "---|" * len(header))
    for row in rows:
        print_row(*row)


def format_seconds(value: float) -> str:
    return f"{value:.2f}" if value < 10 else f"{value:.1f}"


def print_growth(what: str, unit: str, work: float, small: Measurement, large: Measurement) -> None:
    """Prints how time and memory grew from `small` to `large`, which has `work` times the work."""
    print(f"\n{what}: {work:.0f} times the {unit}, {large.cpu / small.cpu:.1f} times the CPU time, "
          f"{large.peak_mib / small.peak_mib:.1f} times the memory.", flush=True)
