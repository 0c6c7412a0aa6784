"""Runs the real programs in a temporary folder, and validates each report against its schema."""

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
# If the tests run under Slurm or mpirun, collsim must not see that launcher's variables.
ENVIRONMENT = {name: value for name, value in os.environ.items()
               if not name.startswith(("SLURM_", "OMPI_COMM_", "PMI_"))}
ENVIRONMENT["PATH"] = f"{BINARIES}:{os.environ['PATH']}"


def validator(kind):
    """Returns a validator for schemas/KIND.schema.json."""
    schema = json.loads((SOURCE / "schemas" / f"{kind}.schema.json").read_text())
    return jsonschema.Draft202012Validator(schema)


def validate_report(report):
    """Validates a report and the documents embedded in it, and returns the report."""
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
        """Runs `command` with extra environment variables, and checks any `status` given."""
        done = subprocess.run(shlex.split(command), cwd=self.folder, env=ENVIRONMENT | variables,
                              capture_output=True, text=True, timeout=300)
        if status is not None:
            self.assertEqual(done.returncode, status, f"{command}\n{done.stderr}")
        return done

    def report(self, arguments, status=0):
        """Runs collsim with `arguments`, and returns its validated JSON report."""
        return validate_report(
            json.loads(self.call(f"collsim {arguments} --json -", status).stdout))

    def write(self, name, value):
        """Writes `value` as JSON to a file in the test's folder."""
        (self.folder / name).write_text(json.dumps(value))

    def read(self, name):
        return (self.folder / name).read_text()
