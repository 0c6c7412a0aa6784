"""The commands, units and fields that users' scripts rely on. Add to these, and change none."""

import csv
import io
import json
import unittest
from xml.etree import ElementTree

from support import SOURCE, ProgramTest

FABRIC = {"format": 1,
          "nodes": [{"id": "a", "kind": "gpu", "host": "x"}, {"id": "b", "kind": "gpu"},
                    {"id": "s", "kind": "switch"}, {"id": "n", "kind": "nic"},
                    {"id": "c", "kind": "cpu"}],
          "links": [{"from": "a", "to": "s", "bandwidth": "8GB/s", "latency": "500ns"},
                    {"from": "a", "to": "s", "bandwidth": "16Gbps", "class": "mine"},
                    {"from": "s", "to": "n", "bandwidth": "80000Mbps", "latency": "0.001ms"},
                    {"from": "n", "to": "c", "bandwidth": "10GB/s", "latency": "0s"},
                    {"from": "c", "to": "b", "bandwidth": "5GB/s", "latency": "2us"},
                    {"from": "c", "to": "b", "bandwidth": "4GB/s", "duplex": False}]}
LOG = "collective,size_bytes,time_us\nallreduce,1024,20\nallreduce,1073741824,{}\n"
COMPARE_FIELDS = "algorithm size_bytes time_us algbw_GBps busbw_GBps fraction_of_bound"


class Interface(ProgramTest):
    def assert_fields(self, rows, names):
        self.assertTrue(rows)
        for row in rows:
            self.assertLessEqual(set(names.split()), {key for key in row if row[key] is not None})

    def test_the_table_the_report_and_the_exit_status(self):
        done = self.call("collsim bound dgx1 --collective allgather --json out.json")
        self.assertIn("GB/s", done.stdout)
        self.assertEqual(self.call("collsim bound dgx1 --collective allgather --json -").stdout,
                         self.read("out.json"))
        report = json.loads(self.read("out.json"))
        self.assertEqual((report["format"], report["command"], report["inputs"]["fabric"]),
                         (1, "bound", "dgx1"))
        self.assertEqual(self.call("collsim --version").stdout.split()[1], report["version"])
        self.assertEqual(self.call("collsim bound dgx2", 2).stdout, "")

    def test_the_fabric_file_and_its_units(self):
        self.write("fabric.json", FABRIC)
        for root, rate in ((0, 9), (1, 5)):
            report = self.report(f"bound fabric.json --collective broadcast --root {root}")
            self.assertEqual(report["bound"]["algbw_GBps"], rate)
        self.assertEqual([link["latency"] for link in self.report("topo fabric.json")["links"]],
                         ["0.5us", "0us", "1us", "0us", "2us", "0us"])

    def test_sizes_and_the_names_of_collectives(self):
        report = self.report("compare star:2 --algorithm ring --sizes 5,1K,2KiB..8KiB,1M,1G")
        self.assertEqual(report["inputs"]["sizes_bytes"],
                         [5, 1024, 2048, 4096, 8192, 1 << 20, 1 << 30])
        for name in ("all_reduce", "all-reduce", "AllReduce", "allgather", "reducescatter",
                     "broadcast", "reduce", "alltoall"):
            self.assertEqual(self.report(f"bound star:2 --collective {name}")["collective"],
                             name.lower().replace("_", "").replace("-", ""))

    def test_topo(self):
        for preset, gpus in (("a100:2", 16), ("mi250:2", 32), ("h100:nodes=10,nics=4", 80),
                             ("dgx1", 8), ("examples/host.xml --nodes 3", 24)):
            kinds = [node["kind"] for node in self.report(f"topo {preset}")["nodes"]]
            self.assertEqual(kinds.count("gpu"), gpus)

    def test_bound(self):
        report = self.report("bound a100:2 --collective allgather --trees-per-root 1")
        self.assertAlmostEqual(report["bound"]["algbw_GBps"], 342.857, 3)
        report = self.report("bound a100:2 --collective allgather --ranks 4-7,12")
        self.assertEqual(report["ranks"], 5)
        self.assert_fields([report["bound"]], "algbw_GBps exact cut")
        self.assert_fields([report["bound"]["cut"]], "nodes links")

    def test_compare(self):
        specs = ["ring:channels=1,slices=2", "halving-doubling", "bcube:base=2", "tree:arity=3",
                 "binomial:trees=2,instances=2", "star", "double-binary-tree", "direct", "bruck",
                 "hierarchical", "forest:k=1", "nvls"]
        report = self.report("compare h100:gpus=4 --collective allreduce --sizes 4KiB"
                             " --trace t.json --profile ideal"
                             + "".join(f" --algorithm {spec}" for spec in specs))
        self.assertEqual(report["profile"], "ideal")
        self.assertEqual([row["algorithm"] for row in report["results"]], specs)
        self.assert_fields(report["results"], COMPARE_FIELDS)
        for row in report["results"]:
            self.assertAlmostEqual(row["algbw_GBps"], 4096 / row["time_us"] / 1e3)
            self.assertAlmostEqual(row["busbw_GBps"], 1.5 * row["algbw_GBps"])
            self.assertAlmostEqual(row["fraction_of_bound"] * report["bound"]["algbw_GBps"],
                                   row["algbw_GBps"])
        self.assertTrue(json.loads(self.read("t.json"))["traceEvents"])

    def test_synth(self):
        command = "synth star:3 --collective allgather --trees-per-root 1 --max-height 2 --trees"
        self.assert_fields([self.report(f"{command} t.json")],
                           "algbw_GBps trees_per_root max_height")
        trees = json.loads(self.read("t.json"))["trees"]
        self.assert_fields(trees, "root weight edges")
        self.assertEqual(trees[0]["edges"][0]["path"][:2], ["gpu0", "switch0"])
        self.call(f"collsim {command} t.xml")
        self.assertEqual(len(ElementTree.fromstring(self.read("t.xml")).findall("tree/send")), 6)

    def test_export_and_verify(self):
        for runtime in ("msccl", "rccl"):
            self.call("collsim export star:3 --collective allreduce --algorithm ring"
                      f" --format {runtime} -o a.xml")
            self.call("collsim verify a.xml")
        self.assert_fields(self.report("compare star:3 --algorithm a.xml --sizes 3K")["results"],
                           COMPARE_FIELDS)
        (self.folder / "b.xml").write_text(self.read("a.xml").replace('"rrs"', '"rcs"'))
        self.assertIn("rank", self.call("collsim verify b.xml", 1).stderr)

    def test_run(self):
        rows = self.report("run --local 2 --backend tcp --device cpu --collective allgather"
                           " --sizes 1KiB --algorithm native")["results"]
        self.assert_fields(rows, "algorithm size_bytes time_us wrong")
        self.assertEqual(rows[0]["wrong"], 0)

    def test_validate(self):
        (row,) = self.report("validate star:2 --collective allreduce --sizes 1KiB"
                             " --algorithm ring")["results"]
        self.assert_fields([row], "algorithm size_bytes measured_us predicted_us error")
        self.assertAlmostEqual(row["error"], row["predicted_us"] / row["measured_us"] - 1)

    def test_calibrate_triage_and_tune(self):
        for name, time in (("a.csv", 4200), ("b.csv", 8400)):
            (self.folder / name).write_text(LOG.format(time))
        self.call("collsim calibrate h100 a.csv h100 b.csv -o p.json")
        first, second = (self.report(f"triage h100 {name} --profile p.json")["results"]
                         for name in ("a.csv", "b.csv"))
        self.assert_fields(first, "collective size_bytes measured_us predicted_us error")
        self.assertEqual(first[1]["predicted_us"], second[1]["predicted_us"])
        self.call("collsim tune h100:2 --format nccl -o tuner.conf")
        self.assertRegex(self.read("tuner.conf"), r"(?m)^allreduce,0,\d+,\w+,\w+,0,2,16$")

    def test_whatif(self):
        rows = self.report("whatif h100:2,gpus=2,nics=2 --collective allgather --fail-each link"
                           )["results"]
        self.assert_fields(rows, "change bound_algbw_GBps")
        rates = [row["bound_algbw_GBps"] for row in rows]
        self.assertEqual(rates, sorted(rates))

    def test_sweep_and_plot(self):
        self.write("study.json", {
            "format": 1, "fabrics": ["h100:nodes={nodes},nics={nics},gpus=2"],
            "vary": {"nodes": [2], "nics": [1, 2]}, "collectives": ["allreduce"],
            "algorithms": ["ring", "forest"], "sizes": "1KiB..2KiB"})
        self.call("collsim sweep study.json --out out --jobs 2")
        rows = json.loads(self.read("out/report.json"))["results"]
        self.assert_fields(rows, COMPARE_FIELDS + " fabric collective nodes nics")
        table = list(csv.DictReader(io.StringIO(self.read("out/report.csv"))))
        self.assertEqual((len(rows), len(table)), (8, 8))
        self.call(f"{SOURCE}/scripts/plot.py out/report.json -o a.svg")
        self.assertIn("<svg", self.read("a.svg"))


if __name__ == "__main__":
    unittest.main()
