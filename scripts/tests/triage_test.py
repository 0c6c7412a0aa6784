"""`triage` on the made-up runs in diagnoses/, whose causes are known, and its operands."""

import re
import sys
import unittest

from support import SOURCE, ProgramTest

CASES = SOURCE / "scripts" / "tests" / "diagnoses"
CORPUS = SOURCE.parent / "shared" / "corpus"


class TriageTest(ProgramTest):
    def setUp(self):
        super().setUp()
        for case in CASES.iterdir():
            (self.folder / case.name).symlink_to(case)

    def expect(self, arguments, verdict, *phrases):
        """Checks the verdict and its first sentence, and returns the kinds of fault named."""
        report = self.report(f"triage {arguments}")
        self.assertEqual(report["verdict"], verdict)
        diagnosis = report["diagnosis"][0]
        self.assertTrue(diagnosis["sentences"][0].startswith(verdict + ":"), diagnosis)
        for phrase in phrases:
            self.assertIn(phrase, diagnosis["sentences"][0])
        return [fault["kind"] for fault in diagnosis["faults"]]

    def test_the_transport_is_said_when_assumed_and_shapes_the_advice(self):
        (self.folder / "log.csv").write_text(
            "collective,size_bytes,time_us\n" + "".join(
                f"allgather,{size << 20},{size * 5.3}\n" for size in (256, 512, 1024)))
        assumed = self.call("collsim triage h100:2 log.csv")
        self.assertIn("it is taken as ib", assumed.stderr)
        self.assertIn("ibstat", assumed.stdout)
        stated = self.call("collsim triage h100:2 log.csv --transport efa")
        self.assertIn("NIC", stated.stdout)
        self.assertNotRegex(stated.stderr + stated.stdout, "taken as ib|ibstat|ib_write_bw")

    def test_wrong_values(self):
        self.expect("h100 wrong-values/run.log", "Failed", "wrong values", "line 19")

    def test_socket_fallback(self):
        for fabric in ("dump.xml", "matrix.txt"):
            for log in ("run.log", "ring.log"):
                faults = self.expect(f"socket-fallback/{fabric} socket-fallback/{log} --nodes 2",
                                     "Slow", "no RDMA device", "sockets", "line 21")
                self.assertEqual(faults, ["sockets"])

    def test_split_groups(self):
        self.expect("h100:2 split-groups/run.log", "Healthy", "8 groups of 2", "48.5 GB/s")

    def test_gpu_direct_off(self):
        for arguments in ("gdr-off/dump.xml gdr-off/a100.log --nodes 2",
                          "gdr-off/matrix.txt gdr-off/v100.log --nodes 4 --nics 1"):
            faults = self.expect(arguments, "Slow", "GPUDirect RDMA is off", "Disabled for HCA")
            self.assertEqual(faults, ["gpu_direct_off"])

    def test_the_log_names_the_gpu(self):
        self.expect("gpu-model-in-log/nv8.txt gpu-model-in-log/h800.log", "Healthy")
        self.expect("gpu-model-in-log/nv18.txt gpu-model-in-log/b200-half-speed.log", "Slow")

    def test_no_mpi(self):
        self.expect("no-mpi/matrix.txt no-mpi/run.log --nodes 2", "Failed", "hosts ran apart",
                    "network was not measured", "with MPI")
        refusal = self.call("collsim calibrate no-mpi/matrix.txt no-mpi/run.log --nodes 2 -o p", 2)
        self.assertIn("without MPI", refusal.stderr)

    def test_acs(self):
        faults = self.expect("acs-on/matrix.txt acs-on/before.log --nodes 2", "Slow")
        self.assertIn("acs", faults[:2])
        self.expect("acs-on/matrix.txt acs-on/after.log --nodes 2", "Healthy")

    def test_one_gpu_a_host(self):
        for ranks in ("--ranks 0,8", ""):
            self.expect(f"one-gpu-a-host/matrix.txt one-gpu-a-host/run.log --nodes 2 {ranks}",
                        "Healthy", "the one NIC beside the GPU")

    def test_nvl72(self):
        for fabric in ("b200:gpus=72", "nvl72/matrix.txt --nodes 18", ""):
            self.expect(f"{fabric} nvl72/run.log", "Healthy",
                        "one NVLink domain spans the 18 hosts")

    def test_rank_tags(self):
        tagged, untagged = (self.report(f"triage h100:2,gpus=1 bracket-rank-tags/{log}")["results"]
                            for log in ("run.log", "untagged.log"))
        self.assertEqual(len(tagged), 3)
        self.assertEqual(tagged, untagged)

    def test_markdown_matrix(self):
        lines = self.read("markdown-matrix/matrix.txt").replace("|", " ").splitlines()
        (self.folder / "plain.txt").write_text("\n".join(lines[:1] + lines[2:]))
        self.assertEqual(self.report("bound markdown-matrix/matrix.txt")["bound"],
                         self.report("bound plain.txt")["bound"])

    def test_check_makes_slow_and_failed_exit_1_after_the_report(self):
        for arguments, status in (("h100:2 split-groups/run.log", 0), ("wrong-values/run.log", 1),
                                  ("gdr-off/dump.xml", 1), ("socket-fallback/run.log", 1)):
            self.assertIn("verdict", self.report(f"triage {arguments} --check", status))

    def test_one_file_may_hold_both_the_topology_and_the_log(self):
        (self.folder / "both.txt").write_text(
            self.read("one-gpu-a-host/matrix.txt") + self.read("bracket-rank-tags/run.log"))
        self.expect("both.txt --nodes 2", "Healthy", "each host's net link: 50 GB/s")

    def test_a_file_that_is_neither_says_so(self):
        (self.folder / "notes.txt").write_text("some words\n")
        self.assertRegex(self.call("collsim triage notes.txt", 2).stderr,
                         "no format that collsim reads.*As a log, it has no measurement")
        self.assertIn("give a FABRIC, a LOG or both", self.call("collsim triage", 2).stderr)


@unittest.skipUnless(CORPUS.is_dir(), "the corpus of real files is not beside this checkout")
class RealRunsTest(ProgramTest):
    def setUp(self):
        super().setUp()
        for part in CORPUS.iterdir():
            (self.folder / part.name).symlink_to(part)

    def check_figures(self, diagnosis):
        lead = re.match(r"(\w+).*?([\d.]+) GB/s busbw at \w+, against ([\d.]+) expected",
                        diagnosis["sentences"][0])
        if not lead:
            return
        measured, expected = float(lead[2]), float(lead[3])
        if lead[1] in ("Slow", "Unclear"):
            self.assertLess(measured * 1.14, expected, diagnosis)
        if lead[1] == "Faster":
            self.assertGreater(measured, expected * 1.29, diagnosis)
        for figure in re.findall(r"which gives ([\d.]+) GB/s", " ".join(diagnosis["sentences"])):
            self.assertLess(max(float(figure) / measured, measured / float(figure)), 1.18)

    def test_few_are_slow_and_each_sentence_fits_its_figures(self):
        sys.path.append(str(SOURCE / "scripts"))
        from collsim_bench.clusters import clusters
        verdicts = []
        for cluster in clusters():
            for run in cluster.runs if cluster.role != "left out" else []:
                options = " ".join([*cluster.options, *run.options()])
                for one in self.report(f"triage {run.fabric} {run.log} {options}")["diagnosis"]:
                    self.check_figures(one)
                    verdicts.append(one["verdict"])
        self.assertGreater(len(verdicts), 200)
        self.assertLessEqual(verdicts.count("Slow") + verdicts.count("Failed"), len(verdicts) / 10)

    def test_vendors_own_designs_are_no_faults(self):
        for name in ("nccl-topo/rccl-16p1h.xml", "nccl-topo/rccl-8p_940.xml",
                     "nccl-topo/oci-h100.xml", "smi-topo/a10-4gpu-pcie.txt"):
            self.assertEqual(self.report(f"triage {name}")["verdict"], "Healthy", name)

    def test_an_old_nccl_that_keeps_to_rings_is_named(self):
        report = self.report("triage nccl-topo/aws-p4d.xml --nodes 2 "
                             "nccl-tests/aws/p4d_all_reduce_n2_mpirun_old.log")
        self.assertIn("ring_only", [one["kind"] for one in report["diagnosis"][0]["faults"][:2]])


if __name__ == "__main__":
    unittest.main()
