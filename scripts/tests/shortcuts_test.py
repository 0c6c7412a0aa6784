"""Every command that simulates takes --no-shortcuts, and then gives the same times."""

import json
import unittest

from support import SOURCE, ProgramTest

RUN = SOURCE / "scripts/tests/compatibility/0.2.0/run.json"


def numbers(value):
    """Returns every fractional number in a JSON value, in order."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [number for item in value for number in numbers(item)]
    return [value] if isinstance(value, float) else []


class NoShortcuts(ProgramTest):
    def test_each_command_records_the_flag_and_keeps_its_figures(self):
        for command in ("compare star:3 -a ring -a direct -s 1MiB",
                        "whatif ring:4 -a ring -s 1MiB --fail-each link",
                        "sweep -f star:3 -a ring -s 1MiB -o points",
                        f"validate star:2 --report {RUN}",
                        f"triage star:2 {RUN}",
                        f"calibrate star:2 {RUN} -o profile.json"):
            with self.subTest(command):
                quick, plain = self.report(command), self.report(f"{command} --no-shortcuts")
                self.assertNotIn("no_shortcuts", quick["inputs"])
                self.assertIs(plain["inputs"]["no_shortcuts"], True)
                self.assertGreater(len(numbers(quick)), 2)
                for ours, simgrids in zip(numbers(quick), numbers(plain), strict=True):
                    self.assertAlmostEqual(ours, simgrids, delta=1e-4 * max(abs(ours), 1))

    # Without shortcuts a weighted connection is cut into flows of whole bytes, which shows at a
    # tiny size. So these figures tell which engine ran.
    def test_a_sweep_does_not_reuse_the_points_of_the_other_engine(self):
        job = ("a100:2 -c allgather -a forest:k=13,slices=1 -s 100 --profile ideal"
               " -e scale:bandwidth=0.000001")
        times = {}
        for flag in ("", "--no-shortcuts"):
            times[flag] = self.report(f"compare {job} {flag}")["results"][0]["time_us"]
            self.call(f"collsim sweep -f {job} -o points {flag}")
            swept = json.loads(self.read("points/report.json"))
            self.assertIn(times[flag], numbers(swept))
        self.assertNotEqual(times[""], times["--no-shortcuts"])


if __name__ == "__main__":
    unittest.main()
