"""Checks the search in `compare`: against every slice count, and after a link gets faster."""

import json
import tempfile
from pathlib import Path
from random import Random
from typing import Any

from .bounds import COLLECTIVES
from .measure import PROGRAM, measure_once, print_row, print_table

SLICE_COUNTS = (1, 2, 4, 8, 16, 32, 64)
PROBLEMS = [(fabric, collective, size)
            for fabric in ("h100:16", "h100:32")
            for collective in ("allreduce", "broadcast")
            for size in ("1MiB", "1GiB")]
PRESETS = ["dgx1", "a100:1", "mi250:1", "a100:2,gpus=4", "h100:2,gpus=4", "rail:2,gpus=4",
           "mi300x:1", "torus:3x3", "ring:6", "fat-tree:gpus=8,spines=2", "full-mesh:5", "star:6"]


def results_of(line: str) -> list[dict[str, Any]]:
    return list(measure_once([str(PROGRAM), *line.split(), "--json", "-"]).report["results"])


def bench_search() -> None:
    print_table(["fabric", "collective", "size", "winner", "us", "worst ratio", "`~`"])
    for fabric, collective, size in PROBLEMS:
        problem = f"compare {fabric} -c {collective} -s {size}"
        results = results_of(problem)
        ratios = []
        for result in results:
            name = result["algorithm"]
            fixed = results_of(
                problem + "".join(f" -a {name}:slices={count}" for count in SLICE_COUNTS))
            best = min(row["time_us"] for row in fixed)
            ratios.append((result["time_us"] / best, name))
        ratio, name = max(ratios)
        winner = min(results, key=lambda result: float(result["time_us"]))
        print_row(f"`{fabric}`", collective, size, f"`{winner['algorithm']}`",
                  f"{winner['time_us']:,.0f}", f"{ratio:.3f} (`{name}`)",
                  str(sum(result["more_slices_may_help"] for result in results)))


def preset_fabric(rng: Random) -> dict[str, Any]:
    return measure_once([str(PROGRAM), "topo", rng.choice(PRESETS), "--json", "-"]).report


def random_fabric(rng: Random) -> dict[str, Any]:
    """Returns three to seven GPUs and up to two switches, in a tree with some extra links."""
    kinds = ["gpu"] * rng.randint(3, 7) + ["switch"] * rng.randint(0, 2)
    ids = [f"{kind}{number}" for number, kind in enumerate(kinds)]
    order = rng.sample(ids, len(ids))
    pairs = [[order[i], rng.choice(order[:i])] for i in range(1, len(ids))]
    pairs += [rng.sample(ids, 2) for _ in range(rng.randint(0, len(ids)))]
    rates = rng.choice([[10, 25, 50, 100], list(range(1, 101))])
    return {"nodes": [{"id": name, "kind": kind} for name, kind in zip(ids, kinds)],
            "links": [{"from": a, "to": b, "bandwidth": f"{rng.choice(rates)}GB/s",
                       "latency": "1us"} for a, b in pairs]}


def slowdown_from_faster_link(fabric: dict[str, Any], rng: Random, file: Path) -> float:
    """Speeds up a random link, and returns the best time after divided by the best time before."""
    file.write_text(json.dumps(fabric))
    link = rng.choice(fabric["links"])
    problem = (f"compare {file} -c {rng.choice(COLLECTIVES)} "
               f"-s {rng.choice(['4KiB', '64KiB', '1MiB', '16MiB', '256MiB'])}")
    edit = (f" -e scale:link={link['from']}~{link['to']}#1,"
            f"bandwidth={rng.choice([1.02, 1.25, 2, 10])}")
    before, after = (min(float(row["time_us"]) for row in results_of(problem + change))
                     for change in ("", edit))
    return after / before


def bench_faster_links() -> None:
    print_table(["fabrics", "trials", "over 5% slower", "worst ratio"])
    with tempfile.TemporaryDirectory() as folder:
        for name, make, trials in [("presets", preset_fabric, 200), ("random", random_fabric, 600)]:
            rngs = [Random(seed) for seed in range(trials)]
            ratios = [slowdown_from_faster_link(make(rng), rng, Path(folder) / "fabric.json")
                      for rng in rngs]
            print_row(name, str(trials), str(sum(ratio > 1.05 for ratio in ratios)),
                      f"{max(ratios):.3f}")
