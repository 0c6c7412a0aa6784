"""What all commands share: recording their inputs, refusing bad flags, and shell completion."""

import re
import shlex
import sys
import unittest

from support import SOURCE, ProgramTest

sys.path.insert(0, str(SOURCE / "scripts"))
from collsim_plot.command import command_of  # noqa: E402

HOST = "examples/host.xml --nodes 2 --nic-speed 100Gbps"


class Inputs(ProgramTest):
    def test_the_flags_of_a_fabrics_file_are_recorded(self):
        for command in (f"topo {HOST}", f"bound {HOST}", f"predict {HOST} -s 1M",
                        f"compare {HOST} -a tree -s 1K", f"tune {HOST} -o tuner.conf",
                        f"triage {HOST} examples/allreduce.log --nccl-algo ring -c allreduce"):
            report = self.report(command)
            self.assertEqual((report["inputs"]["nodes"], report["inputs"]["nic_speed"]),
                             (2, "100Gbps"))
            self.assertEqual(self.report(command_of(report).removeprefix("collsim ")), report)

    def test_a_transport_is_recorded_shown_and_saved(self):
        for command in ("bound h100:2", "predict h100:2 -s 1M", f"compare {HOST} -a tree -s 1K"):
            report = self.report(f"{command} --transport roce")
            self.assertEqual(report["inputs"]["transport"], "roce")
        self.write("f.json", self.report("topo h100:2 --transport efa --edit fail:gpu=3"))
        self.assertIn("transport efa", self.call("collsim topo f.json").stdout)
        self.assertIn("transport tcp", self.call("collsim topo f.json --transport tcp").stdout)
        self.write("study.json", {"fabrics": "star:2", "fabric_options": {"transport": "rocky"}})
        self.assertIn("unknown transport",
                      self.call("collsim sweep study.json --out out", 2).stderr)

    def test_tune_takes_edits_as_predict_does(self):
        report = self.report("tune h100 --ranks 2-7 --edit fail:gpu=3 -o tuner.conf")
        self.assertEqual((report["ranks"], report["inputs"]["group"], report["inputs"]["edits"]),
                         (5, [2, 4, 5, 6, 7], ["fail:gpu=3"]))

    def test_run_takes_fabric_flags_and_prints_its_assumptions(self):
        done = self.call("collsim run --local 2 --fabric star:1 --nic-speed 1Gbps", 2)
        self.assertIn("is a preset", done.stderr)
        self.write("f.json", self.report("topo star:2") | {"assumptions": ["a guess"]})
        for command in ("run --local 2 --fabric f.json", "validate f.json"):
            self.assertEqual(self.call(f"collsim {command} -a ring -s 1K -n 1").stderr,
                             "collsim: assuming: a guess\n")

    def test_a_saved_run_must_agree_with_the_flags_even_with_their_defaults(self):
        self.call("collsim run --local 2 -c reduce --root 1 --type int32 --op max -a tree -s 1K"
                  " --json run.json")
        command = "collsim validate star:2 --report run.json"
        self.call(f"{command} -c Reduce --root 1 --type int32 --op max --backend tcp")
        for flag in ("collective allreduce", "root 0", "type float32", "op sum", "backend mpi"):
            self.assertIn("--{} is {}, but the report is of".format(*flag.split()),
                          self.call(f"{command} --{flag}", 2).stderr)

    def test_a_prediction_above_the_bound_says_why(self):
        report = self.report("predict h100 -s 1MiB,8GiB")
        small, large = report["results"]
        self.assertEqual((small["above_bound"], large["above_bound"]), (False, True))
        self.assertGreater(large["algbw_GBps"], report["bound"]["algbw_GBps"])
        self.assertEqual(report["bound_if_switches_reduce"]["algbw_GBps"], 450)
        self.assertRegex(self.call("collsim predict h100 -s 8GiB").stdout,
                         r"(?s)\d! .*raises the bound to 450 GB/s")
        self.assertNotIn("bound_if_switches_reduce", self.report("predict a100 -s 8GiB"))

    def test_the_output_file_is_required_and_differs_from_the_report(self):
        for command in ("export star:2 -a ring", "tune h100",
                        "calibrate h100:2 examples/allreduce.log"):
            self.assertIn("--output is missing; try", self.call(f"collsim {command}", 2).stderr)
            self.assertIn("--output needs a file of its own",
                          self.call(f"collsim {command} -o x --json ./x", 2).stderr)

    def test_a_sweep_in_one_process_prints_despite_launcher_variables(self):
        for variables in ({"ENVIRONMENT": "BATCH", "SLURM_PROCID": "0", "SLURM_NTASKS": "4"},
                          {"RANK": "1", "WORLD_SIZE": "2"}, {"PMI_RANK": "x", "PMI_SIZE": "2"}):
            self.assertIn("1 result", self.call("collsim sweep -f star:2 -a ring -s 1K -o out",
                                                **variables).stdout)
        self.assertEqual(self.call("collsim sweep -f star:2 -a ring -s 1K -o out", SLURM_PROCID="1",
                                   SLURM_STEP_NUM_TASKS="5",
                                   SLURM_STEP_TASKS_PER_NODE="2(x2),1").stdout, "")


class Completion(ProgramTest):
    def completions(self, *words):
        script = (f"source {shlex.quote(str(SOURCE))}/cli/completion.bash; COMP_WORDS=(\"$@\");"
                  " COMP_CWORD=$(($# - 1)); read -ra rule < <(complete -p $1);"
                  ' ${rule[-2]} $1 "${!#}"; echo "${COMPREPLY[@]}"')
        return set(self.call(shlex.join(["bash", "-c", script, "bash", *words])).stdout.split())

    def test_the_commands_and_flags_in_the_help_are_completed(self):
        commands = re.findall(r"(?m)^  ([a-z]+)  +[A-Z]", self.call("collsim --help").stdout)
        self.assertEqual(self.completions("collsim", ""), set(commands))
        for program in [["collsim", name] for name in commands] + [["collsim-run"]]:
            text = self.call(shlex.join([*program, "--help"])).stdout
            self.assertEqual(self.completions(*program, "--"),
                             set(re.findall(r"(?m)^  (?:-\w \[ )?(--[a-z-]+)", text)))
        self.assertEqual(self.completions("collsim-plot", "--v"), {"--view", "--version"})
        self.assertEqual(self.completions("collsim-plot", "--l"), {"--label", "--list"})
        self.assertEqual(self.completions("collsim-plot", "--t"), {"--title", "--tree"})

    def test_presets_algorithms_their_options_and_files_are_completed(self):
        (self.folder / "dgx.json").touch()
        for words, expected in (("bound dg", "dgx1 dgx.json"), ("verify dg", "dgx.json"),
                                ("compare a100 : 2 -a b", "bcube binomial bruck"),
                                ("compare -a tree :", "arity= slices= layout= route-for="),
                                ("bound star : ba", "bandwidth="),
                                ("bound h100 : 2,sh", "2,sharp="),
                                ("bound h100 : 2+gb", "2+gb200 2+gb300"),
                                ("bound h100 : 2+gb200 : rac", "racks="),
                                ("run -a na", "native"), ("compare -a nc", "nccl"),
                                ("run -a nv", "nvls"), ("compare --explain dgx1", "dgx1"),
                                ("bound --collective = allr", "allreduce"), ("help top", "topo"),
                                ("bound --json dg", "dgx.json"), ("bound --ranks d", "")):
            self.assertEqual(self.completions("collsim", *words.split()), set(expected.split()),
                             words)

    def test_every_completed_value_is_accepted(self):
        # Flags are parsed before the fabric is loaded. So with a valid value, the error is
        # about the missing fabric.
        for command, flags in (("export none -a ring -o x", "format protocol placement network"),
                               ("validate none", "backend device type op"),
                               ("triage none examples/allreduce.log",
                                "collective nccl-algo nccl-proto")):
            for flag in flags.split():
                values = self.completions("collsim", command.split()[0], f"--{flag}", "")
                self.assertGreater(len(values), 1)
                for value in values | {"wrong"}:
                    errors = self.call(f"collsim {command} --{flag} {value}", 2).stderr
                    self.assertEqual("no such preset" in errors, value != "wrong", errors)


if __name__ == "__main__":
    unittest.main()
