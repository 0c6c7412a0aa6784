"""collsim works once it is installed, and another project can use its library."""

import json
import os
import re
import shlex
import shutil
import unittest

from support import BINARIES, SOURCE, ProgramTest


def code_block_containing(page, words):
    blocks = re.findall(r"(?ms)^```\w*\n(.*?)^```", (SOURCE / "docs" / page).read_text())
    return next(block for block in blocks if words in block)


class Installed(ProgramTest):
    def assert_works(self, prefix):
        path = f"{prefix}/bin:/usr/bin:/bin"
        data = prefix / "share" / "collsim"
        self.assertRegex(self.call("collsim --version", PATH=path).stdout,
                         r"^collsim [\d.]+\ncollsim-run [\d.]+ \(tcp, .*cpu")
        self.assertEqual(self.call("collsim-plot --version", PATH=path).stdout.split()[1],
                         self.call("collsim --version", PATH=path).stdout.split()[1])
        self.assertIn(f"schemas/ are in {data}.", self.call("collsim --help", PATH=path).stdout)
        self.assertCountEqual(os.listdir(data / "schemas"), os.listdir(SOURCE / "schemas"))
        self.call(f"collsim compare dgx1 -a ring -s 1M --profile {data}/examples/profile.json"
                  " --json report.json", PATH=path)
        self.call("collsim-plot report.json -o plot.png", PATH=path)
        self.assertTrue((self.folder / "plot.png").read_bytes().startswith(b"\x89PNG"))
        report = json.loads(self.call("collsim run --local 2 -a ring -s 1K --json -",
                                      PATH=path).stdout)
        self.assertEqual(report["results"][0]["wrong"], 0)
        self.assertTrue((prefix / "share/bash-completion/completions/collsim").is_file())

    def test_a_prefix_can_be_moved_and_the_example_builds_against_it(self):
        # Naming the component keeps the manifest of a real install from being written over.
        self.call(f"cmake --install {BINARIES} --component Unspecified --prefix first")
        prefix = (self.folder / "first").rename(self.folder / ".local")
        self.assert_works(prefix)
        for path in prefix.rglob("*.cmake"):
            # A checkout in /collsim must not be mistaken for the end of include/collsim.
            self.assertNotRegex(path.read_text(), rf"(?<![\w}}]){re.escape(str(SOURCE))}")

        script = code_block_containing("try-an-algorithm.md", "CMAKE_PREFIX_PATH")
        printed = self.call(shlex.join(["bash", "-ec", script]), HOME=str(self.folder)).stdout
        # The time is 2 (N-1) (a + M/(N B)), with two links of 1 us and 25 GB/s.
        self.assertIn(f"relay:slices=1 takes {6 * (2 + 2**20 / 25e3):.1f} us", printed)
        self.assertIn("with 0 wrong elements", printed)
        self.assertEqual(printed.count("verified:"), 1)  # forked processes do not print it again
        self.assertLess(len((SOURCE / "examples/custom-algorithm/relay.cpp").read_text()
                            .splitlines()), 60)

        (prefix / "bin" / "collsim-run").unlink()
        self.assertIn("collsim-run is missing", self.call(f"{prefix}/bin/collsim --version").stdout)

    @unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "dpkg-shlibdeps (dpkg-dev) is missing")
    def test_the_debian_package_lists_its_dependencies(self):
        self.call(f"cpack --config {BINARIES}/CPackConfig.cmake -B out")
        (package,) = (self.folder / "out").glob("collsim_*.deb")
        dependencies = self.call(f"dpkg-deb --field {package} Depends").stdout
        for name in ("libsimgrid", "libclp", "python3-matplotlib", "graphviz", "iproute2"):
            self.assertIn(name, dependencies)
        self.call(f"dpkg-deb --extract {package} root")
        self.assert_works(self.folder / "root" / "usr")

    def test_add_subdirectory_leaves_the_outer_projects_settings_alone(self):
        (self.folder / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.22)
            project(outer LANGUAGES CXX)
            add_subdirectory("{SOURCE}" collsim)
            add_subdirectory(examples/custom-algorithm)""")
        self.call("cmake -S . -B outer -DCOLLSIM_WITH_CUDA=OFF -DCOLLSIM_WITH_MPI=OFF"
                  " -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON")
        self.assertIn("CMAKE_BUILD_TYPE:STRING=\n", self.read("outer/CMakeCache.txt"))
        self.assertFalse(list((self.folder / "outer").rglob("CPackConfig.cmake")))


if __name__ == "__main__":
    unittest.main()
