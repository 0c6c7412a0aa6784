"""No file is written, and no gain is claimed, under a protocol that fails on the fabric."""

import unittest
from xml.etree import ElementTree

from support import ProgramTest

RDMA = "h100:2,gpus=2"
TCP = f"{RDMA} --transport tcp"


def two_gpus(middle, link_class="pcie", **nic):
    """Returns a host whose GPUs meet at a node of this kind, or two hosts if it is a NIC."""
    hosts = ("a", "b") if middle == "nic" else ("a", "a")
    nodes = [{"id": f"gpu{n}", "kind": "gpu", "model": "h100", "host": hosts[n]} for n in (0, 1)]
    nodes += [{"id": f"mid{n}", "kind": middle, "host": hosts[n], **nic} for n in (0, 1)]
    links = [(f"gpu{n}", f"mid{n}", link_class) for n in (0, 1)]
    links.append(("mid0", "mid1", "net" if middle == "nic" else link_class))
    return {"nodes": nodes, "links": [{"from": a, "to": b, "class": kind, "bandwidth": "25GB/s",
                                       "latency": "0.5us"} for a, b, kind in links]}


def bridged_pairs():
    """Returns a host of four GPUs on a PCIe switch, with NVLink between 0 and 1, and 2 and 3."""
    links = [(f"gpu{n}", "switch", "pcie", "25GB/s") for n in range(4)]
    links += [("gpu0", "gpu1", "nvlink", "50GB/s"), ("gpu2", "gpu3", "nvlink", "50GB/s"),
              ("switch", "nic", "pcie", "25GB/s")]
    nodes = [{"id": f"gpu{n}", "kind": "gpu", "model": "a100"} for n in range(4)]
    nodes += [{"id": "switch", "kind": "switch"}, {"id": "nic", "kind": "nic"}]
    return {"nodes": [node | {"host": "a"} for node in nodes],
            "links": [{"from": a, "to": b, "class": kind, "bandwidth": rate, "latency": "0.5us"}
                      for a, b, kind, rate in links]}


class Protocols(ProgramTest):
    def exported(self, arguments):
        report = self.report(f"export {arguments} -a ring -o ring.xml")
        written = ElementTree.parse(self.folder / "ring.xml").getroot().get("proto")
        self.assertEqual((report["protocol"], report["inputs"]["protocol"]), (written, written))
        return written

    def refusal(self, arguments):
        said = self.call(f"collsim export {arguments} -a ring -o refused.xml", 2).stderr
        self.assertFalse((self.folder / "refused.xml").exists())
        return said

    def simulated(self, arguments):
        report = self.report(f"compare {arguments} -a ring -a direct -s 16KiB..16MiB")
        return {result["protocol"] for result in report["results"]}

    def deployed(self, arguments, folder):
        report = self.report(f"deploy {arguments} --format azure -s 256KiB,2MiB,32MiB -o {folder}")
        self.assertTrue(report["bands"], arguments)
        return {band["protocol"] for band in report["bands"]}

    def test_a_rooted_file_does_not_cross_a_network_under_simple(self):
        for runtime in ("msccl", "azure", "rccl"):
            for collective in ("broadcast", "reduce"):
                on = f"-c {collective} --format {runtime}"
                self.assertEqual(self.exported(f"{RDMA} {on}"), "LL128")
                self.assertEqual(self.exported(f"{TCP} {on}"), "LL")
                self.assertIn("hang", self.refusal(f"{RDMA} {on} --protocol Simple"))
                self.assertEqual(self.exported(f"{RDMA} {on} --ranks 0,1"), "Simple")
        self.assertIn("hang across a network", self.call("collsim verify ring.xml").stdout)
        self.assertEqual(self.exported(f"{RDMA} -c allgather"), "Simple")
        self.write("bare.json", {"nodes": [{"id": name, "kind": "gpu"} for name in "ab"],
                                 "links": [{"from": "a", "to": "b", "bandwidth": "25GB/s"}]})
        self.assertEqual(self.exported("bare.json -c broadcast"), "LL")
        self.assertEqual(self.exported("bare.json -c broadcast --protocol Simple"), "Simple")
        self.assertNotIn("Simple", self.deployed("a100:2 -c broadcast", "rooted"))

    def test_ll128_is_not_used_where_its_lines_can_tear(self):
        self.write("switch.json", two_gpus("switch"))
        self.write("cpu.json", two_gpus("cpu"))
        self.write("staged.json", two_gpus("nic", gpu_direct=False))
        for fabric, cause in ((TCP, "a TCP network"), ("switch.json", "PCIe between two GPUs"),
                              ("cpu.json", "a CPU"), ("staged.json", "host memory"),
                              ("a100:2,gpus=2 --transport efa", "EFA before the H100"),
                              ("mi250:1 --ranks 0-3", "the links of AMD's GPUs")):
            self.assertIn(f"wrong values through {cause}",
                          self.refusal(f"{fabric} --protocol LL128"))
            self.assertNotIn("ll128", self.simulated(fabric), fabric)
        self.assertNotIn("LL128", self.deployed(TCP, "tcp"))

    def test_ll128_is_used_on_nvlink_and_with_gpudirect(self):
        self.write("nvlink.json", two_gpus("switch", "nvlink"))
        self.write("direct.json", two_gpus("nic"))
        for fabric in (RDMA, f"{TCP} --ranks 0,1", "gh200:2", "nvlink.json", "direct.json"):
            self.assertEqual(self.exported(f"{fabric} --protocol LL128"), "LL128")
            self.assertIn("ll128", self.simulated(fabric), fabric)
        self.assertIn("LL128", self.deployed(RDMA, "rdma"))

    def test_two_gpus_are_judged_by_the_way_that_a_runtime_takes(self):
        self.write("pairs.json", bridged_pairs())
        for fabric in ("pairs.json", "pairs.json --nodes 2 --nic-speed 200Gbps"):
            self.assertEqual(self.exported(f"{fabric} --ranks 0,1 --protocol LL128"), "LL128")
            self.assertIn("PCIe between", self.refusal(f"{fabric} --ranks 0,2 --protocol LL128"))
            self.assertEqual(self.exported(f"{fabric} --ranks 0-3 -c broadcast"), "Simple")
        self.assertEqual(self.exported(f"{fabric} -c broadcast"), "LL")
        self.assertEqual(self.exported("gb200:1,gpus=8 -c broadcast"), "Simple")

    def test_a_schedule_that_is_rerouted_onto_pcie_gives_up_ll128(self):
        self.write("pairs.json", bridged_pairs())
        on = "pairs.json --ranks 0,1 -c allgather -a direct -s 2MiB"
        report = self.report(f"whatif {on} --fail-each link")
        self.assertEqual(report["protocol"], "ll128")
        (lost,) = [one for one in report["results"] if "gpu0~gpu1" in str(one)]
        self.assertLessEqual(lost["present_algbw_GBps"], lost["rebuilt_algbw_GBps"])

    def test_deploy_says_so_if_the_profile_allows_no_safe_protocol(self):
        self.write("simple.json", {"format": 1, "name": "simple", "nccl": {"protocols": "simple"}})
        report = self.report("deploy a100:2 -c broadcast --profile simple.json --format azure "
                             "-s 256KiB -a tree -o out")
        self.assertIn("no safe protocol", report["skipped"][0]["reason"])

    def test_a_file_that_names_ll128_is_still_timed_under_it(self):
        self.exported(f"{RDMA} --protocol LL128")
        (result,) = self.report(f"compare {TCP} -a ring.xml -s 1MiB")["results"]
        self.assertEqual(result["protocol"], "ll128")


if __name__ == "__main__":
    unittest.main()
