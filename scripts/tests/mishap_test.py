"""A full disk, a closed pipe and Ctrl-C lose no finished result, and leave nothing behind."""

import json
import os
import shlex
import signal
import time
import unittest

from jobs import JobTest, session_of, sizes
from support import ENVIRONMENT

LOG = "examples/host.xml examples/allreduce.log --nodes 2"
# Every command that writes: its words, and the flags that name its files.
COMMANDS = {
    "list": ["--json"],
    "topo star:2": ["-o", "--json"],
    "bound star:2": ["--json"],
    "compare star:2 -a ring -s 1K": ["--json", "--trace"],
    "synth star:2": ["--trees", "--json"],
    "export star:2 -a ring": ["-o", "--json"],
    "verify ring.xml": ["--json"],
    "whatif star:3 --fail-each link --bound-only": ["--json"],
    "sweep -f star:2 -a ring -s 1K -o swept": ["--json"],
    f"triage {LOG}": ["--json"],
    "calibrate a100 log.csv -c allreduce": ["-o", "--json"],
    "predict a100 -s 1K": ["--json"],
    "tune a100": ["-o", "--json"],
    "run --local 2 -a ring -s 1K --iterations 2": ["--json"],
    "validate star:2 --report run.json": ["--json"],
}
FIRST_RING = r"ring\S* at 1KiB: [\d.]+ us"
USER_NAMESPACE_REFUSALS = ("unshare: unshare failed", "unshare: write failed /proc/self/uid_map")
ON_A_FULL_DISK = """
mount -t tmpfs -o size=4k none full && printf old >"full/$1" || exit 99
name=$1; shift; "$@"; status=$?
ls -A full >listing; cp "full/$name" left; exit $status"""


class FullDiskAndInterruption(JobTest):
    def write_inputs(self):
        (self.folder / "log.csv").write_text("size,time_us\n1KiB,20\n1MiB,50\n")
        self.call("collsim export star:2 -a ring -o ring.xml")
        self.call("collsim run --local 2 -a ring -s 1K --iterations 2 --probe --json run.json")

    def words(self, command, paths):
        for path in paths.values():
            (self.folder / path).unlink(missing_ok=True)
        return ["collsim", *shlex.split(command), *(w for pair in paths.items() for w in pair)]

    def assert_whole(self, paths):
        for path in paths:
            self.assertRegex(self.read(path), r"(?s)^\{.*\}\n?$|^<.*>\n$|^allreduce,.*\n$")
        self.assertEqual(list(self.folder.glob("**/.collsim-*")), [])

    def on_a_full_disk(self, name, words):
        _, _, refusal = self.finish(["env", "LC_ALL=C", "unshare", "-Ur", "true"])
        if refusal.startswith(USER_NAMESPACE_REFUSALS):
            self.skipTest(f"a small disk needs a user namespace: {refusal}")
        (self.folder / "full").mkdir(exist_ok=True)
        status, out, err = self.finish(["unshare", "-Urm", "sh", "-c", ON_A_FULL_DISK, "-", name,
                                        *words])
        self.assertEqual(status, 1, err)
        self.assertIn("No space left on device", err)
        self.assertEqual(self.read("left"), "old")
        return out

    def test_a_full_disk_keeps_the_old_file_and_loses_no_other_output(self):
        self.write_inputs()
        for command, flags in COMMANDS.items():
            for on_full_disk in flags:
                with self.subTest(command, flag=on_full_disk):
                    others = {flag: "other.json" for flag in flags if flag != on_full_disk}
                    words = self.words(command, others | {on_full_disk: "full/file.json"})
                    self.assertTrue(self.on_a_full_disk("file.json", words), "no table")
                    self.assertEqual(self.read("listing"), "file.json\n")
                    self.assert_whole(others.values())

    def test_a_sweep_stops_on_a_full_disk(self):
        self.on_a_full_disk("report.json", shlex.split("collsim sweep -f star:2 -s 1K -o full"))
        self.assertEqual(self.read("listing"), "points\nreport.json\n")

    def test_files_are_written_though_standard_output_is_closed_or_full(self):
        self.write_inputs()
        reader, closed = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, closed)
        full = self.enterContext(open("/dev/full", "w"))
        for command, flags in COMMANDS.items():
            paths = {flag: f"file{number}.json" for number, flag in enumerate(flags)}
            for output, cause in ((closed, "Broken pipe"), (full, "No space left")):
                with self.subTest(command, cause=cause):
                    status, _, err = self.finish(self.words(command, paths), stdout=output)
                    self.assertEqual(status, 1, err)
                    self.assertIn(f"cannot write to standard output: {cause}", err)
                    self.assert_whole(paths.values())
        self.assertIn("12.5 GB/s", self.finish(["collsim", "bound", "star:2,bandwidth=12.5GB/s"],
                                               stdout=full)[2])
        self.assertEqual(self.finish(self.words("synth star:2", {"--json": "a.json"}),
                                     stderr=closed)[0], 0)
        status, _, err = self.finish(["collsim-plot", "a.json", "--list"], stdout=closed)
        self.assertEqual((status, err),
                         (1, "collsim-plot: cannot write to standard output: Broken pipe\n"))

    def test_a_plot_on_a_full_disk(self):
        self.call("collsim bound star:2 --json bound.json")
        self.on_a_full_disk("a.svg", ["collsim-plot", "bound.json", "-o", "full/a.svg"])
        self.assertEqual(self.read("listing"), "a.svg\n")

    def start_until(self, command, progress):
        """Progress is shown only to a terminal. Returns the process, and the terminal's reader."""
        reader, terminal = os.openpty()
        self.addCleanup(os.close, reader)
        process = self.start(shlex.split(command), stderr=terminal)
        os.close(terminal)
        shown = b""
        while progress.encode() not in shown:
            shown += os.read(reader, 4096)
        return process, reader

    def assert_prints_what_was_finished(self, command, progress, first):
        temporary = self.folder / "temporary"
        temporary.mkdir(exist_ok=True)
        for number in (signal.SIGINT, signal.SIGTERM):
            with self.subTest(command[:40], signal=number.name):
                self.write("report.json", "old")
                process, reader = self.start_until(
                    f"env TMPDIR={temporary} collsim {command} --json report.json", progress)
                (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
                shown = ""
                try:
                    while block := os.read(reader, 4096):
                        shown += block.decode()
                except OSError:  # the last process has let go of the terminal
                    pass
                process.communicate(timeout=300)
                self.assertEqual(process.returncode, -number)
                self.assertRegex(shown, "(?s)these results were finished:.*" + first)
                self.wait_until(lambda: not session_of(process.pid))
                self.assertEqual(self.read("report.json"), '"old"')
                self.assertEqual(os.listdir(temporary), [])

    def test_an_interruption_prints_what_was_finished_and_keeps_the_old_report(self):
        for command, progress, first in (
                (f"compare star:8 -a ring -j 1 -s {sizes(3000)}", "] 2/",
                 r"ring at \d+KiB: [\d.]+ us"),
                ("whatif torus:3x4x5 --fail-each link,gpu -j 1", "] 2/", r"after .*: [\d.]+ GB/s"),
                (f"run --local 2 -a ring -s {sizes(3000)}", "] 2/", FIRST_RING),
                (f"validate star:2 -a ring -s {sizes(3000)}", "] 40/", FIRST_RING)):
            self.assert_prints_what_was_finished(command, progress, first)

    def test_an_interrupted_emulation(self):
        command = "validate star:2,bandwidth=10Mbps --emulate -a ring:slices=1 -s"
        status, _, err = self.finish(shlex.split(f"collsim {command} 1K"))
        if "emulation cannot make a user namespace" in err:
            self.skipTest(err)
        self.assertEqual(status, 0, err)
        self.assert_prints_what_was_finished(f"{command} {sizes(200)}", "] 2/", FIRST_RING)

    def test_an_interrupted_mpirun_clears_its_files_away(self):
        if "mpi" not in self.call("collsim --version").stdout:
            self.skipTest("MPI is not built in")
        temporary = self.folder / "temporary"
        temporary.mkdir()
        for number in (signal.SIGINT, signal.SIGTERM):
            process = self.start(shlex.split(f"env TMPDIR={temporary} collsim run --local 2"
                                             " --backend mpi -a ring -s 1M --iterations 1000000"))
            self.wait_until(lambda: len(session_of(process.pid)) >= 4 and os.listdir(temporary))
            self.interrupt(process, number)
            self.assertEqual([path for path in temporary.rglob("*") if path.is_file()], [])

    def test_an_interrupted_mpirun_prints_what_was_finished(self):
        if "mpi" not in self.call("collsim --version").stdout:
            self.skipTest("MPI is not built in")
        # Its ranks have no terminal to show progress on, so each try is given longer.
        for seconds in (2, 4, 8, 16, 32, 64):
            process = self.start(shlex.split(
                f"collsim run --local 2 --backend mpi -a ring -s {sizes(3000)}"))
            self.wait_until(lambda: len(session_of(process.pid)) >= 4)
            time.sleep(seconds)
            if "finished" in (err := self.interrupt(process, signal.SIGINT)):
                break
        self.assertRegex(err, "(?s)these results were finished:.*" + FIRST_RING)

    def test_an_interrupted_sweep_keeps_its_points(self):
        command = f"collsim sweep -f star:2 -a ring:slices=1 -s {sizes(399)} -j 1 -o out"

        def saved():
            return sum(path.read_text().count("}}\n") for path in self.folder.glob("out/points/*"))

        for number in (signal.SIGINT, signal.SIGTERM):
            before = saved()
            process = self.start(shlex.split(command))
            self.wait_until(lambda: saved() > before)
            self.interrupt(process, number)
            self.assertFalse((self.folder / "out" / "report.json").exists())
        left = 399 - saved()
        self.assertIn(f"worked out {left} points", self.call(command).stderr)
        self.assertEqual(len(json.loads(self.read("out/report.json"))["results"]), 399)

    def test_an_interrupted_rank_removes_its_rendezvous_file(self):
        process = self.start(shlex.split(
            "env RANK=0 WORLD_SIZE=2 collsim run -s 1K --timeout 300s --rendezvous file://meet"))
        self.wait_until((self.folder / "meet").exists)
        self.interrupt(process, signal.SIGINT)
        self.assertEqual(os.listdir(self.folder), ["examples"])

    def test_an_interrupted_plot_ends_graphviz(self):
        self.call("collsim topo star:2 -o fabric.json")
        (self.folder / "dot").write_text("#!/bin/sh\nread -r _; : >started; exec sleep 300\n")
        (self.folder / "dot").chmod(0o755)
        path = f"PATH={self.folder}:{ENVIRONMENT['PATH']}"
        for number in (signal.SIGINT, signal.SIGTERM):
            process = self.start(["env", path, "collsim-plot", "fabric.json", "-o", "a.png"])
            self.wait_until((self.folder / "started").exists)
            self.assertEqual(self.interrupt(process, number), "")
            (self.folder / "started").unlink()
            self.assertFalse((self.folder / "a.png").exists())


if __name__ == "__main__":
    unittest.main()
