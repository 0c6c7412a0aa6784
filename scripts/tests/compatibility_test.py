"""Files that earlier versions wrote still open, and their fields are still written.

Each folder of compatibility/ is named for a version, and holds what that version's `commands` made
of log.csv and any workload.json; study.json is the `inputs` of its sweep.
Add a folder for a release, and change none.
0.2.0-runs has more reports of that version's `run`, whose `inputs` tell how they were made.
"""

import contextlib
import io
import json
import re
import shutil
import sys
import unittest
from xml.etree import ElementTree

from support import SOURCE, ProgramTest, validate_report, validator

sys.path.insert(0, str(SOURCE / "scripts"))
from collsim_plot import program  # noqa: E402

STORED = SOURCE / "scripts" / "tests" / "compatibility"
# Parameters that the model of NCCL no longer has. Profiles with them are still read.
RETIRED_COSTS = re.compile(r"\.nccl\.(drain|fill|classes\.\w+\.(tree_share|overlap))$")
NOT_REPORTS = ("profile.json", "study.json", "workload.json", "plan.json", "mscclpp.json")
INPUTS = ("log.csv", "study.json", "workload.json")


def fields_of(value, path=""):
    """Returns the path and the type of every value in a JSON document."""
    if isinstance(value, dict):
        return {field for key, item in value.items() for field in fields_of(item, f"{path}.{key}")}
    if isinstance(value, list):
        return {field for item in value for field in fields_of(item, path + "[]")}
    return {(path, "number" if type(value) in (int, float) else type(value).__name__)}


def xml_attributes(path):
    return {(element.tag, name) for element in ElementTree.parse(path).iter()
            for name in element.attrib}


def plot(*words):
    """Runs collsim-plot in this process, as matplotlib loads slowly. Returns status and stderr."""
    with contextlib.redirect_stderr(io.StringIO()) as errors:
        return program.run([str(word) for word in words]), errors.getvalue()


class Version010(ProgramTest):
    stored = STORED / "0.1.0"

    def setUp(self):
        super().setUp()
        shutil.copytree(self.stored, self.folder, dirs_exist_ok=True, copy_function=shutil.copyfile)

    def old(self, name):
        return json.loads((self.stored / name).read_text())

    def test_a_fabric_is_the_same_graph(self):
        validator("fabric").validate(self.old("fabric.json"))
        read = self.report("topo fabric.json")
        for key in ("nodes", "links"):
            self.assertEqual(read[key], self.old("fabric.json")[key])
        self.assertEqual(self.report("bound fabric.json")["bound"]["algbw_GBps"], 50)

    def check_fit(self, errors):
        # The profile was fitted to a closed form that the simulation has replaced.
        self.assertEqual([error < 0.06 for error in errors], [True] * 3)

    def test_a_profile_still_fits_its_log(self):
        validator("profile").validate(self.old("profile.json"))
        rows = self.report("triage h100:gpus=2 log.csv --profile profile.json")["results"]
        self.check_fit([abs(row["error"]) for row in rows])
        stated = self.old("profile.json")["nccl"]
        read = self.report("predict h100:gpus=2 -s 1K --profile profile.json")["inputs"]["profile"]
        for key in ("launch", "channel_rate", "copy_rate", "crowding"):
            self.assertEqual(read["nccl"][key], stated[key])

    def test_a_study_gives_the_same_times_in_its_old_folder(self):
        validator("study").validate(self.old("study.json"))
        new = self.report("sweep study.json --out sweep")["results"]
        old = self.old("sweep/report.json")["results"]
        self.assertEqual(len(new), len(old))
        for after, before in zip(new, old):
            self.assertAlmostEqual(after["time_us"], before["time_us"], 6)

    def test_a_run_is_still_predicted_and_fitted(self):
        (new,) = self.report("validate star:2 --report run.json")["results"]
        (old,) = self.old("validate.json")["results"]
        self.assertEqual(new["measured_us"], old["measured_us"])
        self.assertAlmostEqual(new["predicted_us"] / old["predicted_us"], 1, 2)
        self.assertEqual(self.report("calibrate star:2 run.json -o new.json")["fits"][0]["rows"], 1)

    def test_msccl_xml_still_verifies_and_runs(self):
        self.call("collsim verify msccl.xml")
        self.assertEqual(self.report("run --local 2 -c allgather -a msccl.xml -s 1K -n 1")
                         ["results"][0]["wrong"], 0)

    def test_stored_reports_are_valid_and_can_be_plotted(self):
        names = [path.name for path in self.stored.glob("*.json") if path.name not in NOT_REPORTS]
        for name in [*names, "sweep"]:
            with self.subTest(name):
                validate_report(self.old("sweep/report.json" if name == "sweep" else name))
                self.assertEqual(plot(self.folder / name, "-o", self.folder / "a.svg")[0], 0)
        self.assertEqual(plot(self.folder / "trees.json", "--view", "tree",
                              "-o", self.folder / "tree.svg")[0], 0)

    def test_the_same_commands_still_write_every_field(self):
        files = [path.relative_to(self.stored) for path in self.stored.rglob("*.*")
                 if path.name not in INPUTS]
        for file in files:
            (self.folder / file).unlink()
        for command in self.read("commands").splitlines():
            self.call(command)
        for file in files:
            with self.subTest(str(file)):
                if file.suffix == ".json":
                    lost = fields_of(self.old(file)) - fields_of(json.loads(self.read(file)))
                    lost = {field for field in lost if not RETIRED_COSTS.search(field[0])}
                elif file.suffix == ".xml":
                    lost = xml_attributes(self.stored / file) - xml_attributes(self.folder / file)
                else:
                    old, new = ((folder / file).read_text().splitlines()[0].split(",")
                                for folder in (self.stored, self.folder))
                    lost = old[len(new):] if file.suffix == ".conf" else set(old) - set(new)
                self.assertFalse(lost)

    def test_a_newer_format_is_refused_by_name(self):
        refusal = '"format" is 2, but this version of collsim reads format 1'
        for name in ("fabric.json", "profile.json", "study.json", "run.json", "trees.json",
                     "sweep/report.json"):
            self.write(name, {"new_key": []} | self.old(name) | {"format": 2})
        self.write("other.json", {"format": 2})
        newer = self.read("sweep/report.json")
        for name, command in (("fabric.json", "bound fabric.json"),
                              ("fabric.json", "run --local 2 --fabric fabric.json"),
                              ("fabric.json", "sweep -f fabric.json --out out"),
                              ("profile.json", "compare star:2 --profile profile.json"),
                              ("profile.json", "predict h100 --profile profile.json"),
                              ("study.json", "sweep study.json --out out"),
                              ("run.json", "validate star:2 --report run.json"),
                              ("run.json", "triage star:2 run.json"),
                              ("run.json", "calibrate star:2 run.json -o new.json"),
                              ("sweep/report.json", "sweep -f star:2 -s 1K --out sweep")):
            self.assertIn(f"{name}: {refusal}", self.call(f"collsim {command}", 2).stderr)
        self.assertEqual(self.read("sweep/report.json"), newer)
        for name in ("fabric.json", "run.json", "trees.json", "sweep", "other.json"):
            status, errors = plot(self.folder / name, "--list")
            self.assertEqual(status, 2)
            self.assertIn(refusal, errors)


class Version020(Version010):
    stored = STORED / "0.2.0"

    def test_msccl_xml_of_a_broadcast_still_verifies(self):
        self.call("collsim verify rooted.xml")
        (result,) = self.report("compare star:3 -c broadcast -a rooted.xml -s 1MiB")["results"]
        self.assertGreater(result["fraction_of_bound"], 0.5)

    def test_runs_of_schedules_that_follow_the_fabric_are_still_predicted(self):
        runs = STORED / "0.2.0-runs"
        for fabric, name in ((runs / "planes.csv", "planes.json"), ("dgx1", "dgx1.json")):
            report = self.report(f"validate {fabric} --report {runs / name}")
            self.assertEqual(report["skipped"], [])
            self.assertIn("forest", [row["algorithm"] for row in report["results"]])


class Version030(Version010):
    stored = STORED / "0.3.0"

    def check_fit(self, errors):
        (fit,) = self.old("calibrate.json")["fits"]
        self.assertAlmostEqual(sum(errors) / 3, fit["mean_absolute_error"], 2)

    def test_plans_of_both_kinds_still_verify_and_run(self):
        for name in ("plan.json", "mscclpp.json"):
            self.assertTrue(self.report(f"verify {name}")["verified"])
            self.assertEqual(self.report(f"run --local 2 -a {name} -s 1K -n 1")
                             ["results"][0]["wrong"], 0)

    def test_a_workload_still_has_the_same_traffic(self):
        validator("workload").validate(self.old("workload.json"))
        new, old = (report["traffic"] for report in (self.report("step h100:gpus=2 workload.json"),
                                                     self.old("step.json")))
        self.assertEqual([(row["calls"], row["bytes"]) for row in new],
                         [(row["calls"], row["bytes"]) for row in old])


if __name__ == "__main__":
    unittest.main()
