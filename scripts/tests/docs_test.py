"""The docs match the program. The C++ tests run the docs' lines that start with build/collsim."""

import re
import unittest

from support import SOURCE, ProgramTest

PAGES = {path: path.read_text() for path in [*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md")]}
CODE_BLOCK = r"(?ms)^ *```\w*\n(.*?)^ *```"
FOLDERS = "base|topologies|algorithms|sim|validation|cli|scripts|schemas|examples|fuzz|cmake"


def anchors_of(text):
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"(?m)^#+ (.*)", text)}


class Manual(ProgramTest):
    def test_every_link_resolves(self):
        for page, text in PAGES.items():
            for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
                target = (page.parent / name).resolve() if name else page
                self.assertTrue(target.exists(), f"{page.name}: {name}")
                if anchor:
                    self.assertIn(anchor, anchors_of(PAGES[target]), page.name)

    def test_every_source_path_exists(self):
        for page, text in PAGES.items():
            for path in re.findall(rf"(?m)(?:^|`)((?:{FOLDERS})/[\w./-]*)", text):
                self.assertTrue("NAME" in path or (SOURCE / path).exists(), f"{page.name}: {path}")

    def test_the_readme_lists_every_page_and_commands_md_lists_every_command(self):
        rows = re.findall(r"(?m)^\| \[[^]]*\]\(docs/(.*?)\)", PAGES[SOURCE / "README.md"])
        self.assertCountEqual(rows, [page.name for page in PAGES if page.parent != SOURCE])
        self.assertCountEqual(re.findall(r"(?m)^\| `([a-z]+)(?: [A-Z[].*?)?` \|",
                                         PAGES[SOURCE / "docs/commands.md"].split("\n## ")[0]),
                              self.call("collsim --complete ''").stdout.split())

    def test_the_readme_shows_real_output(self):
        commands, shown = re.findall(CODE_BLOCK, PAGES[SOURCE / "README.md"])[:2]
        arguments = re.search(r"scripts/run ([^#\n]*)", commands)[1]
        printed = self.call(f"collsim {arguments}").stdout.splitlines()
        for line in shown.splitlines():
            self.assertIn(line, ["...", *printed])

    def test_the_flags_in_launcher_command_lines_are_known(self):
        blocks = "".join(block for text in PAGES.values() for block in re.findall(CODE_BLOCK, text))
        commands = re.findall(r"(?m)^(?:mpirun|srun|sbatch|torchrun) .*?\b(collsim[ -][^'\n]*)",
                              blocks.replace("\\\n", ""))
        self.assertTrue(commands)
        for command in commands:
            self.call(f"{command} --help")  # --help succeeds only if the other arguments parse


if __name__ == "__main__":
    unittest.main()
