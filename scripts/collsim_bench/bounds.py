"""Times `bound` and `synth`, and compares them with ForestColl."""

import json
import os
import random
import sys
import tempfile
from pathlib import Path

from .measure import collsim, format_seconds, measure_once, print_growth, print_row, print_table

COLLECTIVES = ["allreduce", "allgather", "reducescatter", "broadcast", "reduce", "alltoall"]
# ForestColl's Python code (commit 3c13aee), as recorded on a shared 2-core machine: the CPU seconds
# of its bound, and the tallest tree and the CPU seconds of its synthesis.
FORESTCOLL_BOUND_SECONDS = 69.0
FORESTCOLL_TREES = {"a100:2": (11, 8.0), "a100:4": (19, 54.0), "a100:8": (36, 634.0),
                    "mi250:1": (14, 1.1), "mi250:2": (19, 43.0)}
SLOW_NICS = [f"--edit=scale:link={nic},bandwidth=0.5"
             for nic in ["box1.nic2", "box7.nic5", "box20.nic0"]]


def write_degraded_fabric(fabric: str, file: Path) -> str:
    """Writes the fabric with 1% of its links at 30% to 99% of their bandwidth."""
    graph = collsim(f"topo {fabric}").report
    rng = random.Random(1)
    for link in rng.sample(graph["links"], len(graph["links"]) // 100):
        rate = float(link["bandwidth"].removesuffix("GB/s"))
        link["bandwidth"] = f"{rate * rng.uniform(0.3, 0.99):.3f}GB/s"
    file.write_text(json.dumps({key: graph[key] for key in ["format", "nodes", "links"]}))
    return str(file)


def bench_bounds() -> None:
    print_table(["`bound`: CPU s", *COLLECTIVES, "peak MiB"])
    runs = {}
    with tempfile.TemporaryDirectory() as folder:
        fabrics = {f"`{name}`": name for name in ["mi250:16", "h100:205", "h100:2048"]}
        degraded = write_degraded_fabric("h100:128", Path(folder, "slow.json"))
        fabrics["`h100:128`, 1% of links slowed"] = degraded
        for name, fabric in fabrics.items():
            runs[fabric] = {collective: collsim(f"bound -c {collective}", fabric)
                            for collective in COLLECTIVES}
            row = runs[fabric].values()
            print_row(name, *(format_seconds(run.cpu) for run in row),
                      f"{max(run.peak_mib for run in row):.0f}")
    print_growth("Allreduce, `h100:205` to `h100:2048`", "ranks", 2048 / 205,
                 runs["h100:205"]["allreduce"], runs["h100:2048"]["allreduce"])
    peer, source = FORESTCOLL_BOUND_SECONDS, "as recorded"
    if command := os.environ.get("FORESTCOLL_BOUND"):
        print(f"running {command}", file=sys.stderr)
        peer, source = measure_once(["sh", "-c", command]).cpu, "run here"
    print(f"Allgather on `mi250:16`: ForestColl takes {peer:.0f} s ({source}), "
          f"{peer / runs['mi250:16']['allgather'].cpu:,.0f} times as long.")


def bench_synth() -> None:
    print_table(["`synth`, allgather", "GB/s", "k", "height", "CPU s", "MiB", "ForestColl: height",
                 "CPU s", "ratio"])
    cases = [(f"`{name}`", [name])
             for name in [*FORESTCOLL_TREES, "a100:13", "a100:32", "a100:128"]]
    cases.append(("`a100:32`, three NICs at half speed", ["a100:32", "-k", "1", *SLOW_NICS]))
    runs = {}
    for name, arguments in cases:
        run = runs[name] = collsim("synth -c allgather", *arguments)
        peer = ["", "", ""]
        if arguments[0] in FORESTCOLL_TREES:
            height, cpu = FORESTCOLL_TREES[arguments[0]]
            peer = [str(height), f"{cpu:g}", f"{cpu / run.cpu:,.0f}"]
        report = run.report
        print_row(name, f"{report['algbw_GBps']:.3f}", str(report["trees_per_root"]),
                  str(report["max_height"]), format_seconds(run.cpu), f"{run.peak_mib:.0f}", *peer)
    print_growth("`a100:13` to `a100:128`", "tree edges", 1024 * 1023 / (104 * 103),
                 runs["`a100:13`"], runs["`a100:128`"])
