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
        self.assertIn("hangs across a network", self.call("collsim verify ring.xml").stdout)
        self.assertEqual(self.exported(f"{RDMA} -c allgather"), "Simple")
        self.assertNotIn("Simple", self.deployed("a100:2 -c broadcast", "rooted"))

    def test_ll128_is_not_used_where_its_lines_can_tear(self):
        self.write("switch.json", two_gpus("switch"))
        self.write("cpu.json", two_gpus("cpu"))
        self.write("staged.json", two_gpus("nic", gpu_direct=False))
        for fabric, cause in ((TCP, "a TCP network"), ("switch.json", "PCIe between two GPUs"),
                              ("cpu.json", "a CPU"), ("staged.json", "host memory")):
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

    def test_a_file_that_names_ll128_is_still_timed_under_it(self):
        self.exported(f"{RDMA} --protocol LL128")
        (result,) = self.report(f"compare {TCP} -a ring.xml -s 1MiB")["results"]
        self.assertEqual(result["protocol"], "ll128")


if __name__ == "__main__":
    unittest.main()
