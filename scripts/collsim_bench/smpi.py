"""A ring allreduce in SimGrid's SMPI, on the platform that collsim calls `star`."""

import subprocess
import tempfile
from pathlib import Path

from .measure import Measurement, measure

# SMPI's ring first sends a chunk to its own rank. The fast loopback makes that send free.
PLATFORM = """<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="star" prefix="gpu" suffix="" radical="0-{last}" speed="1Gf" bw="25GBps" lat="1us"
           sharing_policy="SPLITDUPLEX" loopback_bw="1EBps" loopback_lat="0"/>
</platform>
"""
SETTINGS = ["smpi/allreduce:lr", "smpi/simulate-computation:no", "smpi/shared-malloc:global",
            "smpi/wtime:0", "smpi/privatization:no", "network/model:CM02",
            "network/crosstraffic:0", "network/TCP-gamma:0", "surf/precision:1e-12"]


def ring_allreduce(ranks: int, size: int) -> tuple[Measurement, float]:
    """Returns the measurement of smpirun, and the simulated time in microseconds."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "star.xml").write_text(PLATFORM.format(last=ranks - 1))
        Path(folder, "hosts").write_text("".join(f"gpu{rank}\n" for rank in range(ranks)))
        subprocess.run(["smpicc", "-O2", str(Path(__file__).with_name("allreduce.c")), "-o",
                        "allreduce"], cwd=folder, check=True)
        run = measure(["smpirun", "-np", str(ranks), "-platform", "star.xml", "-hostfile", "hosts",
                       *(f"--cfg={setting}" for setting in SETTINGS), "./allreduce", str(size)],
                      folder)
    return run, max(map(float, run.output.split())) * 1e6
