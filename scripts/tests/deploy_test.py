"""`deploy` writes a file for each band of sizes in which that file beats NCCL."""

import json
import unittest
from xml.etree import ElementTree

from support import ProgramTest


class Deploy(ProgramTest):
    def times(self, fabric, algorithm, sizes):
        report = self.report(f"compare {fabric} -a {algorithm} -s {','.join(map(str, sizes))}")
        return [result["time_us"] for result in report["results"]]

    def check_bands(self, fabric, report, options=""):
        """Holds each row to what `compare` says of the file and of NCCL."""
        bands, rows = report["bands"], report["results"]
        self.assertCountEqual([f"out/{path.name}" for path in (self.folder / "out").iterdir()],
                              [band["file"] for band in bands])
        for band, later in zip(bands, bands[1:]):
            self.assertLess(band["max_size_bytes"], later["min_size_bytes"])
        for row, time in zip(rows, self.times(fabric, "nccl", [row["size_bytes"] for row in rows])):
            self.assertAlmostEqual(row["nccl_time_us"], time, 6)
            serving = [band["file"] for band in bands
                       if band["min_size_bytes"] <= row["size_bytes"] <= band["max_size_bytes"]]
            self.assertEqual(serving, [row["file"]] if row["file"] else [])
            if row["file"]:
                [own] = self.times(fabric, row["file"] + options, [row["size_bytes"]])
                self.assertAlmostEqual(row["time_us"] / own, 1, 4)
                self.assertGreaterEqual(time / own, 1.05)
                self.assertAlmostEqual(row["speedup_over_nccl"], time / own, 4)

    def test_each_plan_has_its_band_and_protocol_and_is_timed_as_written(self):
        report = self.report(
            "deploy a100:1 -s 1KiB,64KiB,1MiB,16MiB,1GiB --placement in-place -o out")
        self.check_bands("a100:1", report)
        self.assertEqual(report["bands"][0]["protocol"], "LL")
        self.assertEqual(report["bands"][-1]["protocol"], "Simple")
        self.assertIsNone(report["results"][-1]["file"])  # NCCL's ring fills the links by then
        for band in report["bands"]:
            plan = json.loads(self.read(band["file"]))
            self.assertTrue(plan["inplace"])
            self.assertEqual((plan["name"], plan["protocol"], plan["min_message_size"]),
                             (band["name"], band["protocol"], band["min_size_bytes"]))
            multiple = band["size_multiple_bytes"]
            self.assertEqual(plan["max_message_size"],
                             band["max_size_bytes"] // multiple * multiple)

    def test_xml_files_are_timed_without_hints(self):
        fabric = "a100:1 -c allgather"
        report = self.report(f"deploy {fabric} -a direct --format azure -s 8KiB,4MiB,1GiB -o out")
        self.assertTrue(report["bands"])
        self.check_bands(fabric, report, ":hints=0")
        for band in report["bands"]:
            algo = ElementTree.parse(self.folder / band["file"]).getroot()
            self.assertEqual(
                (algo.get("proto"), int(algo.get("minBytes")), int(algo.get("maxBytes"))),
                (band["protocol"], band["min_size_bytes"], band["max_size_bytes"]))

    def test_nothing_is_written_where_nccl_wins(self):
        done = self.call("collsim deploy a100:1 -a star -s 64MiB,1GiB -o out")
        self.assertIn("none was written", done.stdout)
        self.assertEqual(list((self.folder / "out").iterdir()), [])

    def test_a_size_that_no_file_serves_is_not_called_a_win_of_nccls(self):
        six = "a100:1,gpus=6 -c allgather -a direct"
        (row,) = self.report(f"deploy {six} -s 4KiB -o out")["results"]
        self.assertIn("no multiple of 96", row["obstacle"])
        rows = self.report(f"deploy {six} -o out")["results"]
        self.assertEqual([row["size_bytes"] for row in rows], [768 << n for n in range(21)])
        self.assertTrue(rows[0]["file"])

    def test_the_files_of_an_earlier_run_are_neither_mixed_in_nor_lost(self):
        self.call("collsim deploy a100:1 -a direct -s 1KiB -o out")
        before = self.read("out/allreduce_from_1KiB.json")
        self.assertIn("earlier run", self.call("collsim deploy a100:1 -s 4KiB -o out", 2).stderr)
        self.assertEqual(self.read("out/allreduce_from_1KiB.json"), before)
        self.call("collsim deploy a100:1 -c allgather -a direct -s 1KiB -o out")

    def test_a_fabric_with_no_nccl_is_refused_before_a_folder_is_made(self):
        self.assertIn("no model of NCCL", self.call("collsim deploy star:4 -o out", 2).stderr)
        self.assertFalse((self.folder / "out").exists())


if __name__ == "__main__":
    unittest.main()
