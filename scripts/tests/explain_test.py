"""Checks --explain, --trace and concurrent groups against closed forms."""

import collections
import json
import unittest

from support import ProgramTest

MIB = 1 << 20
IDEAL = "--profile ideal"


class Explanations(ProgramTest):
    def test_a_ring_of_four_puts_one_and_a_half_buffers_on_each_link(self):
        for fabric, used in (("star:4", 8), ("ring:4", 4)):
            result = self.report(
                f"compare {fabric} -a ring:channels=1 -s 1MiB --explain {IDEAL}")["results"][0]
            links = result["explanation"]["links"]
            self.assertEqual([link["bytes"] for link in links], [1.5 * MIB] * used)
            self.assertEqual(len(result["explanation"]["idle_links"]), 8 - used)
            self.assertAlmostEqual(links[0]["utilisation"], 1.5 * MIB / 25e3 / result["time_us"])

    def test_the_copies_that_feed_a_nic_are_not_called_latency(self):
        (result,) = self.report("compare a100:2 -a nccl -s 64MiB --explain")["results"]
        # Its NICs are busy for over half of the time, so latency cannot be the most of it.
        self.assertGreater(result["explanation"]["links"][0]["utilisation"], 0.5)
        self.assertLess(result["explanation"]["critical_path"]["latency_us"], result["time_us"] / 2)

    def test_one_channel_leaves_nics_idle_and_they_are_named(self):
        command = f"compare a100:2 -a ring:channels=1 -a ring -s 16MiB --explain {IDEAL}"
        one_channel, all_channels = (row["explanation"] for row in self.report(command)["results"])
        nics = {f"box{box}.nic{nic}" for box in range(2) for nic in range(8)}
        used = nics & {link[end] for link in one_channel["links"] for end in ("from", "to")}
        self.assertEqual(set(one_channel["idle_nics"]), nics - used)
        self.assertGreaterEqual(len(one_channel["idle_nics"]), 12)
        self.assertEqual(all_channels["idle_nics"], [])
        self.assertIn("idle NICs: " + ", ".join(one_channel["idle_nics"]),
                      " ".join(self.call(f"collsim {command}").stdout.split()))

    def test_the_critical_path_has_the_parts_of_the_formula(self):
        self.write("costs.json", {"launch": "7us", "reduce_rate": "100GB/s",
                                  "default": {"per_message": "3us"}})
        ring = self.report("compare star:4 -a ring:slices=1 -s 1MiB --explain --profile costs.json")
        direct = self.report(f"compare star:4 -c broadcast -a star:slices=1 -s 1MiB --explain"
                             f" {IDEAL}")
        for report, parts in ((ring, [7 + 6 * (2 + 3), 6 * MIB / 4 / 25e3, 0, 3 * MIB / 4 / 100e3]),
                              (direct, [2, MIB / 25e3, 2 * MIB / 25e3, 0])):
            found = report["results"][0]["explanation"]["critical_path"]
            for name, time in zip(("latency", "transfer", "contention", "reduction"), parts):
                self.assertAlmostEqual(found[f"{name}_us"], time, msg=name)

    def test_explaining_changes_no_time_and_the_parts_add_up(self):
        for fabric in ("dgx1 --profile examples/profile.json", "h100:2,gpus=4"):
            command = f"compare {fabric} -s 3,1MiB"
            plain = self.report(command)["results"]
            for before, result in zip(plain, self.report(command + " --explain")["results"]):
                path = result.pop("explanation")["critical_path"]
                self.assertEqual(result, before)
                self.assertAlmostEqual(sum(path.values()), result["time_us"], 6)

    def test_a_trace_has_a_track_for_each_lane_and_counters_for_links(self):
        result = self.report(f"compare ring:4 -a ring:channels=2,slices=4 -s 1MiB --trace t.json"
                             f" {IDEAL}")["results"][0]
        events = collections.defaultdict(list)
        for event in json.loads(self.read("t.json"))["traceEvents"]:
            events[event["ph"]].append(event)
        lanes = [(event["pid"], event["tid"]) for event in events["M"]
                 if event["args"]["name"].startswith("lane")]
        self.assertEqual(len(set(lanes)), 4 * 2)
        for lane in lanes:
            slices = [event for event in events["X"] if (event["pid"], event["tid"]) == lane]
            self.assertEqual(sum(event["args"]["bytes"] for event in slices), 1.5 * MIB / 2)
            for first, second in zip(slices, slices[1:]):
                self.assertLessEqual(first["ts"] + first["dur"], second["ts"] + 1e-9)
        self.assertAlmostEqual(max(event["ts"] + event["dur"] for event in events["X"]),
                               result["time_us"], 2)
        last = {event["name"]: event["args"] for event in events["C"]}
        self.assertEqual(list(last.values()), [{"flows": 0, "MB sent": 0.786432}] * 8)


class Groups(ProgramTest):
    def slowdowns(self, arguments):
        results = self.report(f"compare {arguments}")["results"]
        for result in results:
            self.assertAlmostEqual(result["slowdown"], result["time_us"] / result["alone_us"])
            self.assertAlmostEqual(result["algbw_GBps"],
                                   result["size_bytes"] / result["time_us"] / 1e3)
        return [round(result["slowdown"], 6) for result in results]

    def test_groups_slow_each_other_only_where_they_share_links(self):
        tree = "fat-tree:gpus=8,spines=1,oversubscription=4,latency=0s -a ring:slices=1 -s 1MiB"
        self.assertEqual(self.slowdowns(f"{tree} --ranks 0,1 --ranks 2,3"), [1, 1])
        self.assertEqual(self.slowdowns(f"{tree} --ranks 0,4 --ranks 1,5 --ranks 2,3"), [2, 2, 1])
        # The allreduce sends twice as much, and has the uplink alone for its second half.
        self.assertEqual(
            self.slowdowns(f"{tree} --ranks 0,4 --ranks 1,5 -c allreduce -c allgather"), [1.5, 2])

    def test_groups_on_one_gpu_share_its_reductions(self):
        self.write("slow.json", {"reduce_rate": "1Mbps"})
        self.assertEqual(self.slowdowns(
            "full-mesh:3,bandwidth=100000GB/s,latency=0s -a ring:channels=1,slices=1 -s 1KiB"
            " --ranks 0,1 --ranks 0,2 --profile slow.json"), [2, 2])

    def test_each_group_keeps_its_own_protocol(self):
        command = "compare h100:2 -a ring:channels=1,thread-blocks=32 -s 256K..32M"
        both = self.report(f"{command} --ranks 0-1 --ranks 8-15")["results"]
        apart = [row for ranks in ("0-1", "8-15")
                 for row in self.report(f"{command} --ranks {ranks}")["results"]]
        self.assertNotEqual([row["protocol"] for row in apart[:8]],
                            [row["protocol"] for row in apart[8:]])
        both.sort(key=lambda row: row["group"])
        for together, alone in zip(both, apart, strict=True):
            self.assertEqual(together["protocol"], alone["protocol"])
            self.assertAlmostEqual(together["time_us"], alone["time_us"], 6)

    def test_only_algorithms_that_suit_every_group_are_run(self):
        report = self.report("compare star:6 -s 1KiB --ranks 0-2 --ranks 3-5 -c reduce -c alltoall")
        names = [[row["algorithm"] for row in report["results"] if row["group"] == group]
                 for group in (0, 1)]
        self.assertEqual(names[0], names[1])
        self.assertIn("ring", [row["algorithm"] for row in report["skipped"]])

    def test_bad_usage(self):
        for arguments, expected in (("-c reduce -c broadcast", "once for each --ranks"),
                                    ("--trace x.json --json x.json", "a file of its own"),
                                    ("--trace no/such.json", "--trace: cannot write")):
            self.assertIn(expected, self.call(f"collsim compare star:4 {arguments}", 2).stderr)


if __name__ == "__main__":
    unittest.main()
