"""A run that loses a rank, or is interrupted, prints and saves the sizes that it had measured."""

import glob
import json
import os
import re
import shlex
import signal
import unittest
from pathlib import Path

from jobs import MPIRUN, JobTest, session_of, sizes
from support import validate_report

JOB = f"-a ring -s {sizes(3000)} --timeout 120s --json report.json"


def measured_by(process):
    """Returns the number of results in a process's partial report, which is a memory file."""
    most = 0
    for path in map(Path, glob.glob(f"/proc/{process}/fd/*")):  # empty if the process has ended
        try:
            if os.readlink(path).startswith("/memfd:collsim"):
                most = max(most, path.read_text().count('"wrong"'))
        except OSError:
            continue
    return most


def oldest_first(leader):
    """Returns a job's processes. Their ids rise from the leader's, and may wrap round."""
    return sorted(session_of(leader), key=lambda one: (one < leader, one))


class LostRank(JobTest):
    def start_and_measure(self, command, ranks):
        """Returns the job's first process and those of its ranks, once some sizes are done."""
        process = self.start(shlex.split(command))
        self.wait_until(lambda: max(map(measured_by, session_of(process.pid)), default=0) >= 3)
        runners = [one for one in oldest_first(process.pid)
                   if Path(f"/proc/{one}/comm").read_text() == "collsim-run\n"]
        return process, runners[-ranks:]

    def check_saved_report(self, name, failure):
        report = validate_report(json.loads(self.read(name)))
        self.assertRegex(report["failure"], failure)
        done = [row["size_bytes"] for row in report["results"]]
        self.assertGreaterEqual(len(done), 2)
        self.assertEqual(done, [1024 * (n + 1) for n in range(len(done))])
        return report

    def kill_rank(self, command, rank):
        """Kills a rank of a running job. Returns the exit status and the table."""
        for path in self.folder.glob("*.json"):
            path.unlink()
        process, ranks = self.start_and_measure(f"{command} {JOB}", 3)
        os.kill(ranks[rank], signal.SIGKILL)
        out, _ = process.communicate(timeout=300)
        return process.returncode, out

    def assert_reports_the_loss(self, command, rank, failure):
        status, out = self.kill_rank(command, rank)
        self.assertEqual(status, 1)
        report = self.check_saved_report("report.json", failure)
        self.assertEqual(len(re.findall(r"(?m)^ *\d+KiB +ring ", out)), len(report["results"]))
        self.assertEqual(list(self.folder.glob("*partial*")), [])

    def need_mpi(self):
        if "mpi" not in self.call("collsim --version").stdout:
            self.skipTest("MPI is not built in")

    def test_local_ranks(self):
        for command in ("run --local 3", "validate star:3"):
            for rank in (0, 2):
                with self.subTest(command, rank=rank):
                    self.assert_reports_the_loss(f"collsim {command}", rank, f"rank {rank} ")

    def test_local_ranks_of_mpi(self):
        self.need_mpi()
        for rank in (0, 2):
            self.assert_reports_the_loss("collsim run --local 3 --backend mpi", rank, "died|killed")

    def test_ranks_that_are_started_by_hand(self):
        for lost, reporter in ((0, 1), (2, 0)):
            ranks = [self.start(shlex.split(f"env RANK={rank} WORLD_SIZE=3 collsim run {JOB}"
                                            " --rendezvous file://meet")) for rank in range(3)]
            self.wait_until(lambda: measured_by(ranks[reporter].pid) >= 3)
            ranks[lost].kill()
            tables = [one.communicate(timeout=300)[0] for one in ranks]
            self.assertEqual([one.returncode for one in ranks],
                             [-signal.SIGKILL if rank == lost else 1 for rank in range(3)])
            self.assertEqual([rank for rank in range(3) if "2KiB" in tables[rank]], [reporter])
            self.check_saved_report("report.json", f"rank {lost} died")

    def test_a_rank_0_that_stalls_and_resumes_leaves_the_report_to_rank_1(self):
        job = JOB.replace("120s", "10s")
        ranks = [self.start(shlex.split(f"env RANK={rank} WORLD_SIZE=3 collsim run {job}"
                                        " --rendezvous file://meet")) for rank in range(3)]
        self.wait_until(lambda: measured_by(ranks[1].pid) >= 3)
        ranks[0].send_signal(signal.SIGSTOP)
        tables = {rank: ranks[rank].communicate(timeout=300)[0] for rank in (1, 2)}
        ranks[0].send_signal(signal.SIGCONT)
        tables[0] = ranks[0].communicate(timeout=300)[0]
        self.assertEqual([rank for rank in range(3) if "2KiB" in tables[rank]], [1])
        self.check_saved_report("report.json", "rank 0 stalled")

    def test_mpirun_may_kill_the_others_before_they_can_report(self):
        self.need_mpi()
        for command in ("run", "validate star:3"):
            for rank in (0, 2):
                with self.subTest(command, rank=rank):
                    status, _ = self.kill_rank(f"{MPIRUN} -np 3 collsim {command}", rank)
                    self.assertNotEqual(status, 0)
                    name = min(self.folder.glob("report*.json")).name
                    self.check_saved_report(name, "died|killed")

    def test_a_job_that_is_killed_whole(self):
        process, _ = self.start_and_measure(f"collsim run --local 2 {JOB}", 2)
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate(timeout=300)
        self.wait_until(lambda: not session_of(process.pid))
        self.check_saved_report("report.partial.json", "killed")

    def test_emulated_ranks(self):
        command = "collsim validate star:2,bandwidth=10Mbps --emulate -a ring:slices=1 -s"
        status, _, err = self.finish(shlex.split(f"{command} 1K"))
        if "emulation cannot make a user namespace" in err:
            self.skipTest(err)
        self.assertEqual(status, 0, err)
        process, _ = self.start_and_measure(f"{command} {sizes(200)} --json report.json", 2)
        os.kill(oldest_first(process.pid)[-1], signal.SIGKILL)
        process.communicate(timeout=300)
        self.assertEqual(process.returncode, 1)
        self.check_saved_report("report.json", "rank 1")

    def test_an_interruption_saves_a_run_beside_the_old_report(self):
        self.write("report.json", "old")
        for command, number, name in (("run --local 2", signal.SIGINT, "report.partial.json"),
                                      ("run --local 2", signal.SIGTERM, "report.partial.2.json"),
                                      ("run --local 2 --partial a.json", signal.SIGHUP, "a.json"),
                                      ("validate star:2", signal.SIGTERM, "report.partial.3.json")):
            process, _ = self.start_and_measure(f"collsim {command} {JOB}", 2)
            self.assertIn(f"is saved in {name}", self.interrupt(process, number))
            report = self.check_saved_report(name, "interrupted")
        self.assertEqual(self.read("report.json"), '"old"')
        later = self.report(f"validate star:2 --report {name}", status=1)
        self.assertEqual([row["measured_us"] for row in later["results"]],
                         [row["time_us"] for row in report["results"]])
        self.assertIn("probes", report)
        self.call(f"collsim-plot {name} -o a.svg")

    def test_measurements_outlast_a_prediction_that_fails(self):
        self.call("collsim validate star:2 -a ring -s 1K -n 1 --json report.json")
        self.assertEqual(list(self.folder.glob("*partial*")), [])
        if "gloo" not in self.call("collsim --version").stdout:
            self.skipTest("Gloo is not built in")
        done = self.call("collsim validate star:2 --backend gloo -a native -s 1K -n 1"
                         " --json report.json", 2)
        self.assertRegex(done.stderr, r"(?s)native at 1KiB: [\d.]+ us.*nothing can be predicted")
        self.assertEqual(len(json.loads(self.read("report.partial.json"))["results"]), 1)

    def test_a_wrong_result_leaves_the_others_to_be_validated(self):
        report = self.report("run --local 2 -a ring -s 1K,2K -n 1")
        report["results"][0]["wrong"] = 3
        self.write("run.json", report)
        later = self.report("validate star:2 --report run.json", status=1)
        self.assertEqual([row["size_bytes"] for row in later["results"]], [2048])
        self.assertIn("3 wrong elements", later["failure"])


if __name__ == "__main__":
    unittest.main()
