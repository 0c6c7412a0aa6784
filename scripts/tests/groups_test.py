"""Each command keeps a group to its own GPUs and NICs, and routes several groups together."""

import json
import unittest

from support import ProgramTest

ONE_GPU_PER_BOX = "h100:4 --ranks 0-31:8"
NIC_GBPS = 50
# Even GPUs are on one network plane, and odd ones on the other.
TWO_PLANES = "a100:2 --ranks 0,9"
FOUR_PAIRS = "fat-tree:gpus=8,spines=4 --ranks 0,4 --ranks 1,5 --ranks 2,6 --ranks 3,7"


class GpusOutsideTheGroup(ProgramTest):
    def test_no_command_gives_more_than_the_groups_own_port(self):
        for command, key in (("bound", None), ("synth", None),
                             ("compare -s 1GiB", "algbw_GBps"),
                             ("predict -s 1GiB", "algbw_GBps"),
                             ("whatif --upgrade 1", "forest_algbw_GBps")):
            report = self.report(f"{command} {ONE_GPU_PER_BOX} -c broadcast")
            self.assertEqual(report["bound"]["algbw_GBps"], NIC_GBPS, command)
            self.assertEqual(report["inputs"]["group"], [0, 8, 16, 24])
            self.assertNotIn("relays", report["bound"])
            if key:
                best = max(row[key] for row in report["results"])
                self.assertTrue(0.8 * NIC_GBPS < best <= NIC_GBPS, f"{command}: {best}")

    def test_relay_uses_the_nics_of_other_gpus(self):
        report = self.report(
            f"compare {ONE_GPU_PER_BOX} -c allgather -a ring -s 1GiB --profile ideal --relay")
        self.assertIs(report["inputs"]["relay"], True)
        self.assertAlmostEqual(report["results"][0]["busbw_GBps"], 8 * NIC_GBPS, delta=8)

    def test_a_sweep_caches_points_with_and_without_relay_separately(self):
        for flag, ports in (("", 1), ("--relay", 8), ("", 1)):
            self.call(
                f"collsim sweep -f {ONE_GPU_PER_BOX} -c broadcast -a tree -s 1MiB -o out {flag}")
            report = json.loads(self.read("out/report.json"))
            self.assertEqual(report["cases"][0]["bound"]["algbw_GBps"], ports * NIC_GBPS)

    def test_each_command_names_a_gpu_that_must_relay(self):
        relay, = self.report(f"bound {TWO_PLANES}")["bound"]["relays"]
        for command in (f"bound {TWO_PLANES}", f"synth {TWO_PLANES}",
                        f"compare {TWO_PLANES} -s 1MiB",
                        f"predict {TWO_PLANES}", f"whatif {TWO_PLANES} --bound-only",
                        f"tune {TWO_PLANES} -o tuner.conf",
                        f"export {TWO_PLANES} -a ring -o ring.xml",
                        f"sweep -f {TWO_PLANES} -a ring -s 1MiB -o out"):
            done = self.call(f"collsim {command}")
            self.assertRegex(done.stdout + done.stderr, f"{relay}.*relay", command)

    def test_every_layout_has_the_same_relays(self):
        for group in ("dgx1 --ranks 3,4,5,6 -e scale:link=box0.gpu0~box0.gpu4,bandwidth=0.9",
                      "a100:2 --ranks 6,11 -e scale:link=box1.gpu2~box1.nic2,bandwidth=2"):
            report = self.report(f"compare {group} -s 1MiB")
            self.assertEqual(len(report["bound"]["relays"]), 1)
            self.assertEqual([row["algorithm"] for row in report["skipped"]], ["nvls"])

    def test_one_neighbouring_gpu_relays_for_a_failed_nic(self):
        rows = self.report("whatif h100:2 --ranks 0,8 -c broadcast -a tree --fail-each nic")
        relayed = [row for row in rows["results"] if "relays" in row]
        self.assertEqual(sorted(row["relays"] for row in relayed), [["box0.gpu1"], ["box1.gpu1"]])
        self.assertEqual({row["bound_algbw_GBps"] for row in rows["results"]}, {NIC_GBPS})

    def test_an_exported_file_uses_other_nics_only_with_relay(self):
        group = "h100:2 --ranks 0,8 -c allgather"
        self.call(f"collsim export {group} -a ring --relay -o ring.xml")
        own, relayed = (
            self.report(f"compare {group} -a ring.xml -s 1GiB --profile ideal {flag}")["results"][0]
            for flag in ("", "--relay"))
        self.assertAlmostEqual(own["busbw_GBps"], NIC_GBPS, delta=1)
        self.assertGreater(relayed["busbw_GBps"], 7 * NIC_GBPS)

    def test_a_saved_run_is_predicted_with_its_own_relay_setting(self):
        fabric = "h100:2,gpus=2"
        for flag, channels in (("", 1), ("--relay", 2)):
            run = self.report(f"run --local 4 --fabric {fabric} --ranks 0,2 -a ring -s 64KiB "
                              f"-n 2 {flag}")
            self.assertEqual(run["results"][0]["options"]["channels"], channels)
            if flag:
                del run["inputs"]["relay"]  # as in a report of 0.2.0
            self.write("run.json", run)
            report = self.report(f"validate {fabric} --report run.json")
            self.assertEqual((len(report["results"]), report["skipped"]), (1, []))


class ConcurrentGroups(ProgramTest):
    def test_groups_take_different_spines(self):
        results = self.report(f"compare {FOUR_PAIRS} -a ring -s 1GiB --explain")["results"]
        self.assertEqual([round(row["slowdown"], 6) for row in results], [1] * 4)
        self.assertEqual(results[0]["explanation"]["idle_switches"], [])

    def test_a_trace_uses_the_routes_that_were_timed(self):
        result = self.report(f"compare {FOUR_PAIRS} -a ring -s 1MiB --trace t.json")["results"][0]
        events = json.loads(self.read("t.json"))["traceEvents"]
        self.assertAlmostEqual(
            max(event["ts"] + event["dur"] for event in events if event["ph"] == "X"),
            result["alone_us"], 2)


if __name__ == "__main__":
    unittest.main()
