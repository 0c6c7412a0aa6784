"""Times `whatif`, and a sweep of 1,000 points. Needs two cores."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .measure import PROGRAM, children_cpu_seconds, print_row, print_table

# 10 fabrics, 2 collectives, 5 algorithms and the 10 default sizes, from 1 KiB to 1 GiB.
STUDY = {
    "format": 1,
    "fabrics": ["h100:nodes={nodes},nics={nics}", "a100:nodes={nodes}", "fat-tree:gpus=32"],
    "vary": {"nodes": [2, 4, 8], "nics": [4, 8]},
    "collectives": ["allreduce", "allgather"],
    "algorithms": ["ring", "halving-doubling", "direct", "hierarchical", "forest"],
}


def resident_bytes(pid: int) -> int:
    """Returns the memory of a process and its descendants. Shared pages count in each process."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except (FileNotFoundError, ProcessLookupError):  # the process has exited
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") + sum(map(resident_bytes, map(int, children)))


def measure_on_cores(name: str, arguments: list[str], cores: int) -> float:
    """Runs collsim on `cores` cores, prints a row of the table, and returns the wall time."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    peak = 0
    before = children_cpu_seconds()
    start = time.perf_counter()
    with subprocess.Popen([str(PROGRAM), *arguments], stdout=subprocess.DEVNULL,
                          preexec_fn=lambda: os.sched_setaffinity(0, allowed)) as process:
        while process.poll() is None:
            peak = max(peak, resident_bytes(process.pid))
            time.sleep(0.02)
    wall = time.perf_counter() - start
    if process.returncode != 0:
        sys.exit(f"collsim {' '.join(arguments)} failed")
    cpu = children_cpu_seconds() - before
    print_row(name, str(cores), f"{wall:.2f}", f"{cpu:.2f}", str(peak >> 20))
    return wall


def bench_studies() -> None:
    if len(os.sched_getaffinity(0)) < 2:
        sys.exit("this needs two cores")
    print_table(["command", "cores", "wall s", "CPU s", "MiB"])
    for command in ("whatif a100:4 --fail-each link", "whatif a100:4 --fail-each link --bound-only",
                    "whatif h100:64 --fail-each link --bound-only"):
        measure_on_cores(f"`{command}`", command.split(), 2)
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "study.json")
        study.write_text(json.dumps(STUDY))
        sweep = ["sweep", str(study), "--out"]
        two, one = (measure_on_cores("the sweep", [*sweep, f"{folder}/{cores}"], cores)
                    for cores in (2, 1))
        measure_on_cores("the same again, all saved", [*sweep, f"{folder}/2"], 2)
        reports = [Path(folder, cores, "report.json").read_text() for cores in "12"]
    if reports[0] != reports[1]:
        sys.exit("the reports from one core and from two differ")
    print(f"\n{len(json.loads(reports[0])['results'])} results; one core takes {one / two:.2f}"
          " times as long as two.")
