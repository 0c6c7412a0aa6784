"""Runs the real CUDA and NCCL code on the stand-ins of validation/tests/stand_ins. They are not a
GPU: they check the program's order of work, its arithmetic and how it fails, and no times."""

import itertools
import json
import platform
import re
import unittest

from support import BINARIES, SOURCE, ProgramTest

RUNNER = BINARIES / "cli/runner/collsim-run-stand-in"
REDUCING = ["allreduce", "reducescatter", "reduce"]
MOVING = ["allgather", "broadcast", "alltoall", "alltoallv --matrix experts", "sendrecv", "gather",
          "scatter"]
TYPES = ["float32", "float64", "float16", "bfloat16", "int32", "int64"]
OPERATIONS = ["sum", "product", "min", "max"]
# More slices than a connection has slots, so that staging blocks are used again.
SLICED = "--sizes 100003 -a ring:slices=11 -a direct:slices=11"


class StandInTest(ProgramTest):
    def run_ranks(self, arguments, status=0, **variables):
        return self.call(f"{RUNNER} --device cuda --warmup 0 {arguments}", status,
                         LD_LIBRARY_PATH=str(BINARIES / "validation/tests/stand_ins"), **variables)

    def exact_report(self, arguments, **variables):
        report = json.loads(self.run_ranks(f"{arguments} -n 2 --json -", **variables).stdout)
        self.assertIn("a stand-in", report["device_name"])
        self.assertEqual({result["wrong"] for result in report["results"]}, {0}, arguments)
        return report

    def backends(self):
        return ["tcp", "nccl"] + ["gloo"] * ("gloo" in self.call(f"{RUNNER} --version").stdout)


class Results(StandInTest):
    def test_every_collective_type_and_operation_is_exact(self):
        cases = [*itertools.product(REDUCING, TYPES, OPERATIONS),
                 *itertools.product(MOVING, TYPES, ["sum"])]
        for backend, (collective, type_, op) in itertools.product(["tcp", "nccl"], cases):
            self.exact_report(f"--local 3 --backend {backend} -c {collective} --root 1"
                              f" --type {type_} --op {op} -s 0,8,20011 -a direct -a native")

    def test_every_algorithm_is_exact(self):
        for backend, collective in itertools.product(self.backends(), REDUCING + MOVING):
            self.exact_report(f"--local 4 --backend {backend} -c {collective} -s 12,40004")

    def test_many_slices_and_buffers_larger_than_a_grid_are_exact(self):
        for backend in self.backends():
            self.exact_report(f"--local 3 --backend {backend} {SLICED}")
        self.exact_report("--local 2 --backend nccl -s 17000004 -a recursive-doubling:slices=1")

    def test_ranks_may_share_a_gpu_or_stay_outside_the_group(self):
        report = self.exact_report("--local 4 --ranks 3,0,1 --backend nccl -s 1001 -a ring"
                                   " -a native", STAND_IN_GPUS="2")
        self.assertIn("which ranks share", report["device_name"])

    def test_the_probes_run_and_leave_the_host_alone(self):
        report = self.exact_report("--local 2 --backend nccl -s 1K -a ring --probe")
        self.assertTrue(report["probes"]["pairs"])
        self.assertEqual(report["probes"]["host"], [])

    def test_times_are_those_of_the_work_and_not_of_queueing_it(self):
        # With this fault, no task takes under 2 ms. The probe's tasks are of 4 MiB.
        report = self.exact_report("--local 1 --backend nccl -s 1K -a native --probe",
                                   STAND_IN_FAULT="slow")
        self.assertGreaterEqual(report["results"][0]["min_us"], 2000)
        for rate in ["reduce_GBps", "copy_GBps"]:
            self.assertLessEqual(report["probes"][rate], 4 * 2**20 / 2e-3 / 1e9)

    def test_both_of_nccls_ways_to_number_a_version_are_read(self):
        for code, name in [("2804", "NCCL 2.8.4"), ("22803", "NCCL 2.28.3")]:
            report = self.exact_report("--local 1 --backend nccl -s 4 -a native",
                                       STAND_IN_NCCL_VERSION=code)
            self.assertEqual(report["library"], name)


class Faults(StandInTest):
    def failure(self, fault, arguments):
        """Returns the one message of a job in which GPU 1 has the fault. A rank that is stuck, and
        so is ended by its monitor, would print another."""
        done = self.run_ranks(f"--local 3 --timeout 8s {arguments}", 1, STAND_IN_FAULT=fault,
                              STAND_IN_FAULTY_GPU="1")
        (message,) = done.stderr.splitlines()
        self.assertNotIn("the job failed", message)
        return message

    def test_a_missing_synchronisation_gives_wrong_results(self):
        for fault, backend in [("no-waits", "tcp"), ("no-waits", "nccl"),
                               ("one-stream-waits", "tcp"), ("nccl-own-stream", "nccl")]:
            done = self.run_ranks(f"--local 3 --backend {backend} {SLICED} -n 2", 1,
                                  STAND_IN_FAULT=fault)
            self.assertIn("wrong element", done.stderr, fault)

    def test_a_network_error_is_named_and_not_taken_for_a_stall(self):
        self.assertRegex(self.failure("network", "--backend nccl -s 1K -a ring"),
                         "rank 1 failed in ring at 1KiB.*: NCCL failed: remote error;"
                         " NET/stand-in: the link went down")

    def test_a_network_error_is_named_while_ranks_are_blocked_in_a_launch(self):
        done = self.run_ranks("--local 2 --timeout 8s --backend nccl -s 1M -a ring:slices=1024", 1,
                              STAND_IN_FAULT="network", STAND_IN_FAULTY_GPU="1")
        self.assertIn("NCCL failed: remote error", done.stderr)

    def test_ranks_give_up_waiting_for_work_that_never_ends(self):
        alone = self.run_ranks("--local 1 --timeout 8s -s 1K -a ring", 1, STAND_IN_FAULT="hang")
        self.assertRegex(alone.stderr, r"\Acollsim: the job stalled .*rank 0 \(in ring.*\n\Z")
        self.assertIn("stalled", self.failure("nccl-hang", "--backend nccl -s 1K -a native"))

    def test_an_error_of_one_gpu_is_the_reason_that_all_ranks_give(self):
        for backend in ["tcp", "nccl"]:
            self.assertRegex(self.failure("illegal-address", f"--backend {backend} -s 1K -a ring"),
                             "rank 1 failed in ring at 1KiB: CUDA cannot .*: illegal address")
            self.assertRegex(self.failure("full", f"--backend {backend} -s 1K,4MiB -a ring"),
                             "rank 1 failed .*CUDA cannot allocate 4194304 bytes: out of memory")

    def test_no_gpu_is_a_clear_error(self):
        self.assertIn("no usable GPU was found",
                      self.run_ranks("--local 2 -s 4", 2, STAND_IN_GPUS="0").stderr)


@unittest.skipUnless((BINARIES / "cli/runner/collsim-run-gpu").exists(), "CUDA is not built in")
class Pack(ProgramTest):
    def newest_needed(self, library):
        versions = [
            tuple(map(int, version.split(".")))
            for file in [self.folder / "pack/collsim-run", *self.folder.glob("pack/lib/*")]
            for version in re.findall(rf"Name: {library}_([\d.]+) +Flags",
                                      self.call(f"readelf --version-info {file}").stdout)]
        return max(versions)

    def test_the_pack_runs_on_ubuntu_22_04_and_says_what_it_needs(self):
        command = f"{SOURCE}/scripts/gpu-check --pack pack"
        said = self.call(command, BUILD_DIR=str(BINARIES)).stdout
        glibc, glibcxx = self.newest_needed("GLIBC"), self.newest_needed("GLIBCXX")
        self.assertIn(f"glibc {'.'.join(map(str, glibc))} or later", said)
        self.assertIn(f"GLIBCXX_{'.'.join(map(str, glibcxx))}.", said)
        self.assertFalse(list(self.folder.glob("pack/lib/libstdc++*")))
        if platform.libc_ver()[1] == "2.36":  # Debian 12; later systems' programs need more
            self.assertLessEqual(glibc, (2, 35))
            self.assertLessEqual(glibcxx, (3, 4, 30))
        self.assertIn("cuda", self.call("pack/collsim-run --version",
                                        LD_LIBRARY_PATH="pack/lib").stdout)
        self.assertIn("name a new folder", self.call(command, 2, BUILD_DIR=str(BINARIES)).stderr)


if __name__ == "__main__":
    unittest.main()
