"""Tests sweeps: their rows, resuming, and sharing the work between processes."""

import csv
import fcntl
import io
import json
import os
import re
import shlex
import signal
import subprocess
import time
import unittest

from jobs import MPIRUN
from support import BINARIES, ENVIRONMENT, ProgramTest

STUDY = {"format": 1, "fabrics": ["h100:nodes={nodes},nics={nics},gpus=4"],
         "vary": {"nodes": [2, 3], "nics": [2, 4]}, "collectives": ["allreduce", "allgather"],
         "algorithms": ["ring", "forest:slices=2"], "sizes": "64KiB..256KiB"}
POINTS = 4 * 2 * 2 * 3


def work_counts(text):
    """Returns the counts of points, bounds and schedule builds that each process printed."""
    return [tuple(map(int, found))
            for found in re.findall(r"worked out (\d+) \w+, from (\d+) \w+ and (\d+)", text)]


class Sweeps(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("study.json", STUDY)

    def sweep(self, arguments, status=0, **variables):
        return work_counts(self.call(f"collsim sweep {arguments}", status, **variables).stderr)[0]

    def start(self, arguments, **variables):
        process = self.enterContext(subprocess.Popen(
            shlex.split(f"collsim sweep {arguments}"), cwd=self.folder, env=ENVIRONMENT | variables,
            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True))
        self.addCleanup(process.kill)
        return process

    def wait_for(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.002)

    def saved_points(self, out):
        return sum(path.read_text().count('"result"')
                   for path in (self.folder / out).glob("points/*"))

    def assert_matches_a_single_run(self, out):
        self.sweep("study.json --out whole --jobs 1")
        for name in ("report.json", "report.csv"):
            self.assertEqual(self.read(f"{out}/{name}"), self.read(f"whole/{name}"))

    def test_rows_are_those_of_compare(self):
        self.assertEqual(self.sweep("study.json --out out"), (POINTS, 8, 16))
        report = self.report("sweep study.json --out out")
        self.assertEqual(report, json.loads(self.read("out/report.json")))
        self.assertEqual(len(report["results"]), POINTS)
        alone = self.report("compare h100:nodes=3,nics=2,gpus=4 -c allgather -a ring"
                            " -a forest:slices=2 -s 64KiB..256KiB")
        rows = [row for row in report["results"]
                if (row["nodes"], row["nics"], row["collective"]) == (3, 2, "allgather")]
        self.assertEqual([{key: row[key] for key in alone["results"][0]} for row in rows],
                         alone["results"])
        self.assertEqual(rows[0]["bound_algbw_GBps"], alone["bound"]["algbw_GBps"])
        table = list(csv.DictReader(io.StringIO(self.read("out/report.csv"))))
        self.assertEqual(
            [(row["fabric"], int(row["nics"]), float(row["time_us"])) for row in table],
            [(row["fabric"], row["nics"], row["time_us"]) for row in report["results"]])

    def test_nvls_raises_the_bound_where_switches_reduce(self):
        report = self.report("sweep -f h100 -f a100 -a ring -a nvls -s 1MiB --out out")
        self.assertEqual([round(row["bound_algbw_GBps"]) for row in report["results"]],
                         [450, 450, 171])
        self.assertIn("no switch", report["skipped"][0]["reason"])
        self.assertEqual(len(report["profiles"]), 2)

    def test_flags_alone_give_the_same_report(self):
        self.sweep("--fabric h100:nodes={nodes},nics={nics},gpus=4 --vary nodes=2,3 --vary nics=2,4"
                   " -c allreduce -c all_gather -a ring -a forest:slices=2 -s 64K..256K --out out")
        self.assert_matches_a_single_run("out")

    def test_the_crossover_is_where_the_formulas_meet(self):
        report = self.report("sweep -f star:4 -c broadcast -a star:slices=1 -a binomial:slices=1,"
                             "trees=1,instances=1 -s 1KiB..1MiB --out out")
        # The star costs one latency and three buffers, and the binomial tree two of each. They
        # tie when sending a buffer takes one latency, 2 us.
        (crossover,) = report["cases"][0]["crossovers"]
        self.assertEqual((crossover["from"], crossover["size_bytes"]), ("star:slices=1", 65536))
        self.assertEqual(crossover["estimate_bytes"], 2 * 25_000)
        self.assertIn(",true,star:slices=1,50000,ok", self.read("out/report.csv"))

    def test_a_sweep_resumes_after_a_kill_and_corrupt_records(self):
        process = self.start("study.json --out out")
        self.wait_for(lambda: self.saved_points("out") >= 8)
        process.kill()
        self.assertEqual(process.wait(), -signal.SIGKILL)
        kept = self.saved_points("out")
        journals = [path for path in (self.folder / "out/points").iterdir()
                    if path.read_text().count('"result"') == 3]
        # One record is cut short, and another has a digit too many.
        text = journals[0].read_text()
        journals[0].write_text(text.replace('"time_us":', '"time_us":1', 1)[:-30])
        points, _, _ = self.sweep("study.json --out out")
        self.assertTrue(2 <= points <= POINTS - kept + 2, (points, kept))
        self.assert_matches_a_single_run("out")

    def test_a_change_to_an_input_invalidates_its_rows(self):
        self.call("collsim topo star:4 -o fabric.json")
        self.call("collsim export fabric.json -a ring -o a.xml")
        self.write("costs.json", {"launch": "1us"})
        command = "-f fabric.json -a ring -a a.xml --profile costs.json --out out -s 1MiB"
        self.assertEqual(self.sweep(command), (2, 1, 2))
        self.assertEqual(self.sweep(command), (0, 0, 0))
        self.assertEqual(self.sweep(command + ",2MiB"), (2, 0, 2))
        self.write("costs.json", {"launch": "2us"})
        self.assertEqual(self.sweep(command), (2, 0, 2))
        self.call("collsim export fabric.json -a direct -o a.xml")
        self.assertEqual(self.sweep(command), (1, 0, 1))
        self.assertEqual(self.sweep(command + " --ranks 3-0"), (2, 1, 2))
        self.call("collsim topo star:4,latency=5us -o fabric.json")
        self.assertEqual(self.sweep(command), (2, 1, 2))
        self.assertEqual(self.report("sweep " + command), self.report(f"sweep {command} ".replace(
            "--out out", "--out fresh")))
        for seed in (1, 2):
            self.assertEqual(self.sweep(f"-f fat-tree -e ecmp:{seed} -a ring -s 1K -o out")[0], 1)

    def test_another_build_says_why_it_recomputes_and_keeps_the_report(self):
        command = "-f star:4 -a ring -s 1K,2K --out out"
        self.assertNotIn("last sweep", self.call(f"collsim sweep {command}").stderr)
        self.assertNotIn("earlier", self.call(f"collsim sweep {command}").stderr)
        # Alter the reports, as if the first build had given different results.
        old = {kind: self.read(f"out/report.{kind}") + "\n" for kind in ("json", "csv")}
        for kind, text in old.items():
            (self.folder / f"out/report.{kind}").write_text(text)
        other = self.folder / "collsim"
        other.write_bytes((BINARIES / "collsim").read_bytes() + b"another build")
        other.chmod(0o755)
        stderr = self.call(f"{other} sweep {command}").stderr
        self.assertRegex(stderr,
                         "(?s)another build.*worked out 2 points.*kept as out/report.1.json")
        self.assertEqual({kind: self.read(f"out/report.1.{kind}") for kind in old}, old)

    def test_each_change_is_named_and_each_earlier_report_is_kept(self):
        self.call("collsim topo star:4 -o fabric.json")
        command = "collsim sweep -f fabric.json -a ring --out out -s"
        self.call(f"{command} 1K")
        first = self.read("out/report.json")
        self.assertIn("differs in its sizes", self.call(f"{command} 2K").stderr)
        second = self.read("out/report.json")
        self.call("collsim topo star:3 -o fabric.json")
        self.assertIn("file has changed", self.call(f"{command} 2K").stderr)
        self.assertEqual([self.read(f"out/report.{n}.json") for n in (1, 2)], [first, second])

    def test_processes_that_share_a_sweep_keep_the_earlier_report_once(self):
        self.sweep("-f star:2 -a ring -s 1K --out out")
        self.call(f"{MPIRUN} -np 3 collsim sweep -f star:2 -a ring -s 2K --out out")
        self.assertEqual(sorted(os.listdir(self.folder / "out")),
                         ["points", "report.1.csv", "report.1.json", "report.csv", "report.json"])

    def test_points_that_fail_are_recorded_and_the_rest_go_on(self):
        report = self.report("sweep -f star:{n} --vary n=0,4 -e none -e fail:link=gpu1 -a ring"
                             " -a direct -c alltoall -s 1K --out out", status=1)
        self.assertEqual([(row["n"], row["algorithm"]) for row in report["results"]],
                         [(4, "direct")])
        self.assertIn("not defined for alltoall", report["skipped"][0]["reason"])
        self.assertEqual(len(report["failed"]), 6)
        self.assertIn("gpus", report["failed"][0]["reason"])
        self.assertIn("unreachable GPU", report["failed"][-1]["reason"])
        self.assertEqual(self.read("out/report.csv").count(",failed,"), 6)

    def test_a_point_whose_process_dies_is_tried_again_in_the_next_run(self):
        command = "-f star:4 -a ring -s 1K,2K --out out"
        self.sweep(command)
        (journal,) = [path for path in (self.folder / "out/points").iterdir()
                      if "result" in path.read_text()]
        journal.write_text("")
        with journal.open("a") as locked:
            fcntl.lockf(locked, fcntl.LOCK_EX)
            process = self.start(command)

            def waiting():
                with open("/proc/locks") as locks:
                    return re.findall(rf"-> POSIX +\w+ +WRITE (\d+) \S+:{journal.stat().st_ino} ",
                                      locks.read())

            self.wait_for(waiting)
            os.kill(int(waiting()[0]), signal.SIGKILL)
        self.assertEqual(process.wait(), 1)
        self.assertIn("signal 9", json.loads(self.read("out/report.json"))["failed"][0]["reason"])
        self.assertEqual(self.sweep(command), (2, 0, 1))

    def test_mpirun_divides_the_points(self):
        done = self.call(f"{MPIRUN} -np 3 collsim sweep study.json --out out")
        shares = work_counts(done.stderr)
        self.assertEqual([sum(column) for column in zip(*shares)], [POINTS, 8, 16])
        self.assertGreater(sum(points > 0 for points, _, _ in shares), 1)
        self.assertEqual(done.stdout.count("winners"), 1)
        self.assert_matches_a_single_run("out")

    def test_a_slurm_array_completes_without_all_its_tasks(self):
        tasks = [self.start("study.json --out out", SLURM_ARRAY_TASK_ID=task,
                            SLURM_ARRAY_TASK_COUNT="3") for task in ("1", "7")]
        self.assertEqual(sum(work_counts(task.communicate()[1])[0][0] for task in tasks), POINTS)
        self.assert_matches_a_single_run("out")

    def test_a_terminal_shows_the_time_left(self):
        done = self.call("script -qec 'collsim sweep study.json --out out' /dev/null")
        self.assertRegex(done.stdout, rf"\d+/{POINTS} points, about \d+ \w+ left")

    def test_names_cannot_become_spreadsheet_formulas(self):
        names = ["=1+1.json", "@x.json", '-a,"b".json', "+c.json"]
        for name in names:
            self.call(f"collsim topo star:2 --output={shlex.quote(name)}")
        self.write("names.json", {"fabrics": ["{file}"], "vary": {"file": names}, "sizes": "1K",
                                  "algorithms": ["ring"]})
        self.sweep("names.json --out out")
        rows = csv.DictReader(io.StringIO(self.read("out/report.csv")))
        self.assertEqual([(row["fabric"], row["file"]) for row in rows],
                         [("'" + name,) * 2 for name in names])

    def test_bad_studies_exit_2_and_name_the_cause(self):
        for change, expected in (({"fabric": []}, 'did you mean "fabrics"'),
                                 ({"fabrics": []}, "is empty"),
                                 ({"fabrics": ["h1000:{nodes}{nics}"]}, 'did you mean "h100"'),
                                 ({"fabrics": ["star:{node}"]}, "{node} has no values"),
                                 ({"fabrics": ["star:{nodes}"]}, "nothing uses {nics}"),
                                 ({"vary": {"nodes": [None]}}, "nodes[0]"),
                                 ({"algorithms": ["rign"]}, 'did you mean "ring"'),
                                 ({"edits": ["fail:nic=nic99"]}, "no nic matches"),
                                 ({"fabric_options": {"node": 2}}, 'did you mean "nodes"'),
                                 ({"sizes": "1X"}, "sizes")):
            self.write("bad.json", STUDY | change)
            self.assertIn(expected, self.call("collsim sweep bad.json --out out", 2).stderr)
        self.assertFalse((self.folder / "out").exists())
        self.assertIn("--out is missing", self.call("collsim sweep study.json", 2).stderr)
        self.assertIn("--out", self.call("collsim sweep study.json --out study.json", 2).stderr)


if __name__ == "__main__":
    unittest.main()
