"""Runs the real programs in a folder of their own, and holds each report against its schema."""

import json
import os
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

import jsonschema

SOURCE = Path(__file__).resolve().parents[2]
BINARIES = Path(os.environ.get("COLLSIM_BINARY_DIR", SOURCE / "build"))
# The tests may themselves run under a launcher.
ENVIRONMENT = {name: value for name, value in os.environ.items()
               if not name.startswith(("SLURM_", "OMPI_COMM_", "PMI_"))}
ENVIRONMENT["PATH"] = f"{BINARIES}:{os.environ['PATH']}"


def validator(kind):
    schema = json.loads((SOURCE / "schemas" / f"{kind}.schema.json").read_text())
    return jsonschema.Draft202012Validator(schema)


def validate_report(report):
    validator("report").validate(report)
    if "resolved_fabric" in report:
        validator("fabric").validate(report["resolved_fabric"])
    if isinstance(report["inputs"].get("profile"), dict):
        validator("profile").validate(report["inputs"]["profile"])
    if report["command"] == "sweep":
        validator("study").validate(report["inputs"])
    return report


class ProgramTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "examples").symlink_to(SOURCE / "examples")

    def call(self, command, status=0, **variables):
        done = subprocess.run(shlex.split(command), cwd=self.folder, env=ENVIRONMENT | variables,
                              capture_output=True, text=True, timeout=300)
        self.assertEqual(done.returncode, status, f"{command}\n{done.stderr}")
        return done

    def report(self, arguments, status=0):
        return validate_report(
            json.loads(self.call(f"collsim {arguments} --json -", status).stdout))

    def write(self, name, value):
        (self.folder / name).write_text(json.dumps(value))

    def read(self, name):
        return (self.folder / name).read_text()
