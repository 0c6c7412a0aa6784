"""The worked studies reach the conclusions that the guides draw, and can be drawn."""

import unittest

from support import ProgramTest


class WorkedStudies(ProgramTest):
    def run_study(self, name):
        report = self.report(f"sweep examples/studies/{name}.json --out out")
        self.call("collsim-plot out -o page.html")
        self.assertIn("<svg", self.read("page.html"))
        return report

    def algbw_at_largest_size(self, report, algorithm):
        largest = max(row["size_bytes"] for row in report["results"])
        return [round(row["algbw_GBps"]) for row in report["results"]
                if (row["algorithm"], row["size_bytes"]) == (algorithm, largest)]

    def test_buying_nics(self):
        report = self.run_study("buying-nics")
        # Half of the buffer must enter each box. With 8 NICs the limit is a GPU instead, which
        # must receive 15/16 of the buffer at 500 GB/s.
        self.assertEqual([round(case["bound"]["algbw_GBps"]) for case in report["cases"]],
                         [400, 200, 533, 400])
        self.assertEqual(self.algbw_at_largest_size(report, "ring"), [213, 106, 424, 213])
        self.assertEqual(self.algbw_at_largest_size(report, "forest"), [393, 197, 526, 392])

    def test_a_degraded_fabric(self):
        report = self.run_study("degraded-fabric")
        self.assertEqual([round(case["bound"]["algbw_GBps"]) for case in report["cases"]],
                         [347, 320, 187, 200])
        self.assertEqual(self.algbw_at_largest_size(report, "hierarchical"), [342, 196, 171, 196])
        self.assertEqual(self.algbw_at_largest_size(report, "forest"), [342, 311, 184, 196])

    def test_choosing_an_algorithm(self):
        report = self.run_study("choosing-an-algorithm")
        self.assertEqual([[winner["algorithm"] for winner in case["winners"]]
                          for case in report["cases"]],
                         [["direct", "ring"], ["direct", "halving-doubling"],
                          ["direct", "double-binary-tree"]])

    def test_hgx_or_nvl72(self):
        rows = self.run_study("hgx-or-nvl72")["results"]

        def milliseconds(collective, size, digits):
            return [round(row["time_us"] / 1000, digits) for row in rows
                    if (row["collective"], row["size_bytes"]) == (collective, size)]

        self.assertEqual(milliseconds("allreduce", 2**20, 2),
                         [0.29, 0.06, 0.28, 0.07, 0.14, 0.06, 0.14, 0.06])
        self.assertEqual(milliseconds("allreduce", 2**30, 1),
                         [6.7, 4.8, 5.1, 3.3, 4.2, 3.4, 3.7, 3.5])
        self.assertEqual(milliseconds("allgather", 2**30, 1),
                         [5.0, 3.1, 3.5, 2.5, 3.3, 3.3, 3.3, 3.3])
        self.assertEqual(milliseconds("alltoall", 2**30, 0), [26, 26, 14, 14, 20, 20, 10, 10])


if __name__ == "__main__":
    unittest.main()
