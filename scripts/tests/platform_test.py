"""SimGrid platforms, read and written, give the times that smpirun gives."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import ProgramTest

# An allgather round a ring in rank order, or an alltoall with all messages at once. Receives are
# posted first, so that a message leaves as soon as it is sent. Each rank prints its last date.
PROGRAM = r"""
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank, ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int ring = strcmp(argv[1], "ring") == 0, bytes = atoi(argv[2]), steps = ranks - 1;
  char* data = SMPI_SHARED_MALLOC(bytes);
  MPI_Request* requests = malloc(2 * steps * sizeof *requests);
  for (int i = 0; i < steps; ++i) {
    const int from = (rank + ranks - (ring ? 1 : i + 1)) % ranks;
    MPI_Irecv(data, bytes, MPI_BYTE, from, i, MPI_COMM_WORLD, &requests[i]);
  }
  for (int i = 0; i < steps; ++i) {
    const int to = (rank + (ring ? 1 : i + 1)) % ranks;
    MPI_Isend(data, bytes, MPI_BYTE, to, i, MPI_COMM_WORLD, &requests[steps + i]);
    if (!ring) continue;
    MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[steps + i], MPI_STATUS_IGNORE);
  }
  MPI_Waitall(2 * steps, requests, MPI_STATUSES_IGNORE);
  printf("%.12g\n", MPI_Wtime());
  return MPI_Finalize();
}
"""
# Bytes in a message. A send in SimGrid lasts until the message has arrived, so
# where hops differ, the times agree only if messages are long enough to hide their latency.
SHORT, LONG = 1 << 17, 1 << 28
# These only stop smpirun from timing the program's own instructions.
PROGRAM_SETTINGS = "--cfg=smpi/simulate-computation:no --cfg=smpi/wtime:0"
# A platform that collsim writes has such settings in it.
MODEL_SETTINGS = "--cfg=network/model:CM02 --cfg=network/crosstraffic:0 --cfg=network/TCP-gamma:0"


def cluster(name, hosts, more=""):
    return (f'<cluster id="{name}" prefix="{name}" suffix="" radical="0-{hosts - 1}" speed="1Gf" '
            f'bw="1GBps" lat="1us" {more}/>')


def two_clusters(link, more=""):
    direction = 'direction="UP"' if "SPLITDUPLEX" in link else ""
    return f"""<zone id="world" routing="Full">{cluster("a", 3, more)}{cluster("b", 3, more)}
      <link id="between" latency="0" {link}/>
      <zoneRoute src="a" dst="b" gw_src="aa_router" gw_dst="bb_router">
        <link_ctn id="between" {direction}/></zoneRoute></zone>"""


BUS = """<zone id="room" routing="Full">
  <host id="c" speed="1f"/><host id="a" speed="1f"/><host id="b" speed="1f"/>
  <link id="bus" bandwidth="1GBps" latency="20us"/>
  <route src="a" dst="b"><link_ctn id="bus"/></route>
  <route src="a" dst="c"><link_ctn id="bus"/></route>
  <route src="b" dst="c"><link_ctn id="bus"/></route></zone>"""
PLATFORMS = {
    "bus": BUS,
    "fat pipe": BUS.replace('latency="20us"', 'latency="20us" sharing_policy="FATPIPE"'),
    "crossbar": cluster("a", 5),
    "half duplex": cluster("a", 5, 'sharing_policy="SHARED"'),
    "backbone": cluster("a", 5, 'bb_bw="2GBps" bb_lat="30us"'),
    "fat backbone": cluster("a", 5, 'bb_bw="2GBps" bb_lat="30us" bb_sharing_policy="FATPIPE"'),
    "limiters": cluster("a", 5, 'limiter_link="1500MBps"'),
    "shared uplink": two_clusters('bandwidth="500MBps"'),
    "duplex uplink": two_clusters('bandwidth="500MBps" sharing_policy="SPLITDUPLEX"'),
    "backbones": two_clusters('bandwidth="5GBps"', 'bb_bw="1GBps"'),
    "torus": cluster("a", 3, 'topology="TORUS" topo_parameters="3"'),
    "tree": cluster("a", 6, 'topology="FAT_TREE" topo_parameters="2;3,2;1,1;1,1" '
                            'limiter_link="1200MBps"'),
    # With no latency, since SimGrid gives a long route less of a link than a short one.
    "dragonfly": cluster("a", 4, 'topology="DRAGONFLY" topo_parameters="2,1;1,1;2,1;1" '
                                 'limiter_link="1200MBps"').replace("1us", "0"),
}


class Platforms(ProgramTest):
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        (folder / "program.c").write_text(PROGRAM)
        subprocess.run(["smpicc", "program.c", "-o", "program"], cwd=folder, check=True)
        cls.program = folder / "program"

    def save(self, body):
        (self.folder / "platform.xml").write_text(
            '<?xml version="1.0"?>\n<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">\n'
            f'<platform version="4.1">\n{body}\n</platform>\n')

    def fabric(self, name):
        fabric = json.loads(self.call(f"collsim topo {name} --json -").stdout)
        return {key: fabric.get(key) for key in ("nodes", "links", "assumptions", "ecmp_seed")}

    def expect_time_of_smpirun(self, fabric, algorithm, size, settings=""):
        hosts = [node["id"] for node in self.fabric(fabric)["nodes"] if node["kind"] == "gpu"]
        (self.folder / "hosts").write_text("\n".join(hosts) + "\n")
        dates = self.call(f"smpirun -platform platform.xml -hostfile hosts {PROGRAM_SETTINGS} "
                          f"{settings} {self.program} {algorithm} {size}").stdout.split()
        self.assertEqual(len(dates), len(hosts))
        choice = {"ring": "-c allgather -a ring:channels=1,slices=1",
                  "direct": "-c alltoall -a direct:slices=1"}[algorithm]
        report = self.report(f"compare {fabric} {choice} -s {len(hosts) * size} "
                             "--profile ideal")
        self.assertAlmostEqual(report["results"][0]["time_us"] / max(map(float, dates)) / 1e6, 1,
                               delta=1e-3)

    def test_a_platform_that_we_read_has_the_times_of_smpirun(self):
        for name, body in PLATFORMS.items():
            # The smpirun of SimGrid 4.0 crashes on these clusters unless they are in a zone.
            self.save(f'<zone id="all" routing="Full">{body}</zone>'
                      if "topology" in body else body)
            for algorithm in ("ring", "direct"):
                with self.subTest(name, algorithm=algorithm):
                    size = LONG if "uplink" in name or name == "tree" else SHORT
                    self.expect_time_of_smpirun("platform.xml", algorithm, size, MODEL_SETTINGS)

    def test_a_platform_that_we_write_has_our_time_for_a_ring(self):
        self.save(PLATFORMS["backbone"])
        self.call("collsim topo platform.xml -o backbone.json")
        for fabric, size in {"star:6": SHORT, "ring:5": SHORT, "h100:1": SHORT,
                             "backbone.json": SHORT, "h100:2": LONG, "a100:2": LONG,
                             "fat-tree:gpus=16,oversubscription=8": LONG}.items():
            with self.subTest(fabric):
                self.call(f"collsim topo {fabric} --format simgrid -o platform.xml")
                self.expect_time_of_smpirun(fabric, "ring", size)

    def test_a_platform_that_we_write_reads_back_as_the_same_fabric(self):
        names = ["a<b>&'c\"", "--> é ]]>", "fabric", "l0"]
        self.write("odd.json", {
            "format": 1,
            "nodes": [{"id": name, "kind": "gpu", "host": name} for name in names],
            "links": [{"from": name, "to": names[i - 1], "bandwidth": bandwidth, "class": name,
                       "latency": "0.123456789us", "duplex": i % 2 == 0}
                      for i, name in enumerate(names) for bandwidth in ("1234567bps", "3GB/s")]})
        for fabric in ("h100:2", "dgx1", "examples/host.xml --nodes 2", "odd.json"):
            with self.subTest(fabric):
                self.call(f"collsim topo {fabric} --format simgrid -o platform.xml")
                self.assertEqual(self.fabric("platform.xml"), self.fabric(fabric))

    def test_real_runs_and_sweeps_read_platforms(self):
        self.save(cluster("a", 2))
        self.call("collsim run --fabric platform.xml --local 2 -a ring -s 4KiB")
        self.call("collsim sweep --fabric platform.xml -a ring -s 4KiB --out study")
        self.save(cluster("a", 2).replace("1GBps", "fast"))
        self.assertIn("platform.xml: line 4: SimGrid refuses it",
                      self.call("collsim run --fabric platform.xml --local 2 -a ring", 2).stderr)

    def test_a_platform_needs_a_file(self):
        self.assertIn("needs --output", self.call("collsim topo dgx1 --format simgrid", 2).stderr)


if __name__ == "__main__":
    unittest.main()
