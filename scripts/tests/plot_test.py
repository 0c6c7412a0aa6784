"""Checks what collsim-plot's figures and pages show, and that names are escaped."""

import html.parser
import json
import shlex
import sys
import unittest
from xml.etree import ElementTree

from support import SOURCE, ProgramTest

sys.path.insert(0, str(SOURCE / "scripts"))
from collsim_plot.command import command_of  # noqa: E402
from collsim_plot.views import Selection, views_of  # noqa: E402

NAMES_WITH_MARKUP = ["<script>x()</script>", '"];a->b[x="', r"$\frac{$ &amp;", "_b\x01]]>--></svg>"]


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.urls, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.urls += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data + "\n"


def texts_of(figure):
    return [artist.get_text() for artist in figure.findobj(lambda a: hasattr(a, "get_text"))]


def curves_of(axes):
    return [line for line in axes.lines if line.get_marker() != "None"]


class Plots(ProgramTest):
    def draw(self, command, view, **selection):
        return views_of(self.report(command), Selection(**selection))[view]()

    def test_curves_show_the_reports_values_and_the_bound(self):
        report = self.report("compare dgx1 -a ring -a direct -s 1MiB,1KiB")
        axes = views_of(report, Selection())["algbw"]().axes[0]
        ring, _, bound = axes.lines
        self.assertEqual(list(ring.get_xdata()), [1024, 1 << 20])
        self.assertAlmostEqual(ring.get_ydata()[1], report["results"][0]["algbw_GBps"])
        self.assertEqual(bound.get_ydata()[0], report["bound"]["algbw_GBps"])
        self.assertEqual(axes.get_ylabel(), "algbw (GB/s)")

    def test_an_algorithm_keeps_its_colour(self):
        first = curves_of(self.draw("compare star:4 -s 1K -a direct -a ring", "algbw").axes[0])
        second = curves_of(
            self.draw("compare star:4 -s 1K -a ring:channels=1 -a tree -a ring", "time").axes[0])
        self.assertEqual({line.get_color() for line in second[::2]}, {first[1].get_color()})
        self.assertNotEqual(second[0].get_linestyle(), second[2].get_linestyle())
        self.assertEqual(len({line.get_color() for line in first + second}), 3)

    def test_the_fabric_shows_its_cut_and_its_idle_links(self):
        figure = self.draw("compare a100:2 -a ring -a ring:channels=1 -s 16MiB --explain", "fabric",
                           algorithm="ring:channels=1")
        report = self.report("compare a100:2 -a ring:channels=1 -s 16MiB --explain")
        used = {link["link"] for link in report["results"][0]["explanation"]["links"]}
        widths = [patch.get_linewidth() for patch in figure.axes[0].patches]
        self.assertEqual([widths.count(width) for width in (7, 2, 0.8)],
                         [len(report["bound"]["cut"]["links"]), len(used), 48 - len(used)])

    def test_a_large_fabric_is_folded(self):
        self.assertLess(len(self.draw("bound h100:128 -c allgather", "fabric").axes[0].texts), 40)

    def test_a_tree_has_every_rank(self):
        for collective in ("broadcast", "reduce"):
            self.call(f"collsim synth dgx1 -c {collective} --trees trees.json")
            figure = views_of(json.loads(self.read("trees.json")), Selection(tree=1))["tree"]()
            names = [text.get_text().split("\n")[0] for text in figure.axes[0].texts]
            self.assertEqual(sorted(names), [f"box0.gpu{rank}" for rank in range(8)])

    def test_measured_is_plotted_against_predicted(self):
        report = self.report("validate star:2 -a ring -s 1K,64K -n 2")
        figure = views_of(report, Selection())["accuracy"]()
        self.assertEqual(curves_of(figure.axes[0])[0].get_xydata().tolist(),
                         [[row["measured_us"], row["predicted_us"]] for row in report["results"]])
        self.assertIn(f"the worst {report['worst_error']:.1%}", "".join(texts_of(figure)))

    def test_a_real_run_is_drawn_with_its_command(self):
        for command in ("run --local 2 -a ring -s 1K,64K -n 4 -w 0 --batch 2",
                        "validate star:2 -a ring -s 1K"):
            report = self.report(command)
            again = self.report(command_of(report).removeprefix("collsim "))
            self.assertEqual(again["inputs"], report["inputs"])
        self.assertIn("Measured.", texts_of(self.draw("run --local 2 -a ring -s 1K", "algbw")))

    def test_a_ranking_names_a_partition(self):
        self.assertIn(" partition: cuts off rank 0",
                      texts_of(self.draw("whatif star:3 -s 1K", "ranking")))

    def test_the_command_on_the_page_makes_the_report_again(self):
        for command in ("compare a100:2 -e fail:gpu=1 -c reduce --ranks 9,0-2 --root 3 -s 3,1M",
                        "compare star:4 -a ring -s 1K --ranks 0,1 --ranks 2,3 --explain",
                        "whatif ring:4 --bound-only", "whatif ring:4 --fail-each gpu -a tree -s 1K",
                        "sweep -f star:{n} --vary n=3,4 -e none -e 'fail:gpu=1;shuffle' -s 1K -o x",
                        "bound h100 --switches-reduce", "predict h100 -s 1M",
                        "synth dgx1 -k 2", "export dgx1 -a ring -o a.xml", "verify a.xml",
                        "export dgx1 -a ring --protocol LL --placement in-place --name 7 -o b.xml",
                        "compare star:3 -a ring -s 1K --no-shortcuts"):
            report = self.report(command)
            self.assertEqual(self.report(command_of(report).removeprefix("collsim ")), report)

    def test_the_command_on_the_page_keeps_the_group_and_the_counts(self):
        fit = self.report("calibrate h100:4 examples/allreduce.log --ranks 16-31 -o p.json")
        self.assertIn("--ranks 16-31", command_of(fit))
        run = self.report("run --local 2 -a ring -s 1K -n 4 -w 0 --batch 2 --probe")
        self.assertIn("--batch 2 --iterations 4 --probe --warmup 0", command_of(run))

    def test_a_fabric_may_have_comments(self):
        (self.folder / "f.json").write_text(
            '// two\n{"nodes": [{"id": "a//b", "kind": "gpu"}, /* " */ {"id": "c", "kind": "gpu"}],'
            '\n"links": [{"from": "a//b", "to": "c", "bandwidth": "1GB/s"}]}')
        self.call("collsim bound f.json")
        self.call("collsim-plot f.json -o f.svg")
        self.assertIn("a//b", self.read("f.svg"))

    def test_selecting_what_the_report_lacks_is_refused(self):
        self.call("collsim compare star:2 -a ring -s 1K --json r.json")
        for flag, cause in (("-a rnig", "has only ring"), ("--tree 9", "has no trees")):
            self.assertIn(cause, self.call(f"collsim-plot r.json {flag} -o a.png", 2).stderr)

    def test_each_format_is_written_and_the_same_report_gives_the_same_bytes(self):
        self.call("collsim compare star:4 -a ring -s 1K,1M --ranks 0,1 --ranks 1-3 --json r.json")
        for name, start in (("a.png", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.svg", b"<?xml"),
                            ("b.svg", b"<?xml")):
            self.call(f"collsim-plot r.json -o {name}")
            self.assertTrue((self.folder / name).read_bytes().startswith(start))
        self.assertEqual(self.read("a.svg"), self.read("b.svg"))
        self.call("collsim list --json list.json")
        self.call("collsim-plot list.json -o list.png")

    def test_names_are_escaped_and_the_page_is_self_contained(self):
        fabric = "<img src=x>.json"
        self.write(fabric, {
            "nodes": [{"id": name, "kind": "gpu", "host": name} for name in NAMES_WITH_MARKUP],
            "links": [{"from": name, "to": NAMES_WITH_MARKUP[i - 1], "bandwidth": "1GB/s",
                       "class": name}
                      for i, name in enumerate(NAMES_WITH_MARKUP)]})
        for command in ("compare {} -a ring -s 1K --explain --json", "whatif {} -s 1K --json",
                        "synth {} --trees"):
            self.call(f"collsim {command.format(shlex.quote(fabric))} r.json")
            self.call("collsim-plot r.json -o page.html")
            page = Page(self.read("page.html"))
            self.assertFalse({"script", "img", "link"} & set(page.tags))
            self.assertTrue({"svg", "table", "pre"} <= set(page.tags))
            self.assertTrue(all(url.startswith(("#", "data:")) for url in page.urls))
            self.assertIn(f"collsim {command.split()[0]} '{fabric}'", page.text)
            for name in NAMES_WITH_MARKUP:
                self.assertIn(name.replace("\x01", "\ufffd"), page.text)
        self.call("collsim-plot r.json --view fabric -o fabric.svg")
        drawn = list(ElementTree.fromstring(self.read("fabric.svg")).itertext())
        self.assertTrue(set(NAMES_WITH_MARKUP[:3]) <= set(drawn))

    def test_bad_input_exits_2_and_keeps_the_old_file(self):
        self.call("collsim bound star:2 --json r.json")
        self.write("broken.json", {"command": "whatif", "results": [{}]})
        self.write("old.png", "old")
        for arguments, expected in (("missing.json -o old.png", "cannot be read"),
                                    ("examples/profile.json -o old.png", "is no report"),
                                    ("broken.json -o old.png", "lacks"),
                                    ("r.json -o old.png --view tree", "this report has fabric"),
                                    ("r.json -o x.gif", "must end in"),
                                    ("r.json -o no/x.png", "cannot write")):
            self.assertIn(expected, self.call(f"collsim-plot {arguments}", 2).stderr)
        self.assertEqual(self.read("old.png"), '"old"')


if __name__ == "__main__":
    unittest.main()
