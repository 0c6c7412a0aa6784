"""The schemas agree with the program. The other tests also validate their reports."""

import json
import unittest

from support import SOURCE, ProgramTest, validator

GPUS = [{"id": "a", "kind": "gpu"}, {"id": "b", "kind": "gpu"}]
LINK = {"from": "a", "to": "b", "bandwidth": "200Gbps"}
READERS = {"fabric": "bound file.json",
           "profile": "compare star:2 -a ring -s 1 --profile file.json",
           "study": "sweep file.json -a ring -s 1 --out out"}


class Schemas(ProgramTest):
    def test_each_schema_is_valid_json_schema(self):
        for kind in ("fabric", "profile", "study", "report"):
            checker = validator(kind)
            checker.check_schema(checker.schema)

    def test_the_examples_and_saved_fabrics_are_valid(self):
        examples = SOURCE / "examples"
        for kind, pattern in (("fabric", "fabric.json"), ("profile", "profile.json"),
                              ("study", "studies/*.json")):
            paths = list(examples.glob(pattern))
            self.assertTrue(paths)
            for path in paths:
                validator(kind).validate(json.loads(path.read_text()))
        for preset in self.report("list")["presets"]:
            validator("fabric").validate(self.report(f"topo {preset['name']}"))
        validator("fabric").validate(self.report(f"topo {SOURCE}/topologies/tests/host.xml"))

    def test_the_reports_of_other_commands_are_valid(self):
        for command in ("bound a100:2", "bound star:1", "synth dgx1 --trees trees.json",
                        "export dgx1 -a ring -o ring.xml", "verify ring.xml", "predict h100 -s 1M",
                        "run --local 2 -a ring -s 1K,1M", "tune h100 -o tuner.conf"):
            self.assertEqual(self.report(command)["command"], command.split()[0])
        validator("report").validate(json.loads(self.read("trees.json")))

    def test_the_reports_on_measurements_and_a_fitted_profile_are_valid(self):
        (self.folder / "log.csv").write_text(
            "collective,size_bytes,time_us\nallreduce,1024,20\nallreduce,1073741824,4200\n")
        self.assertEqual(len(self.report("triage h100 log.csv")["results"]), 2)
        self.report("calibrate h100 log.csv -o fitted.json")
        validator("profile").validate(json.loads(self.read("fitted.json")))

    def test_a_report_that_lacks_a_fixed_field_is_not_valid(self):
        for command, field in (("compare star:2 -s 1K", "time_us"),
                               ("whatif ring:3 --bound-only", "bound_algbw_GBps"),
                               ("sweep -f star:2 -s 1K --out out", "fabric")):
            report = self.report(command)
            del report["results"][0][field]
            self.assertFalse(validator("report").is_valid(report))

    def test_the_schemas_accept_and_refuse_what_the_program_does(self):
        for kind, valid, document in (
                ("fabric", True, {"nodes": GPUS, "links": [LINK | {"latency": "1.5 us"}]}),
                ("fabric", False, {"nodes": GPUS, "links": [LINK | {"bandwidth": "25"}]}),
                ("fabric", False, {"nodes": GPUS, "links": [LINK | {"duplex": "no"}]}),
                ("fabric", False, {"nodes": GPUS, "links": [LINK | {"latancy": "1us"}]}),
                ("fabric", False, {"nodes": GPUS}),
                ("profile", True, {"launch": "5us", "copy_rate": None}),
                ("profile", False, {"launch": 5}),
                ("profile", False, {"default": {"efficiency": 2}}),
                ("study", True, {"fabrics": "star:{n}", "vary": {"n": 2}, "edits": [[], "none"]}),
                ("study", False, {"fabrics": []}),
                ("study", False, {"fabrics": ["star"], "format": 2}),
                ("study", False, {"fabrics": ["star"], "size": "1K"})):
            self.write("file.json", document)
            self.assertEqual(validator(kind).is_valid(document), valid, document)
            self.call(f"collsim {READERS[kind]}", 0 if valid else 2)


if __name__ == "__main__":
    unittest.main()
