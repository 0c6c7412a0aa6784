"""How the build chooses a CUDA compiler. These tests only configure, and build nothing."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import SOURCE

TOOLKIT_NVCC = Path("/usr/local/cuda/bin/nvcc")
WARNING = "Building without CUDA"


class CudaCompiler(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.fake = self.folder / "nvcc"
        # The fake is the only nvcc that can be on the PATH.
        tools = self.folder / "tools"
        tools.mkdir()
        for folder in os.get_exec_path():
            for tool in Path(folder).glob("*"):
                if tool.name != "nvcc" and not os.path.lexists(tools / tool.name):
                    (tools / tool.name).symlink_to(tool.absolute())
        self.environment = {name: value for name, value in os.environ.items()
                            if not name.startswith("CUDA")} | {"PATH": f"{self.folder}:{tools}"}

    def write_fake(self, script):
        self.fake.write_text(f"#!/bin/sh\n{script}\n")
        self.fake.chmod(0o755)

    def configure(self, *options, succeeds=True):
        """Returns CMake's warnings and errors, on one line."""
        done = subprocess.run(
            ["cmake", "-S", SOURCE, "-B", self.folder / "build", "--log-level=WARNING",
             *(["-GNinja"] if shutil.which("ninja") else []), "-DCOLLSIM_RUNNER_ONLY=ON",
             "-DCOLLSIM_BUILD_TESTS=OFF", "-DCOLLSIM_WITH_MPI=OFF", *options],
            env=self.environment, capture_output=True, text=True, timeout=600)
        self.assertEqual(done.returncode == 0, succeeds, done.stderr)
        return " ".join(done.stderr.split())

    def compile_commands(self):
        return (self.folder / "build" / "compile_commands.json").read_text()

    def need_toolkit(self):
        if not TOOLKIT_NVCC.exists():
            self.skipTest(f"there is no {TOOLKIT_NVCC}")

    def test_a_failing_nvcc_is_left_out_with_a_warning_each_time(self):
        self.write_fake("exit 1")
        for _ in range(2):
            self.assertIn(f"{WARNING} and NCCL: {self.fake} cannot", self.configure())
            self.assertIn("COLLSIM_HAS_CUDA=0", self.compile_commands())
        self.assertNotIn(WARNING, self.configure("-DCOLLSIM_WITH_CUDA=OFF"))

    def test_an_nvcc_that_refuses_the_host_compiler_is_used_once_a_flag_mends_it(self):
        self.need_toolkit()
        self.write_fake(f"""case "$*" in
            *-allow-unsupported-compiler*) ;;
            *.cu | *.cu\\ *) echo "#error -- unsupported GNU version!" >&2; exit 1 ;;
            esac
            exec {TOOLKIT_NVCC} "$@"
            """)
        self.assertIn(WARNING, self.configure())
        self.assertIn("COLLSIM_HAS_CUDA=0", self.compile_commands())
        self.assertNotIn(WARNING, self.configure("-DCMAKE_CUDA_FLAGS=-allow-unsupported-compiler"))
        self.assertIn("COLLSIM_HAS_CUDA=1", self.compile_commands())

    def test_the_toolkits_nvcc_is_found_off_the_path(self):
        self.need_toolkit()
        # CMake also looks in the system's folders, which may have a link to nvcc.
        self.configure("-DCMAKE_IGNORE_PATH=/usr/local/bin;/usr/bin;/bin")
        self.assertIn(str(TOOLKIT_NVCC), self.compile_commands())

    def test_a_named_compiler_is_used_and_not_that_on_the_path(self):
        self.need_toolkit()
        self.write_fake("exit 1")
        self.assertNotIn(WARNING, self.configure(f"-DCMAKE_CUDA_COMPILER={TOOLKIT_NVCC}"))
        self.assertIn(str(TOOLKIT_NVCC), self.compile_commands())

    def test_the_v100_is_compiled_for_only_if_nvcc_knows_it(self):
        self.need_toolkit()
        for known, wanted in [("50 70 75 80 86", ["70", "75", "80"]),
                              ("75 80 90 100", ["75", "80", "90"])]:
            # The Toolkit may lack the V100, so the fake does a T4's work for it.
            self.write_fake(f"""[ "$1" != --list-gpu-arch ] || exec printf 'compute_%s\\n' {known}
                for word; do
                  shift; set -- "$@" "$(printf '%s\\n' "$word" | sed 's/_70/_75/g')"
                done
                exec {TOOLKIT_NVCC} "$@"
                """)
            self.configure()
            self.assertEqual(re.findall(r"arch=compute_(\d+)", self.compile_commands()), wanted)
            self.assertIn(f"code=[compute_{wanted[-1]},", self.compile_commands())

    def test_a_named_compiler_that_fails_is_an_error(self):
        self.write_fake("exit 1")
        errors = self.configure(f"-DCMAKE_CUDA_COMPILER={self.fake}", succeeds=False)
        self.assertIn("CUDA", errors)
        self.assertNotIn(WARNING, errors)


if __name__ == "__main__":
    unittest.main()
