"""`compare`: beside SMPI, at scale, and on everyday fabrics."""

from pathlib import Path
from typing import Sequence

from . import smpi
from .bounds import COLLECTIVES
from .measure import Measurement, collsim, print_growth, print_row, print_table, seconds

HASHED = "fat-tree:256,gpus-per-leaf=16,spines=8,oversubscription=2 -e ecmp:seed=1"


def ring(fabric: str, size: str = "1GiB", slices: str = "auto") -> Measurement:
    return collsim(f"compare {fabric} -s {size} -a ring:channels=1,slices={slices}")


def transfers(ranks: int) -> int:
    return 2 * ranks * (ranks - 1)


def bench_smpi() -> None:
    """SMPI's memory is left out: its shared buffers count as resident once for each rank."""
    print_table(["ring allreduce of 64 MiB", "simulated us", "CPU s", "MiB", "SMPI: simulated us",
                 "CPU s", "ratio"])
    for ranks in [64, 256]:
        ours = ring(f"star:{ranks}", "64MiB", "1")
        theirs, their_time = smpi.ring_allreduce(ranks, 64 << 20)
        print_row(f"`star:{ranks}`", f"{ours.report['results'][0]['time_us']:,.2f}",
                  seconds(ours.cpu), f"{ours.mebibytes:.0f}", f"{their_time:,.2f}",
                  seconds(theirs.cpu), f"{theirs.cpu / ours.cpu:.0f}")


def bench_scale() -> None:
    print_table(["one-channel ring allreduce of 1 GiB", "ranks", "CPU s", "MiB",
                 "million transfers a second"])
    runs = {}
    for fabric, ranks in [("star:410", 410), ("star:1024", 1024), ("star:4096", 4096),
                          ("h100:128", 1024), ("h100:512", 4096)]:
        run = runs[fabric] = ring(fabric)
        print_row(f"`{fabric}`", f"{ranks:,}", seconds(run.cpu), f"{run.mebibytes:.0f}",
                  f"{transfers(ranks) / run.cpu / 1e6:.1f}")
    print_growth("`star:410` to `star:4096`", "transfers", transfers(4096) / transfers(410),
                 runs["star:410"], runs["star:4096"])

    print_table(["`compare`, all algorithms", "run", "wall s", "CPU s", "MiB"])
    for line in ["a100:2 -s 1KiB..1GiB", "h100:13 -s 1GiB", "h100:128 -s 1GiB",
                 f"{HASHED} -c alltoall -s 1GiB"]:
        run = runs[line] = collsim(f"compare {line}")
        print_row(f"`{line}`", str(len(run.report["inputs"]["algorithms"])), seconds(run.wall),
                  seconds(run.cpu), f"{run.mebibytes:.0f}")
    print_growth("`h100:13` to `h100:128`", "transfers", transfers(1024) / transfers(104),
                 runs["h100:13 -s 1GiB"], runs["h100:128 -s 1GiB"])


def bench_bytes() -> None:
    print_table(["`ring` allreduce on `h100:16`", "slices", "CPU s", "MiB"])
    for size, slices in [(1, 4), (10, 4), (10, 40)]:
        run = collsim(f"compare h100:16 --profile ideal -s {size}GiB "
                      f"-a ring:channels=8,slices={slices}")
        print_row(f"{size} GiB", str(slices), seconds(run.cpu), f"{run.mebibytes:.0f}")


def bench_compare(fabrics: Sequence[str] = ("a100:2", "h100:4", "mi250:2")) -> None:
    print_table(["`compare`: wall s (CPU s)", *COLLECTIVES, "peak MiB"])
    for fabric in fabrics:
        runs = [collsim(f"compare -c {name}", fabric) for name in COLLECTIVES]
        print_row(f"`{Path(fabric).name}`", *(f"{run.wall:.1f} ({run.cpu:.1f})" for run in runs),
                  f"{max(run.mebibytes for run in runs):.0f}")


def bench_bandwidth() -> None:
    print_table(["allgather of 4 GiB", "bound GB/s", "`ring`", "`forest`"])
    for fabric in ["a100:2", "a100:4", "mi250:2"]:
        report = collsim(f"compare {fabric} -c allgather -s 4GiB --profile ideal -a ring "
                         "-a forest").report
        print_row(f"`{fabric}`", f"{report['bound']['algbw_GBps']:.1f}",
                  *(f"{result['algbw_GBps']:.1f} ({result['fraction_of_bound']:.1%})"
                    for result in report["results"]))
