"""MSCCL++ plans: what `export` writes, and what `verify` makes of right and wrong ones."""

import copy
import json
import random
import unittest

from mscclpp_executor import fault_of, laggards
from support import ProgramTest

TWO_BOXES = "h100:2,gpus=2"
SMALL = "--instances 1 --max-blocks 10"


class PlanTest(ProgramTest):
    def export(self, arguments):
        self.exported = self.report(f"export {arguments} --format mscclpp -o plan.json")
        return json.loads(self.read("plan.json"))

    def fault(self, plan):
        """Returns what `verify` finds wrong with the plan, or None."""
        self.write("changed.json", plan)
        done = self.call("collsim verify changed.json", None)
        self.assertIn(done.returncode, (0, 1), done.stderr)
        return done.stderr or None


class Export(PlanTest):
    def test_every_algorithm_computes_its_collectives_under_both_protocols(self):
        written = 0
        for number, algorithm in enumerate(self.report("list")["algorithms"]):
            if algorithm["name"] in ("nccl", "nvls"):
                continue
            for turn, collective in enumerate(algorithm["collectives"], number):
                if collective == "alltoallv":
                    continue
                personal = collective in ("alltoall", "sendrecv", "gather", "scatter")
                placement = "in-place" if turn % 3 and not personal else "out-of-place"
                how = ("--protocol LL", "--protocol Simple --size 64MiB")[turn % 2]
                with self.subTest(f"{algorithm['name']} {collective} {placement} {how}"):
                    plan = self.export(f"{TWO_BOXES} -a {algorithm['name']} -c {collective} "
                                       f"--root 1 --placement {placement} {how} --instances 1")
                    self.assertIsNone(fault_of(plan, [(0,), (3,), (1, "port")]))
                    written += 1
        self.assertGreater(written, 50)

    def test_an_ll_plan_leaves_no_sum_that_a_call_of_another_size_takes_for_flags(self):
        for how in ("-a ring", "-a ring -c reducescatter", "-a tree -c reduce",
                    "-a halving-doubling --placement in-place"):
            plan = self.export(f"h100:1,gpus=4 {how} --protocol LL --instances 2")
            late = [(rank,) for rank in range(4) for _ in range(2)]
            self.assertIsNone(fault_of(plan, late), how)
            for gpu in plan["gpus"]:
                for block in gpu["threadblocks"]:
                    block["ops"] = [one for one in block["ops"] if one["name"] != "cpkt"]
            self.assertIn("is wrong", fault_of(plan, late), how)
            self.assertIn("may take for the flags", self.fault(plan), how)
            self.assertIsNone(self.fault({**plan, "min_message_size": 4096,
                                          "max_message_size": 4096}), how)

    def test_a_flush_covers_the_puts_that_another_thread_has_signalled(self):
        for collective in ("allgather", "alltoall"):
            self.export(f"a100:2 -a bruck -c {collective} --instances 1")
            self.assertTrue(self.report("verify plan.json")["verified"])

    def test_memory_channels_stay_in_a_box_and_port_channels_join_boxes(self):
        for fabric, box in (("h100:2,gpus=4", 4), ("gb200:racks=2,gpus=8", 8)):
            for gpu in self.export(f"{fabric} -a direct -c allgather {SMALL}")["gpus"]:
                self.assertEqual(len(gpu["channels"]), 2)
                for channels in gpu["channels"]:
                    inside = {peer // box == gpu["id"] // box for peer in channels["connected_to"]}
                    self.assertEqual(inside, {channels["channel_type"] == "memory"})

    def test_ranks_forward_where_the_fabric_has_no_direct_link(self):
        plan = self.export(f"dgx1 -a direct -c alltoall {SMALL}")
        fabric = self.report("topo dgx1")
        wired = {frozenset((link["from"], link["to"])) for link in fabric["links"]}
        names = [node["id"] for node in fabric["nodes"] if node["kind"] == "gpu"]
        for gpu in plan["gpus"]:
            for remote in gpu["remote_buffers"]:
                self.assertIn({names[gpu["id"]], names[remote["rank"]]}, wired)
        self.assertIsNone(fault_of(plan, [(0,)]))

    def test_nvls_uses_switch_channels_and_runs_without_a_switch(self):
        for fabric in ("h100:1,gpus=4", TWO_BOXES):
            for collective in ("allreduce", "allgather", "reducescatter"):
                for placement in ("in-place", "out-of-place"):
                    plan = self.export(f"{fabric} -a nvls -c {collective} --placement {placement} "
                                       "--instances 1")
                    self.assertIn("switch", self.exported["channel_types"])
                    self.assertIsNone(fault_of(plan, laggards(plan, 0, 0)))
                run = self.report(f"run --local 4 -c {collective} -a plan.json -s 64KiB -w 0 -n 2")
                self.assertEqual(run["results"][0]["wrong"], 0)

    def test_a_plan_gives_exact_results_over_tcp(self):
        for collective, how in (("allreduce", "-a forest --placement in-place"),
                                ("allreduce", "-a halving-doubling --protocol LL"),
                                ("allgather", "-a ring --placement in-place"),
                                ("reducescatter", "-a direct --protocol LL --placement in-place"),
                                ("alltoall", "-a bruck"), ("broadcast", "-a tree"),
                                ("reduce", "-a ring --placement in-place"),
                                ("gather", "-a direct")):
            self.export(f"{TWO_BOXES} -c {collective} {how}")
            run = self.report(f"run --local 4 -c {collective} -a plan.json -s 1003,1MiB -w 1 -n 2")
            self.assertEqual([result["wrong"] for result in run["results"]], [0, 0])

    def test_the_time_is_that_of_the_file_and_within_a_tenth_or_explained(self):
        explained = []
        for fabric, collective, algorithm, size in (
                ("a100:1", "allreduce", "ring", "256MiB"),
                ("h100:1", "allreduce", "nvls", "256MiB"),
                ("a100:2", "allgather", "hierarchical", "256MiB"),
                ("dgx1", "allgather", "ring", "256MiB"), ("star:8", "broadcast", "ring", "64MiB"),
                ("h100:1", "allreduce", "direct", "8KiB"),
                ("h100:2", "allreduce", "nvls", "256MiB"),
                ("h100:2", "allreduce", "recursive-doubling", "64KiB")):
            self.export(f"{fabric} -c {collective} -a {algorithm} --size {size}")
            times = [self.report(f"compare {fabric} -c {collective} -a {one} -s {size}")
                     ["results"][0]["time_us"] for one in ("plan.json", algorithm)]
            self.assertAlmostEqual(self.exported["time_us"] / times[0], 1, 4)
            self.assertAlmostEqual(self.exported["algorithm_time_us"] / times[1], 1, 4)
            notes = [note for note in self.exported["notes"] if "longer than" in note]
            self.assertEqual(bool(notes), times[0] > 1.1 * times[1], algorithm)
            explained += notes
        self.assertEqual(len(explained), 2)
        self.assertIn("switch operations write to every member", explained[0])
        self.assertIn("runs under ll128", explained[1])

    def test_a_plan_that_outruns_its_algorithms_rounds_says_so(self):
        self.export("h100:1 -a binomial")
        self.assertLess(self.exported["time_us"] * 1.1, self.exported["algorithm_time_us"])
        self.assertIn("less time than its algorithm", str(self.exported["notes"]))

    def test_shortcuts_do_not_change_a_plans_time(self):
        for how in ("-a hierarchical", "-a direct --protocol LL", "-a nvls"):
            self.export(f"{TWO_BOXES} {how} --instances 2")
            quick, plain = (self.report(f"compare {TWO_BOXES} -a plan.json -s 1MiB,256MiB {flag}")
                            for flag in ("", "--no-shortcuts"))
            for one, other in zip(quick["results"], plain["results"]):
                self.assertAlmostEqual(one["time_us"] / other["time_us"], 1, 2)

    def test_a_loop_is_timed_in_its_own_turns(self):
        # On a chain of three hops, 8 turns take 8 + 2 times as long as one piece takes on one link.
        plan = self.export("star:4,bandwidth=1GB/s,latency=0s -c broadcast -a ring:slices=8 "
                           "--size 8MiB --instances 1")
        self.assertEqual({op["iter_context"]["unit_size"] for gpu in plan["gpus"]
                          for block in gpu["threadblocks"] for op in block["ops"] if "ops" in op},
                         {1 << 20})
        results = self.report("compare star:4,bandwidth=1GB/s,latency=0s -c broadcast -a plan.json "
                              "-s 1MiB,8MiB,32MiB")["results"]
        for result, turns in zip(results, (1, 8, 32)):
            self.assertAlmostEqual(result["time_us"], (turns + 2) * 1048.576, 3)

    def test_sizes_are_powers_of_two_and_stop_where_the_runtimes_offsets_do(self):
        plan = self.export("dgx1 -a ring")  # which has six rings
        self.assertEqual(self.exported["size_multiple_bytes"].bit_count(), 1)
        gpu = plan["gpus"][0]
        self.assertLess(plan["max_message_size"] // gpu["input_chunks"]
                        * max(gpu["input_chunks"], gpu["scratch_chunks"]), 2 ** 32)
        self.assertLessEqual(len(gpu["threadblocks"]), 80)

    def test_what_cannot_be_written_is_refused_with_its_cause(self):
        self.export("h100:1 -a direct --size 1KiB")
        for arguments, message in (
                ("h100:1 -a ring --protocol LL128", "no LL128"),
                ("h100:1 -a ring --placement both", "one placement"),
                ("h100:1 -a direct -c alltoallv --matrix experts", "chunks of one size"),
                ("h100:1 -a nvls --protocol LL", "needs Simple"),
                ("a100:1 -a nvls", "no switch of this fabric reduces"),
                ("a100:4 -a ring --max-blocks 2", "needs over 2 thread blocks"),
                ("h100:1 -a ring --size 8GiB", "32 bits"),
                ("h100:1 -a ring -c allgather --min-size 2GiB", "2GiB or more"),
                ("h100:1 -a ring --size 1MiB --max-size 1KiB", "is not from --min-size"),
                ("h100:1 -a plan.json", "for MSCCL++ already")):
            self.assertIn(message, self.call(f"collsim export {arguments} -o new.json", 2).stderr)
            self.assertFalse((self.folder / "new.json").exists())
        self.assertIn("different boxes",
                      self.call("collsim compare h100:2,gpus=4 -a plan.json", 2).stderr)

    def test_layouts_that_the_runtime_cannot_use_are_refused(self):
        for arguments, message in (("h100:2 -e fail:gpu=3", "as many ranks in each box"),
                                   ("h100:2 --ranks 0,8,1,9", "next to each other"),
                                   ("mi250:2", "at most 8 ranks on a host"),
                                   ("dgx1 --ranks 0,5", "a channel does not relay")):
            self.assertIn(message, self.call(
                f"collsim export {arguments} -a direct --size 1KiB -o new.json", 2).stderr)
        for fabric, noted in (("h100:2,nics=4", True), ("h100:2", False), ("h100:1,nics=4", False)):
            self.export(f"{fabric} -a hierarchical --size 1KiB")
            self.assertEqual("MSCCLPP_HCA_DEVICES" in str(self.exported["notes"]), noted)
        for fabric, instances, message in (("a100:1", 32, "cannot all run at once"),
                                           ("dgx1", 1, "a channel does not relay")):
            self.export(f"h100:1 -a direct -c alltoall --instances {instances}")
            self.assertIn(message, self.call(
                f"collsim compare {fabric} -c alltoall -a plan.json", 2).stderr)

    def test_a_sum_in_a_switch_comes_down_to_its_gpu_and_goes_up_again(self):
        self.export("h100:1,gpus=4 -a nvls")
        (result,) = self.report("compare h100:1,gpus=4 -a plan.json -s 1GiB --explain")["results"]
        self.assertEqual(result["explanation"]["links"][0]["bytes"], 1.25 * 2 ** 30)

    def test_ranges_and_scratch_are_as_the_runtime_counts_them(self):
        # It holds the input against the range, but for an allgather.
        for collective, scale in (("gather", 4), ("allgather", 1), ("scatter", 1)):
            plan = self.export(f"h100:1,gpus=4 -a direct -c {collective} "
                               "--min-size 64KiB --max-size 1MiB")
            self.assertEqual((plan["min_message_size"] * scale, plan["max_message_size"] * scale),
                             (64 << 10, 1 << 20))
            self.assertEqual(self.report("verify plan.json")["max_size_bytes"], 1 << 20)
        # It takes a chunk of scratch from the input's allocation, and doubles that twice.
        plan = self.export("h100:1,gpus=3 -a direct -c allgather --protocol LL "
                           "--placement in-place")
        gpu = plan["gpus"][0]
        chunk = plan["max_message_size"] // gpu["input_chunks"]
        self.assertEqual(self.exported["scratch_bytes"], chunk * gpu["scratch_chunks"] * 4)
        self.assertLess(self.exported["scratch_bytes"], 2 ** 32)
        self.assertEqual(gpu["scratch_chunks"] % 8, 0)

    def test_a_plan_serves_the_size_that_it_is_made_for(self):
        self.export("h100:1 -a direct --size 1280000")
        self.assertEqual(1280000 % self.exported["size_multiple_bytes"], 0)
        self.export("h100:1 -a ring --size 1000008")
        self.assertIn("refuses a size that is no multiple", str(self.exported["notes"]))

    def test_a_name_stays_text(self):
        self.assertEqual(self.export("star:2 -a ring --name 'a\"b\\{}é'")["name"], 'a"b\\{}é')


def mutated(plan, rng):
    """Returns a copy of the plan with one random change, and the rank and the block changed."""
    plan = copy.deepcopy(plan)
    gpu = rng.choice(plan["gpus"])
    block = rng.choice(gpu["threadblocks"])
    ops = rng.choice([block["ops"]] + [op["ops"] for op in block["ops"] if "ops" in op] * 3)
    at = rng.randrange(len(ops))
    refs = ops[at].get("src_buff", []) + ops[at].get("dst_buff", [])
    change = rng.choice(["drop", "drop", "swap", "swap", "repeat", "shift"])
    if change == "shift" and refs:
        ref = rng.choice(refs)
        ref["index"] += 1 if ref["index"] == 0 else -1
    elif change == "swap" and at > 0:
        ops[at - 1], ops[at] = ops[at], ops[at - 1]
    elif change == "repeat":
        ops.insert(at, ops[at])
    else:
        del ops[at]
    return plan, gpu["id"], block["id"]


def local(buffer, index=0, size=1):
    return {"type": buffer, "index": index, "size": size}


def remote(buffer, index=0, size=1):
    return {"buffer_id": "ios".index(buffer), "index": index, "size": size}


def op(name, sources=(), destinations=(), channel="memory", **more):
    data = {"src_buff": list(sources), "dst_buff": list(destinations)} if sources else {}
    return {"name": name, "channel_type": channel, "channel_ids": [0], **data, **more}


NOP = {"name": "nop"}
MEET = [NOP, op("signal"), op("wait"), NOP]


def pair(*blocks, collective="sendrecv", chunks=1, **keys):
    """Returns a plan for two ranks that both run these lists of operations."""
    kinds = ("memory", "port")
    return {"name": "pair", "collective": collective, "protocol": "Simple", "inplace": False,
            "use_double_scratch_buffer": False, **keys, "gpus": [
                {"id": rank, "input_chunks": chunks, "output_chunks": chunks, "scratch_chunks": 4,
                 "channels": [{"channel_type": kind, "connected_to": [1 - rank]} for kind in kinds],
                 "remote_buffers": [{"rank": 1 - rank, "type": buffer,
                                     "access_channel_types": kinds} for buffer in "ios"],
                 "semaphores": [{"init_value": 0}],
                 "threadblocks": [
                     {"id": number, "ops": ops,
                      "channels": [{"channel_type": kind, "channel_ids": [0]} for kind in kinds],
                      "remote_buffer_refs": [{"access_channel_type": kind,
                                              "remote_buffer_ids": [0, 1, 2]} for kind in kinds]}
                     for number, ops in enumerate(blocks)]} for rank in (0, 1)]}


def loop(*ops, unit=64):
    return {"name": "pipeline", "iter_context": {"unit_size": unit, "num_chunks": 1}, "ops": ops}


PUT = op("put", [local("i")], [remote("o")])
PORT_PUT = op("pws", [local("i")], [remote("o")], "port")
PACKETS = [op("ppkt", [local("i")], [remote("s")]), op("upkt", [local("s")], [local("o")])]
BARRIER = {"name": "barrier", "barrier_id": 0, "num_threadblocks": 2}


def part(whole, number, parts):
    return {**whole, "tbg_info": {"tb_id": number, "tbg_size": parts}}


class Verify(PlanTest):
    def test_it_agrees_with_an_independent_executor_on_seeded_mutations(self):
        rng = random.Random(21)
        confirmed, unconfirmed, harmless = 0, [], 0
        for how in ("-a ring --size 16KiB --protocol Simple --placement in-place",
                    "-a ring:slices=4 -c broadcast --size 64MiB",
                    "-a hierarchical --protocol LL --placement in-place",
                    "-a direct -c reducescatter --size 16KiB --protocol Simple", "-a nvls"):
            original = self.export(f"{TWO_BOXES} {how} {SMALL}")
            for _ in range(30):
                plan, rank, block = mutated(original, rng)
                said = self.fault(plan)
                seen = fault_of(plan, laggards(plan, rank, block) * (4 if said else 1))
                self.assertTrue(said or not seen, f"{how}: verified, but {seen}")
                confirmed += bool(seen)
                harmless += not said
                if said and not seen:
                    unconfirmed.append(said)
        print(f"{confirmed} confirmed, {len(unconfirmed)} not seen, {harmless} harmless")
        # The executor tries only some timings, and sees no harm in the same data written twice.
        self.assertGreater(confirmed, 100)
        self.assertLess(len(unconfirmed), confirmed / 10, unconfirmed)
        self.assertGreater(harmless, 5)

    def test_right_plans_of_other_styles_are_proved_simulated_and_run(self):
        total = op("rres", [local("i"), remote("i")], [local("o")])
        for plan in (
                pair(MEET + [PUT] + MEET, min_message_size=0.0, max_message_size=2.0 ** 64),
                pair(MEET + [op("get", [remote("i")], [local("o")])] + MEET),
                pair(MEET + [{**PORT_PUT, "name": "pwsf"}, op("wait", channel="port")]),
                pair(PACKETS, protocol="LL", use_double_scratch_buffer=True),
                pair(MEET + [loop(PUT, *MEET)]),
                pair(MEET + [PUT, op("put", [local("i", 0, 0)], [remote("s", 0, 0)])] + MEET),
                pair(MEET + [BARRIER, part(total, 0, 2), BARRIER] + MEET,
                     [BARRIER, part(total, 1, 2), BARRIER], collective="allreduce")):
            self.assertIsNone(self.fault(plan))
            on = f"-c {plan['collective']} -a changed.json -s 1KiB"
            self.assertEqual(self.report(f"run --local 2 {on} -w 0 -n 2")["results"][0]["wrong"], 0)
            (result,) = self.report(f"compare h100:1,gpus=2 {on}")["results"]
            self.assertGreater(result["time_us"], 0)

    def test_each_rule_names_the_operation_that_breaks_it(self):
        stage = op("copy", [local("i", 0, 2)], [local("s", 0, 2)])
        to_output = [op("copy", [local("s", at)], [local("o", at)]) for at in (0, 1)]
        halves = [op("put", [local("i", at)], [remote("s", at)]) for at in (0, 1)]
        for plan, fault in (
                (pair([PUT] + MEET), "operation 0 (put) may use rank 1's output[0] before"),
                (pair(MEET + [PUT]), "(put) may use rank 0's output[0] after that rank has ended"),
                (pair(MEET + [PUT, op("signal"), op("wait")]), "after that rank has ended"),
                (pair(MEET + [PUT, NOP, op("wait")]), "operation 6 (wait) has no signal"),
                (pair(MEET + [PUT] + MEET + [op("signal")]), "(signal) leaves a signal"),
                (pair([op("wait"), op("signal"), NOP, PUT] + MEET), "deadlock"),
                (pair(MEET + [{**PUT, "name": "pws"}, op("wait")]), "(wait) has no signal"),
                (pair(MEET + [PORT_PUT, op("flush", channel="port"), op("wait", channel="port")]),
                 "a flush needs a dst_buff"),
                (pair(MEET + [op("rre", [local("i"), remote("i")], [local("o")])] + MEET,
                      collective="allreduce", inplace=True),
                 "one writes it, and nothing orders them"),
                (pair(PACKETS, protocol="LL"), "(ppkt) of a later call may overtake"),
                (pair(PACKETS[:1] + PACKETS, protocol="LL"), "a second time"),
                (pair(PACKETS + [op("copy", [local("i")], [local("s", 1)])], protocol="LL",
                      use_double_scratch_buffer=True), "twice the room"),
                (pair(MEET + [halves[0]] + MEET + to_output[:1], use_double_scratch_buffer=True),
                 "misses the half of a double scratch buffer"),
                (pair(MEET + [op("get", [remote("i", 1)], [local("o", 0)]),
                              op("get", [remote("i", 0)], [local("o", 1)])] + MEET, chunks=2),
                 "holds input chunk 1, not 0"),
                (pair(MEET + [PUT] + MEET, MEET), "both wait on memory channel 0"),
                (pair(MEET + [loop(PUT, NOP, op("signal")), op("wait")]), "at a size of"),
                (pair(MEET + [loop(part(PUT, 0, 2), part(PUT, 1, 2))] + MEET), "past its end"),
                (pair([part(stage, 0, 2)], [part(stage, 1, 2), NOP] + to_output, chunks=2),
                 "races"),
                (pair([op("copy", [local("i")], [local("o")])]), "data of rank 0, not of rank 1"),
                (pair([op("re", [local("i"), local("i")], [local("o")])], collective="allreduce"),
                 "(re) counts the contribution of rank 0 to chunk 0 twice"),
                (pair(to_output[:1]), "which nothing must have written"),
                (pair([op("copy", [local("i")], [local("s", 4)])]), "that buffer holds 4"),
                (pair(MEET + [loop(PUT, NOP, op("signal"), unit=1024),
                              loop(op("wait"), unit=768)]), "at a size of"),
                (pair(MEET + [op("rre", [local("i"), remote("i")], [local("o")])] + MEET,
                      collective="allreduce", buffer_alignment=4), "a multiple of 16"),
                (pair([NOP] * 65), "65 operations, and the runtime's limit is 64"),
                (pair([{**op("signal"), "channel_ids": [1]}]), "needs channel 1")):
            with self.subTest(fault):
                self.assertIn(fault, self.fault(plan) or "nothing")

    def test_calls_of_two_sizes_must_not_meet_in_scratch(self):
        # Each half is read before the answer that lets the peer's next call write it again. But at
        # another size, the first half lies on the second, which has no such answer.
        steps = [[op("put", [local("i", at)], [remote("s", at)]), *MEET,
                  op("copy", [local("s", at)], [local("o", at)]), NOP] for at in (0, 1)]
        plan = pair(steps[0] + steps[1], chunks=2)
        self.assertIn("(put) of a later call of another size may overtake", self.fault(plan))
        self.assertIn("is wrong", fault_of(plan, laggards(plan, 0, 0) * 4))
        self.assertIsNone(self.fault({**plan, "min_message_size": 64, "max_message_size": 64}))
        self.assertIsNone(self.fault(pair(steps[0] + steps[1] + MEET, chunks=2)))

    def test_plain_data_may_stay_in_scratch_where_no_size_has_packets(self):
        def plan(most, *more):
            return pair([op("ppkt", [local("i")], [remote("s", 3)]),
                         op("upkt", [local("s", 3)], [local("o")]),
                         op("copy", [local("i")], [local("s")]), *more], protocol="LL",
                        use_double_scratch_buffer=True, min_message_size=64, max_message_size=most)

        # At 64 bytes, the packets start at byte 2 * 3 * 64 = 384.
        self.assertIsNone(self.fault(plan(384)))
        self.assertIn("(copy) leaves plain data in rank 0's scratch[0]", self.fault(plan(400)))
        wipe = op("cpkt", [local("s")], [local("s")])
        self.assertIsNone(self.fault(plan(400, NOP, wipe)))
        self.assertIn("races", self.fault(plan(400, wipe)))
        self.assertIn("nothing must have written", self.fault(
            plan(400, NOP, wipe, NOP, op("copy", [local("s")], [local("s", 2)]))))

    def test_a_root_that_is_not_stated_is_found(self):
        plan = self.export(f"{TWO_BOXES} -c broadcast --root 2 -a tree {SMALL}")
        del plan["root"]
        self.write("plan.json", plan)
        self.assertEqual(self.report("verify plan.json")["root"], 2)
        self.assertIn("--root 2", self.call(
            f"collsim compare {TWO_BOXES} -c broadcast -a plan.json", 2).stderr)

    def test_loops_that_are_no_pipeline_are_not_given_a_time(self):
        self.write("plan.json", pair(
            MEET + [op("copy", [local("i")], [local("s")]), NOP,
                    loop(op("put", [local("s")], [remote("o")]))] + MEET))
        on = "h100:1,gpus=2 -c sendrecv -s 1KiB -a plan.json"
        self.assertIn("cannot be timed as written", self.call(f"collsim compare {on}", 2).stderr)
        self.call(f"collsim compare {on}:slices=4")

    def test_an_unreadable_plan_is_told_its_place(self):
        for change, message in (
                ({"name": "spread"}, 'threadblocks[0]: ops[0]: unknown operation "spread"'),
                ({"src_buff": [{"type": "i", "index": -1, "size": 1}]}, "src_buff[0]: index: -1"),
                ({"channel_type": "proxy"}, 'unknown type of channel "proxy"')):
            self.write("plan.json", pair([{**PUT, **change}]))
            self.assertIn(message, self.call("collsim verify plan.json", 2).stderr)


if __name__ == "__main__":
    unittest.main()
