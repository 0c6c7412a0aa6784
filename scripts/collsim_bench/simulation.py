"""Times `compare`: against SMPI, at scale, and on common fabrics."""

from collections.abc import Sequence
from pathlib import Path

from . import smpi
from .bounds import COLLECTIVES
from .measure import Measurement, collsim, format_seconds, print_growth, print_row, print_table

ECMP_FAT_TREE = "fat-tree:256,gpus-per-leaf=16,spines=8,oversubscription=2 -e ecmp:seed=1"


def measure_ring(fabric: str, size: str = "1GiB", slices: str = "auto") -> Measurement:
    return collsim(f"compare {fabric} -s {size} -a ring:channels=1,slices={slices}")


def ring_transfers(ranks: int) -> int:
    return 2 * ranks * (ranks - 1)


def bench_smpi() -> None:
    """SMPI's memory is left out: its shared buffers count as resident once for each rank."""
    print_table(["ring allreduce of 64 MiB", "simulated us", "CPU s", "MiB", "SMPI: simulated us",
                 "CPU s", "ratio"])
    for ranks in [64, 256]:
        ours = measure_ring(f"star:{ranks}", "64MiB", "1")
        smpi_run, smpi_time = smpi.ring_allreduce(ranks, 64 << 20)
        print_row(f"`star:{ranks}`", f"{ours.report['results'][0]['time_us']:,.2f}",
                  format_seconds(ours.cpu), f"{ours.peak_mib:.0f}", f"{smpi_time:,.2f}",
                  format_seconds(smpi_run.cpu), f"{smpi_run.cpu / ours.cpu:.0f}")


def bench_scale() -> None:
    print_table(["one-channel ring allreduce of 1 GiB", "ranks", "CPU s", "MiB",
                 "million transfers a second"])
    runs = {}
    for fabric, ranks in [("star:410", 410), ("star:1024", 1024), ("star:4096", 4096),
                          ("h100:128", 1024), ("h100:512", 4096)]:
        run = runs[fabric] = measure_ring(fabric)
        print_row(f"`{fabric}`", f"{ranks:,}", format_seconds(run.cpu), f"{run.peak_mib:.0f}",
                  f"{ring_transfers(ranks) / run.cpu / 1e6:.1f}")
    print_growth("`star:410` to `star:4096`", "transfers",
                 ring_transfers(4096) / ring_transfers(410), runs["star:410"], runs["star:4096"])

    print_table(["`compare`, all algorithms", "run", "wall s", "CPU s", "MiB"])
    for line in ["a100:2 -s 1KiB..1GiB", "h100:13 -s 1GiB", "h100:128 -s 1GiB",
                 f"{ECMP_FAT_TREE} -c alltoall -s 1GiB"]:
        run = runs[line] = collsim(f"compare {line}")
        print_row(f"`{line}`", str(len(run.report["inputs"]["algorithms"])),
                  format_seconds(run.wall), format_seconds(run.cpu), f"{run.peak_mib:.0f}")
    print_growth("`h100:13` to `h100:128`", "transfers", ring_transfers(1024) / ring_transfers(104),
                 runs["h100:13 -s 1GiB"], runs["h100:128 -s 1GiB"])


def bench_bytes() -> None:
    print_table(["`ring` allreduce on `h100:16`", "slices", "CPU s", "MiB"])
    for size, slices in [(1, 4), (10, 4), (10, 40)]:
        run = collsim(f"compare h100:16 --profile ideal -s {size}GiB "
                      f"-a ring:channels=8,slices={slices}")
        print_row(f"{size} GiB", str(slices), format_seconds(run.cpu), f"{run.peak_mib:.0f}")


def bench_compare(fabrics: Sequence[str] = ("a100:2", "h100:4", "mi250:2")) -> None:
    print_table(["`compare`: wall s (CPU s)", *COLLECTIVES, "peak MiB"])
    for fabric in fabrics:
        runs = [collsim(f"compare -c {name}", fabric) for name in COLLECTIVES]
        print_row(f"`{Path(fabric).name}`", *(f"{run.wall:.1f} ({run.cpu:.1f})" for run in runs),
                  f"{max(run.peak_mib for run in runs):.0f}")


def bench_bandwidth() -> None:
    print_table(["allgather of 4 GiB", "bound GB/s", "`ring`", "`forest`"])
    for fabric in ["a100:2", "a100:4", "mi250:2"]:
        report = collsim(f"compare {fabric} -c allgather -s 4GiB --profile ideal -a ring "
                         "-a forest").report
        print_row(f"`{fabric}`", f"{report['bound']['algbw_GBps']:.1f}",
                  *(f"{result['algbw_GBps']:.1f} ({result['fraction_of_bound']:.1%})"
                    for result in report["results"]))
