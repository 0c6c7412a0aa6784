"""`step` against closed forms, `compare` and its plain simulation; and in `sweep` and `whatif`."""

import csv
import json
import unittest

from chakra import collective, compute, receive, send, write_traces
from support import SOURCE, ProgramTest, validator

MB = 1_000_000
STAR = "star:{},bandwidth=1GB/s,latency=0us"
MODES = ("", " --no-shortcuts")
SMALL = {"layers": 8, "hidden": 1024, "heads": 8, "vocab": 4096}
EXPERTS = SMALL | {"experts": 16, "top_k": 2, "expert_ffn": 1024}
ONLY_LAYERS = {"layer_forward": "1ms", "embedding": "0s", "head": "0s", "optimizer": "0s"}


class StepTest(ProgramTest):
    def replay(self, fabric, ranks):
        write_traces(self.folder / "traces", ranks)
        return self.report(f"step {fabric} traces")

    def train(self, fabric, model=SMALL, **keys):
        self.write("w.json", {"model": model, "sequence": 1024, "global_batch": 16} | keys)
        return self.report(f"step {fabric} w.json")

    def assert_parts(self, report, **expected):
        for name, value in expected.items():
            self.assertAlmostEqual(report[f"{name}_us"], value, delta=1e-6 * value + 1e-6, msg=name)

    @staticmethod
    def traffic(report):
        return {(row["group"], row["collective"]): (row["calls"], row["bytes"])
                for row in report["traffic"]}


class ClosedForms(StepTest):
    def test_compute_hides_what_it_overlaps(self):
        for mode in MODES:
            for beside, exposed in ((500, 1500), (3000, 0)):
                nodes = [compute(1, 100), collective(2, "allreduce", 2 * MB, [1]),
                         compute(3, beside, [1]), compute(4, 50, [2, 3])]
                report = self.replay(f"{STAR.format(2)} -a ring{mode}", [nodes] * 2)
                self.assert_parts(report, step=150 + beside + exposed, compute=150 + beside,
                                  exposed=exposed, bubble=0, free_network_step=150 + beside)

    def test_a_collective_waits_for_its_last_rank(self):
        ranks = [[compute(1, first), collective(2, "allreduce", MB, [1]), compute(3, last, [2])]
                 for first, last in ((100, 700), (900, 10))]
        self.assert_parts(self.replay(STAR.format(2) + " -a ring", ranks),
                          step=2600, compute=910, exposed=1000, bubble=690)

    def test_one_stream_runs_one_kernel_at_a_time(self):
        nodes = [compute(1, 100), compute(2, 200), compute(3, 250, tid=9)]
        self.assert_parts(self.replay("star:1", [nodes]), step=300, compute=300)

    def test_two_groups_share_a_link_while_both_use_it(self):
        (self.folder / "bridge.csv").write_text(
            "from,to,bandwidth\ngpu0,switch0,9GB/s\ngpu1,switch0,9GB/s\nswitch0,switch1,1GB/s\n"
            "gpu2,switch1,9GB/s\ngpu3,switch1,9GB/s\n")
        for mode in MODES:
            # The link is never idle, so it ends with both sets of bytes unless they do not meet.
            for delay, end in ((0, 2000), (400, 2000), (1500, 2500)):
                ranks = [[compute(1, delay * (rank % 2)),
                          collective(2, "allreduce", MB, [1], pg_name=f"dp_{rank % 2}")]
                         for rank in range(4)]
                report = self.replay(f"bridge.csv -a ring:channels=1,slices=1{mode}", ranks)
                self.assert_parts(report, step=end, floor_step=delay + 1000)
                link, = report["links"]
                self.assertEqual({link["from"], link["to"]}, {"switch0", "switch1"})
                self.assert_parts(report["traffic"][0], alone=1000, time=max(2000 - delay, 1000))

    def test_a_send_meets_the_receive_of_its_tag(self):
        ranks = [[send(1, 1, MB, tag=7), compute(2, 5000), send(3, 1, 2 * MB, [2], tag=3)],
                 [receive(1, 0, 2 * MB, tag=3), receive(2, 0, MB, [1], tag=7), compute(3, 9, [2])]]
        for mode in MODES:
            self.assert_parts(self.replay(STAR.format(2) + mode, ranks), step=7009, exposed=2000)

    def test_the_bubble_of_a_pipeline(self):
        for stages, chunks, batch in ((4, 1, 16), (8, 1, 3), (2, 2, 6), (4, 2, 8), (2, 4, 2)):
            report = self.train(f"star:{stages}", global_batch=batch, times=ONLY_LAYERS,
                                parallel={"pp": stages, "virtual_stages": chunks})
            stage = 3000 * 8 / stages
            self.assert_parts(report, compute=batch * stage, bubble=(stages - 1) * stage / chunks,
                              step=sum(report[f"{part}_us"]
                                       for part in ("compute", "bubble", "exposed")))

    def test_a_slow_gpu_holds_up_its_replicas(self):
        times = [self.train(f"h100:2{edit}", times=ONLY_LAYERS)["free_network_step_us"]
                 for edit in ("", " -e scale:gpu=11,compute=0.5")]
        self.assertEqual(times, [24000, 48000])

    def test_one_collective_takes_the_time_that_compare_gives(self):
        for fabric, ranks in (("h100:2", 16), ("mi300x -e scale:link=box0.gpu0,bandwidth=0.5", 8),
                              ("star:5", 5)):
            for name in ("allreduce", "allgather", "reducescatter", "alltoall", "broadcast"):
                for algorithm in ("nccl", "direct"):
                    size = 80 << 16
                    nodes = [collective(1, name, size // ranks if name == "allgather" else size)]
                    alone, = self.report(
                        f"compare {fabric} -c {name} -s {size} -a {algorithm}")["results"]
                    self.assert_parts(self.replay(f"{fabric} -a {algorithm}", [nodes] * ranks),
                                      step=alone["time_us"])

    def test_best_is_the_winner_of_compare_and_the_floor_is_its_floor(self):
        results = self.report("compare a100:2 -c allgather -s 16MiB")["results"]
        report = self.replay("a100:2 -a best", [[collective(1, "allgather", 1 << 20)]])
        self.assert_parts(report, step=min(row["time_us"] for row in results),
                          floor_step=results[0]["floor_us"])


class Generator(StepTest):
    WEIGHTS = 8 * (12 * 1024**2 + 2 * 1024) + 4096 * 1024
    ACTIVATIONS = 2 * 1024 * 1024

    def test_zero_moves_the_weights_and_the_gradients(self):
        for zero, expected in enumerate([{"allreduce": 1}, {"allgather": 1, "reducescatter": 1},
                                         {"allgather": 1, "reducescatter": 2},
                                         {"allgather": 4, "reducescatter": 2}]):
            report = self.train("h100:1", parallel={"zero": zero})
            self.assertEqual(report["parameters"], self.WEIGHTS)
            self.assertEqual({name: size / (2 * self.WEIGHTS) for (_, name), (_, size)
                              in self.traffic(report).items()}, expected)

    def test_a_smaller_bucket_makes_more_calls_of_the_same_bytes(self):
        for bucket, calls in (("1MB", 9), ("50MB", 5), ("1GB", 1)):
            self.assertEqual(self.traffic(self.train("h100:1", bucket=bucket)),
                             {("dp", "allreduce"): (calls, 2 * self.WEIGHTS)})

    def test_tensor_parallelism_sums_twice_in_each_pass_of_a_layer(self):
        for recompute, passes in (("none", 2), ("full", 3)):
            calls = 16 * (8 * 2 * passes + 2)
            report = self.train("h100:1", recompute=recompute, parallel={"tp": 8})
            self.assertEqual(self.traffic(report),
                             {("tp", "allreduce"): (calls, calls * self.ACTIVATIONS)})
        split = self.traffic(self.train("h100:1", parallel={"tp": 8, "sequence_parallel": True}))
        self.assertEqual(split["tp", "reducescatter"][0], 16 * (8 * 4 + 2))

    def test_context_parallelism_passes_keys_and_values(self):
        traffic = self.traffic(self.train("h100:1", parallel={"cp": 8}))
        self.assertEqual(traffic["cp", "reducescatter"], (128, 128 * 2 * self.ACTIVATIONS))
        self.assertEqual(traffic["dp", "allreduce"][1], 2 * self.WEIGHTS)

    def test_experts_exchange_each_token_four_times_and_skew_slows_them(self):
        even = self.train("h100:2", EXPERTS, parallel={"ep": 16})
        self.assertEqual(self.traffic(even)["ep", "alltoall"], (32, 32 * 2 * self.ACTIVATIONS))
        skewed = self.train("h100:2", EXPERTS, parallel={"ep": 16}, expert_loads="experts:skew=1")
        for part in ("compute_us", "exposed_us"):
            self.assertGreater(skewed[part], 1.2 * even[part])

    def test_tensor_groups_split_each_expert_unless_told_not_to(self):
        split, whole = (self.train("h100:1", EXPERTS, parallel={"tp": 8} | more)
                        for more in ({}, {"expert_tp": 1}))
        self.assertNotIn(("expert dp", "allreduce"), self.traffic(split))
        self.assertEqual(self.traffic(whole)["expert dp", "allreduce"][1], 2 * 8 * 16 * 2 * 1024**2)
        self.assertLess(split["memory_bytes"], whole["memory_bytes"] / 4)

    def test_a_window_saves_operations_as_well_as_time(self):
        report = self.train("a100:1", SMALL | {"window": 1024}, sequence=1 << 17)
        self.assertLess(report["mfu"], 0.7)

    def test_dp_may_count_the_expert_ranks_or_not(self):
        times = {self.train("h100:2", EXPERTS, parallel={"ep": 8} | dp)["step_us"]
                 for dp in ({}, {"dp": 16}, {"dp": 2})}
        self.assertEqual(len(times), 1)

    def test_the_order_of_ranks_decides_who_crosses_the_network(self):
        inside, across = (self.train("h100:8", parallel={"tp": 8, "order": order})
                          for order in ("tp,dp", "dp,tp"))
        self.assertEqual((inside["layout"], across["layout"]), ("tp=8,dp=8", "dp=8,tp=8"))
        self.assertGreater(across["exposed_us"], 2 * inside["exposed_us"])

    def test_mfu_and_tokens_follow_from_the_time(self):
        report = self.train("h100:1")
        tokens = 16 * 1024 / (report["step_us"] / 1e6)
        self.assertAlmostEqual(report["tokens_per_second"] / tokens, 1)
        flops = 6 * self.WEIGHTS + 12 * 8 * 1024 * 1024
        self.assertAlmostEqual(report["mfu"], tokens * flops / (8 * 989.4e12))

    def test_a_config_gives_the_published_count_of_parameters(self):
        llama = json.loads((SOURCE / "examples/model/config.json").read_text())
        mixtral = llama | {"hidden_size": 4096, "intermediate_size": 14336, "vocab_size": 32000,
                           "num_hidden_layers": 32, "num_attention_heads": 32,
                           "num_local_experts": 8, "num_experts_per_tok": 2}
        deepseek = llama | {
            "hidden_size": 7168, "intermediate_size": 18432, "moe_intermediate_size": 2048,
            "num_hidden_layers": 61, "num_attention_heads": 128, "num_key_value_heads": 128,
            "n_routed_experts": 256, "n_shared_experts": 1, "num_experts_per_tok": 8,
            "first_k_dense_replace": 3, "q_lora_rank": 1536, "kv_lora_rank": 512, "v_head_dim": 128,
            "qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "vocab_size": 129280}
        gpt2 = {"n_embd": 768, "n_layer": 12, "n_head": 12, "n_inner": None, "vocab_size": 50257}
        gemma = {"model_type": "gemma", "hidden_size": 3072, "intermediate_size": 24576,
                 "num_hidden_layers": 28, "num_attention_heads": 16, "head_dim": 256,
                 "vocab_size": 256000}
        falcon = {"model_type": "falcon", "hidden_size": 4544, "num_hidden_layers": 32,
                  "num_attention_heads": 71, "num_kv_heads": 71, "multi_query": True,
                  "vocab_size": 65024}
        for config, billions in ((llama, 70.55), (mixtral, 46.7), (deepseek, 671), (gpt2, 0.124),
                                 (gemma, 8.54), (falcon, 6.92)):
            self.write("config.json", config)
            report = self.report("step h100:1 config.json")
            self.assertAlmostEqual(report["parameters"] / 1e9 / billions, 1, delta=0.005)
            self.assertEqual(report["fits_in_memory"], billions < 1)

    def test_a_job_that_would_not_fit_is_warned_of(self):
        self.assertIn("would not fit", self.call("collsim step h100:1 examples/model").stderr)
        self.assertEqual(self.call("collsim step h100:8 examples/dense.json").stderr, "")

    def test_what_does_not_fit_is_refused(self):
        for keys, expected in (({"parallel": {"tp": 8, "pp": 3}}, "not divide the fabric's 16"),
                               ({"model": EXPERTS, "expert_loads": "absent.csv"}, "absent.csv"),
                               ({"model": {"d_model": 8, "n_layer": 1, "n_head": 1, "vocab_size": 8,
                                           "moe_size": 8}}, "shows experts"),
                               ({"parallel": {"tp": 8, "dp": 4}}, "takes 32 GPUs"),
                               ({"parallel": {"tp": 16}}, "the 8 heads"),
                               ({"parallel": {"pp": 16}}, "more than the 8 layers"),
                               ({"parallel": {"ep": 2}}, 'no "experts"'),
                               ({"global_batch": 24}, 'the 24 of "global_batch"'),
                               ({"recompute": "ful"}, "full"), ({"sequnce": 1}, "sequence")):
            self.write("w.json", {"model": SMALL} | keys)
            self.assertIn(expected, self.call("collsim step h100:2 w.json", 2).stderr)

    def test_the_examples_follow_the_schema(self):
        for name in ("dense", "experts"):
            validator("workload").validate(json.loads(self.read(f"examples/{name}.json")))


class Shortcuts(StepTest):
    JOBS = [
        ("h100:2", SMALL, {"tp": 4, "pp": 2, "sequence_parallel": True, "zero": 1}),
        ("a100:2,nics=2", SMALL, {"tp": 2, "zero": 3}),
        ("a100:4,gpus=4,nics=1", SMALL, {"tp": 2, "pp": 2, "virtual_stages": 2, "zero": 2}),
        ("h100:2,nics=4", EXPERTS, {"ep": 8, "pp": 2, "order": "pp,dp", "zero": 1}),
        ("h100:2 -e scale:link=box1.nic2,bandwidth=0.3", SMALL, {"tp": 4, "cp": 2}),
        ("a100:2 -e scale:gpu=5,compute=0.7 -a ring", SMALL, {"tp": 4, "pp": 2}),
        ("fat-tree:16,gpus-per-leaf=4,spines=2,oversubscription=2", SMALL, {"tp": 4, "pp": 2}),
        ("fat-tree:16,gpus-per-leaf=4,spines=2 -e ecmp:seed=1", SMALL, {"tp": 4, "zero": 1}),
        ("torus:4x4", SMALL, {"tp": 2, "pp": 2})]

    def test_they_agree_with_every_message_on_every_rank(self):
        for fabric, model, parallel in self.JOBS:
            with self.subTest(fabric):
                quick, plain = (self.train(fabric + mode, model | {"layers": 4}, parallel=parallel)
                                for mode in MODES)
                self.assertEqual(plain["simulated_ranks"], 16)
                self.assertGreater(plain["exposed_us"], 0.05 * plain["step_us"])
                self.assert_parts(quick, compute=plain["compute_us"], bubble=plain["bubble_us"],
                                  floor_step=plain["floor_step_us"])
                self.assertAlmostEqual(quick["step_us"] / plain["step_us"], 1, delta=0.02)

    def test_the_work_goes_by_what_differs(self):
        job = {"global_batch": 128, "parallel": {"tp": 8, "pp": 2}}
        self.assertLessEqual(self.train("h100:32", **job)["simulated_ranks"], 8)
        slow = self.train("h100:32 -e scale:gpu=77,compute=0.5", **job)
        self.assertLessEqual(slow["simulated_ranks"], 32)


class Studies(StepTest):
    def setUp(self):
        super().setUp()
        self.write("w.json", {"model": SMALL, "sequence": 1024, "global_batch": 16})

    def test_a_sweep_ranks_fabrics_and_layouts_and_resumes(self):
        sweep = ("sweep -w w.json -f h100:2 -f a100:2 --parallel tp={tp},dp --vary tp=1,3,8 "
                 "--set parallel.zero=1 -o out")
        report = self.report(sweep)
        times = [row["step_us"] for row in report["results"]]
        self.assertEqual((len(times), len(report["skipped"])), (4, 2))
        self.assertEqual(times, sorted(times))
        for row in report["results"]:
            alone = self.report(f"step {row['fabric']} w.json --parallel tp={row['vary']['tp']},dp "
                                "--set parallel.zero=1")
            self.assertEqual(alone["step_us"], row["step_us"])
        rows = list(csv.DictReader(self.read("out/report.csv").splitlines()))
        self.assertEqual([float(row["step_us"]) for row in rows if row["status"] == "ok"], times)
        self.assertIn("worked out 0 steps", self.call(f"collsim {sweep}").stderr)
        self.write("w.json", {"model": SMALL, "sequence": 2048, "global_batch": 16})
        self.assertGreater(self.report(sweep)["results"][0]["step_us"], times[0])

    def test_a_job_that_would_not_fit_ranks_after_slower_ones_that_do(self):
        model = SMALL | {"layers": 32, "hidden": 4096, "heads": 32}
        self.write("w.json", {"model": model, "sequence": 1024, "global_batch": 16})
        rows = self.report("sweep -w w.json -f a100:1 -f h100:1 --parallel tp={tp},dp "
                           "--vary tp=1,8 --set parallel.zero=0 -o out")["results"]
        self.assertEqual([(row["fabric"], row["fits_in_memory"]) for row in rows],
                         [("h100:1", True), ("a100:1", True), ("h100:1", False), ("a100:1", False)])
        self.assertLess(rows[2]["step_us"], rows[0]["step_us"])

    def test_whatif_gives_the_step_of_each_edit_with_the_worst_first(self):
        report = self.report("whatif h100:2 -w w.json --fail-each nic,gpu --upgrade 0.5")
        stopped, *others = report["results"]
        self.assertEqual((stopped["kind"], stopped["step_us"]), ("gpu", None))
        self.assertGreater(others[0]["step_us"], report["unchanged"]["step_us"])
        self.assertEqual(others, sorted(others, key=lambda row: -row["step_us"]))
        for row in others:
            edited = self.report(f"step h100:2 w.json -e {row['change']}")
            self.assertEqual(edited["step_us"], row["step_us"])

    def test_each_report_is_drawn_with_its_names_as_text(self):
        (self.folder / "w.json").rename(self.folder / "<b>.json")
        for command in ("step h100:2 <b>.json", "sweep -f h100:2 -f h100:1 -w <b>.json -o out",
                        "whatif h100:2 -w <b>.json --upgrade 2"):
            self.call(f"collsim {command} --json report.json")
            self.call("collsim-plot report.json -o page.html")
            page = self.read("page.html")
            self.assertIn("exposed: dp", page)
            self.assertIn("&lt;b&gt;.json", page)
            self.assertNotIn("<b>", page)

    def test_the_timeline_ends_with_the_step_and_no_track_overlaps_itself(self):
        report = self.report("step h100:2 w.json --parallel tp=2,dp,pp=2 --trace t.json")
        tracks = {}
        for event in json.loads(self.read("t.json"))["traceEvents"]:
            if event["ph"] == "X":
                tracks.setdefault((event["pid"], event["tid"]), []).append(
                    (event["ts"], event["ts"] + event["dur"]))
        self.assertAlmostEqual(max(max(spans)[1] for spans in tracks.values()), report["step_us"],
                               delta=0.01)
        for spans in map(sorted, tracks.values()):
            for (_, end), (start, _) in zip(spans, spans[1:]):
                self.assertLessEqual(end, start + 1e-6)

    def test_an_output_does_not_replace_a_file_of_the_workload(self):
        self.write("config.json", SMALL)
        self.write("w.json", {"model": "config.json"})
        self.call("collsim step h100:1 w.json --json config.json", 2)
        self.assertEqual(json.loads(self.read("config.json")), SMALL)


class Families(ProgramTest):
    def test_a_config_of_a_gated_family_needs_no_activation(self):
        shape = {"num_hidden_layers": 2, "hidden_size": 1024, "num_attention_heads": 8,
                 "intermediate_size": 4096, "vocab_size": 32000, "max_position_embeddings": 1024}
        times = []
        for keys in ({"model_type": "mistral"}, {"hidden_act": "silu"}, {"hidden_act": "gelu"}):
            self.write("config.json", shape | keys)
            times.append(self.report("step h100 config.json --set global_batch=8")["step_us"])
        self.assertEqual(times[0], times[1])
        self.assertGreater(times[1], times[2])


if __name__ == "__main__":
    unittest.main()
