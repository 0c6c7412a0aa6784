"""Measures real runs, for the tables of docs/running.md."""

import json
import statistics
import subprocess
from collections import defaultdict
from typing import Any

from .measure import PROGRAM, ROOT, print_table

MEBIBYTE = 2**20
EMULATED_FABRICS = {
    "a star of 4": "star:4,bandwidth=400Mbps",
    "boxes of 4 and 2, one slow uplink": str(ROOT / "examples/emulation/unequal-boxes.json"),
    "2 boxes of 4, 4 rails": "rail:nodes=2,gpus=4,nics=4,nvlink=400Mbps,net=100Mbps",
}
ALGORITHMS = ["ring", "halving-doubling", "double-binary-tree", "direct", "hierarchical", "forest"]
LOOPBACK_ALGORITHMS = ["recursive-doubling", "star", "ring", "halving-doubling", "direct"]
ROUNDS = 7
# The number of runs of each fabric and collective.
SHARED_HOST_RUNS = {("star:2", "allreduce"): 7, ("star:4", "allreduce"): 7,
                    ("star:3", "allreduce"): 3, ("star:4", "allgather"): 3,
                    ("star:4", "reducescatter"): 3, ("star:4", "alltoall"): 3,
                    ("star:4", "broadcast"): 3}


def collsim(*arguments: str, algorithms: list[str]) -> dict[str, Any]:
    command = [str(PROGRAM), *arguments, "--json", "-"]
    command += [f"--algorithm={name}" for name in algorithms]
    report: dict[str, Any] = json.loads(subprocess.check_output(command))
    return report


def bench_emulation() -> None:
    rows = []
    errors = []
    for name, fabric in EMULATED_FABRICS.items():
        for collective in ["allreduce", "allgather"]:
            applicable = [algorithm for algorithm in ALGORITHMS
                          if collective == "allreduce" or "tree" not in algorithm]
            report = collsim("validate", fabric, "--emulate", "--collective", collective,
                             "--sizes", "4MiB,8MiB", algorithms=applicable)
            results = report["results"]
            errors += [abs(result["error"]) for result in results]
            worst = max(results, key=lambda result: abs(float(result["error"])))
            at_largest = {result["algorithm"]: result for result in results}
            rows.append([
                name, collective, f"{report['median_error']:.1%}",
                f"{worst['error']:+.1%} (`{worst['algorithm']}`)",
                "agrees" if report["ranking_agrees"] else "differs",
                *(f"{at_largest[algorithm]['measured_us'] / 1e3:.0f} "
                  f"({at_largest[algorithm]['predicted_us'] / 1e3:.0f})"
                  for algorithm in ["ring", "forest"]),
            ])
    print_table(["fabric", "collective", "median error", "worst", "ranking",
                 "`ring`, 8 MiB: ms (predicted)", "`forest`"], rows)
    print(f"All {len(errors)} points: median {statistics.median(errors):.1%}, "
          f"worst {max(errors):.1%}")


def bench_shared_host() -> None:
    rows = []
    for (fabric, collective), count in SHARED_HOST_RUNS.items():
        runs = [collsim("validate", fabric, "--collective", collective,
                        "--sizes", "1MiB,4MiB,16MiB", algorithms=[]) for _ in range(count)]
        medians = [run["median_error"] for run in runs]
        errors = [abs(result["error"]) for run in runs for result in run["results"]]
        rows.append([f"`{fabric}`", collective, str(count), f"{statistics.median(medians):.1%}",
                     f"{min(medians):.1%} to {max(medians):.1%}",
                     f"{statistics.quantiles(errors, n=10)[-1]:.0%}", f"{max(errors):.0%}"])
    print_table(["fabric", "collective", "runs", "median error", "its range over the runs",
                 "90% of points are within", "worst point"], rows)


def bench_loopback() -> None:
    """Runs the backends in alternation, since a shared machine's speed drifts."""
    rows = []
    for ranks in ["2", "4"]:
        times: dict[int, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for _ in range(ROUNDS):
            for backend in ["tcp", "mpi", "gloo"]:
                report = collsim("run", "--local", ranks, "--backend", backend,
                                 "--sizes", "1KiB,1MiB,64MiB",
                                 algorithms=LOOPBACK_ALGORITHMS if backend == "tcp" else ["native"])
                for result in report["results"]:
                    name = result["algorithm"] if backend == "tcp" else backend
                    times[result["size_bytes"]][name].append(result["time_us"])
        for size, samples in times.items():
            median = {name: statistics.median(values) for name, values in samples.items()}
            best = min(LOOPBACK_ALGORITHMS, key=median.__getitem__)
            rows.append([
                ranks, f"{size // MEBIBYTE} MiB" if size >= MEBIBYTE else f"{size // 1024} KiB",
                f"`{best}`", *(f"{median[name]:,.0f}" for name in [best, "mpi", "gloo"]),
                f"{median[best] / min(median['mpi'], median['gloo']):.2f}",
            ])
    print_table(["ranks", "size", "our best", "its us", "Open MPI", "Gloo", "ours / the better"],
                rows)


def bench_memory() -> None:
    rows = []
    for ranks, size, algorithm in [("2", "2560MiB", "ring"), ("4", "256MiB", "direct"),
                                   ("4", "256MiB", "halving-doubling"), ("9", "64MiB", "forest")]:
        report = collsim("run", "--local", ranks, "--sizes", size, "--iterations", "1",
                         algorithms=[algorithm])
        overhead = report["peak_resident_bytes"] - report["results"][0]["buffer_bytes"]
        rows.append([ranks, size, f"`{algorithm}`", f"{overhead / MEBIBYTE:.0f}"])
    print_table(["ranks", "size", "algorithm", "peak MiB beyond the buffers"], rows)
