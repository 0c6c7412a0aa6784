"""Checks what collsim-plot's figures and pages show, and that names are escaped."""

import html.parser
import json
import shlex
import sys
import unittest
import warnings
from xml.etree import ElementTree

from matplotlib.backends.backend_agg import FigureCanvasAgg
from support import SOURCE, ProgramTest

sys.path.insert(0, str(SOURCE / "scripts"))
from collsim_plot.command import command_of  # noqa: E402
from collsim_plot.labels import Setup, distinguish  # noqa: E402
from collsim_plot.report import Source  # noqa: E402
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


def views(*reports, labels=(), **selection):
    sources = [Source(report, f"r{number}.json", labels[number] if labels else None)
               for number, report in enumerate(reports)]
    return views_of(sources, Selection(**selection))


def texts_of(figure):
    return [artist.get_text() for artist in figure.findobj(lambda a: hasattr(a, "get_text"))]


def curves_of(axes):
    return [line for line in axes.lines if line.get_marker() not in ("None", "_")]


def legend_of(figure):
    return [text.get_text() for axes in figure.axes if axes.get_legend()
            for text in axes.get_legend().get_texts()]


def band_of(axes):
    """Returns the lowest and the highest value of the first band at each size."""
    points = axes.collections[0].get_paths()[0].vertices
    return [edge(y for x, y in points if x == size)
            for size in sorted({x for x, _ in points}) for edge in (min, max)]


class Labels(unittest.TestCase):
    def labels(self, *fabrics, edits=None, ranks=None):
        return distinguish([Setup(fabric, edits[i] if edits else [], [], ranks and ranks[i])
                            for i, fabric in enumerate(fabrics)])

    def test_only_what_differs_is_in_a_label_and_the_rest_is_in_the_title(self):
        self.assertEqual(self.labels("h100:2,nics=4,gpus=8", "h100:2,nics=8,gpus=8"),
                         (["nics=4", "nics=8"], "h100:2,gpus=8"))
        self.assertEqual(self.labels("star:2", "star:3")[0], ["star:2", "star:3"])
        self.assertEqual(self.labels("x/a.xml", "y/b.xml")[0], ["a.xml", "b.xml"])
        self.assertEqual(self.labels("/d/x/a.xml", "/d/y/a.xml")[0], ["x/a.xml", "y/a.xml"])

    def test_a_presets_fixed_options_are_dropped_only_at_one_scale(self):
        fabrics = [f"{preset},sharp={sharp}" for preset in ("b200:nodes=9", "gb200:racks=1")
                   for sharp in (0, 1)]
        self.assertEqual(self.labels(*fabrics, ranks=[72] * 4)[0][0], "b200, sharp=0")
        self.assertEqual(self.labels(*fabrics, ranks=[72, 72, 64, 64])[0][0],
                         "b200, nodes=9, sharp=0")
        self.assertEqual(self.labels("h100:2,nics=2", "a100:2")[0], ["h100:2, nics=2", "a100:2"])

    def test_edits(self):
        self.assertEqual(self.labels("dgx1", "dgx1", edits=[["shuffle"], ["shuffle", "adaptive"]]),
                         (["no edit", "adaptive"], "dgx1 + shuffle"))
        scaled = [[f"scale:class=net,bandwidth={factor}"] for factor in (2, 4)]
        self.assertEqual(self.labels("dgx1", "dgx1", edits=scaled),
                         (["bandwidth=2", "bandwidth=4"], "dgx1 + scale:class=net"))


class Comparisons(ProgramTest):
    def assert_close(self, values, expected):
        self.assertEqual(len(values), len(expected))
        for value, wanted in zip(values, expected):
            self.assertAlmostEqual(value / wanted, 1, places=5)

    def test_a_sweep_opens_with_its_fabrics_on_one_axis(self):
        report = self.report("sweep -f h100:2,gpus=2,nics={n} --vary n=1,2 -c allgather -a ring"
                             " -a direct -s 1K,16M -o out")
        name, draw = next(iter(views(report).items()))
        figure = draw()
        self.assertEqual((name, legend_of(figure)), ("fabrics", ["nics=1", "nics=2", "bound"]))
        self.assertIn("allgather on h100:2,gpus=2, 4 ranks", texts_of(figure))
        lines = figure.axes[0].lines
        for number, case in enumerate(report["cases"]):
            best = [max(row["algbw_GBps"] for row in report["results"]
                        if (row["case"], row["size_bytes"]) == (number, size))
                    for size in (1024, 16 << 20)]
            self.assert_close(lines[number].get_ydata(), best)
            self.assertEqual(lines[2 + number].get_ydata(), [case["bound"]["algbw_GBps"]])
        ring = views(report, algorithm="ring")["fabrics"]().axes[0].lines[0]
        self.assert_close(ring.get_ydata(), [row["algbw_GBps"] for row in report["results"]
                                             if (row["case"], row["algorithm"]) == (0, "ring")])
        self.call("collsim-plot out -o page.html")
        self.assertNotIn("{n}", self.read("page.html").partition("<pre>")[0])

    def test_a_map_with_one_winner_is_drawn_only_on_request(self):
        report = self.report("sweep -f star:{n} --vary n=2,3 -a ring -s 1K,1M -o out")
        self.assertNotIn("winners", views(report))
        for view in ("winners", "algbw", "peak"):
            self.call(f"collsim-plot out --view {view} -o a.svg")

    def test_compare_opens_with_the_gain_over_nccl_and_its_range(self):
        report = self.report("compare a100:2,gpus=2 -a nccl -a ring -s 64K,16M")
        name, draw = next(iter(views(report).items()))
        axes = draw().axes[0]
        nccl, ring = ([row for row in report["results"] if row["algorithm"] == algorithm]
                      for algorithm in ("nccl", "ring"))
        self.assertEqual(name, "speedup")
        self.assert_close(axes.lines[0].get_ydata(), [row["speedup_over_nccl"] for row in ring])
        self.assert_close(band_of(axes), [row["time_us"] / row[edge]
                                          for row in nccl for edge in ("high_us", "low_us")])
        self.assert_close(band_of(views(report)["time"]().axes[0]),
                          [row[edge] for row in nccl for edge in ("low_us", "high_us")])
        together = views(report, report, labels=["a", "b"])["speedup"]().axes[0]
        self.assert_close(band_of(together), [row[edge] / rival["time_us"]
                                              for row, rival in zip(nccl, ring)
                                              for edge in ("low_us", "high_us")])

    def test_a_value_stands_at_the_end_of_its_own_bar(self):
        report = self.report("sweep -f star:{n} --vary n=3,4 -a ring -a tree -s 64K -o out")
        axes = views(report)["peak"]().axes[0]
        self.assertEqual(len(axes.patches), 6)
        for bar, text in zip(axes.patches, axes.texts):
            self.assertAlmostEqual(text.xy[0], bar.get_width())
            self.assertAlmostEqual(text.xy[1], bar.get_y() + bar.get_height() / 2)
            self.assertAlmostEqual(float(text.get_text()) / bar.get_width(), 1, places=2)

    def test_an_inexact_bound_looks_different(self):
        exact = self.report("compare star:3 -a ring -a tree -s 1K,1M")
        inexact = exact | {"bound": exact["bound"] | {"exact": False, "attainable": False}}
        for view, look in (("algbw", lambda axes: axes.lines[-1].get_linestyle()),
                           ("peak", lambda axes: axes.patches[0].get_linestyle())):
            figures = [views(report)[view]() for report in (exact, inexact)]
            self.assertNotEqual(*(look(figure.axes[0]) for figure in figures))
            self.assertEqual(["≤ 18.75" in "".join(texts_of(figure)) for figure in figures],
                             [False, True])
        figure = views(exact, inexact)["fabrics"]()
        self.assertEqual([mark.get_fillstyle() for mark in figure.axes[0].lines[2:]],
                         ["full", "none"])
        self.assertEqual(legend_of(figure), ["r0.json", "r1.json", "bound", "bound (inexact)"])

    def test_nccl_is_not_drawn_above_its_bound_when_switches_reduce(self):
        for command in ("compare h100 -a nccl -s 4G", "predict h100 -s 4G"):
            report = self.report(command)
            raised, plain, nccl = (bar.get_width()
                                   for bar in views(report)["peak"]().axes[0].patches)
            self.assertTrue(plain < nccl < raised, command)

    def test_a_legend_names_only_what_is_drawn(self):
        step = self.report("step h100:2 examples/dense.json --parallel tp=8,dp"
                           " --set global_batch=4")
        self.assertEqual(step["bubble_us"], 0)
        legend = legend_of(views(step, step, labels=["a", "b"])["ranking"]())
        self.assertIn("exposed: tp", legend)
        self.assertNotIn("bubble", legend)
        drawn = views(self.report("compare star:3 -c allgather -a ring -s 1M --explain"))
        self.assertEqual(legend_of(drawn["critical-path"]()), ["latency", "transfer"])
        self.assertNotIn("idle", legend_of(drawn["fabric"]()))
        self.assertEqual(legend_of(drawn["algbw"]()), ["ring", "bound"])
        parted = self.report("whatif star:3 --fail-each link -s 1K")
        parted["unchanged"]["forest_algbw_GBps"] = None
        self.assertNotIn("new forest", legend_of(views(parted)["ranking"]()))

    def test_steps_are_labelled_by_what_varied_and_add_up(self):
        report = self.report("sweep -w examples/dense.json --set global_batch=4 -f h100:2 -o out"
                             " --parallel tp={tp},dp,pp=2 --vary tp=4,8")
        axes = views(report)["ranking"]().axes[0]
        self.assertEqual([label.get_text() for label in axes.get_yticklabels()],
                         [f"tp={row['vary']['tp']}" for row in report["results"]])
        unit = 1e6 if axes.get_xlabel() == "time (s)" else 1e3
        self.assert_close([unit * sum(bar.get_width() for bar in axes.patches[row::2])
                           for row in (0, 1)], [row["step_us"] for row in report["results"]])

    def test_a_triage_draws_each_run_against_its_range(self):
        logs = SOURCE / "scripts/tests/diagnoses/acs-on"
        report = self.report(f"triage {logs}/matrix.txt {logs}/before.log {logs}/after.log")
        before, _, after, *_ = views(report)["measured"]().axes
        self.assertEqual([axes.get_title("left") for axes in (before, after)],
                         ["allreduce, before.log: Slow", "allreduce, after.log: Healthy"])
        self.assert_close(before.lines[0].get_ydata(),
                          [row["busbw_GBps"] for row in report["results"] if row["run"] == 0])
        self.assertLess(before.lines[0].get_ydata()[0], band_of(before)[0])
        self.assertEqual([len(axes.lines) for axes in (before, after)], [3, 2])  # one marks Slow
        self.write("r.json", report)
        self.call("collsim-plot r.json -o page.html")
        self.assertIn("Slow: 27 GB/s", self.read("page.html").partition("<svg")[0])

    def test_reports_are_named_by_what_differs(self):
        base = self.report("compare star:3 -a ring -s 1K,1M")
        for command, labels in (
                ("compare star:4 -a ring -s 1K,1M", ["star:3", "star:4"]),
                ("compare star:3 -a tree -s 1K,1M", ["ring", "tree"]),
                ("compare star:3 -a ring -s 1K,1M -c allgather", ["allreduce", "allgather"]),
                ("compare star:3 -a ring -s 1K,1M --ranks 0,1", ["3 ranks", "2 ranks"]),
                ("compare star:3 -a ring -s 4K,4M", ["r0.json", "r1.json"])):
            self.assertEqual(legend_of(views(base, self.report(command))["fabrics"]())[:2], labels)
        sweep = self.report("sweep -f star:{n} --vary n=2,4 -a ring -s 1K,1M -o out")
        self.assertEqual(legend_of(views(base, sweep, labels=["a", "b"])["fabrics"]())[:3],
                         ["a", "b: star:2", "b: star:4"])

    def test_a_failed_run_and_a_fabric_with_no_result_are_named(self):
        logs = SOURCE / "scripts/tests/diagnoses/wrong-values"
        figure = views(self.report(f"triage {logs}/run.log"), self.report("predict h100 -s 2G,4G"),
                       labels=["ours", "expected"])["fabrics"]()
        self.assertEqual(legend_of(figure)[:2], ["ours (failed)", "expected"])
        sweep = self.report("sweep -f star:3 -e none -e fail:gpu=9 -a ring -s 1K,1M -o out", 1)
        self.assertIn("No result for fail:gpu=9.", views(sweep)["fabrics"]().texts[1].get_label())

    def test_reports_that_cannot_share_an_axis_and_wrong_labels_are_refused(self):
        self.call("collsim compare star:2 -a ring -s 1K --json a.json")
        self.call("collsim compare star:3 -a ring -s 1K --json b.json")
        self.call("collsim step h100:4 examples/dense.json --set global_batch=8 --json s.json")
        self.call("collsim whatif star:3 -s 1K --json w.json")
        self.write("cut.json", json.loads(self.read("a.json")) | {"results": [7]})
        for arguments, cause in (
                ("a.json s.json", "a.json has times by size and s.json has training steps"),
                ("a.json w.json", "w.json: a report of `whatif` cannot share an axis"),
                ("a.json cut.json", "collsim-plot: cut.json: is not as collsim writes it"),
                ("a.json a.json", "given twice"),
                ("a.json b.json --label x", "1 --label for 2 reports"),
                ("a.json --label x --label y", "2 --label for 1 report"),
                ("a.json b.json --label x --label x", "the same --label"),
                ("a.json b.json --title ''", "--title: it is empty")):
            self.assertIn(cause, self.call(f"collsim-plot {arguments} -o x.png", 2).stderr)
        self.assertFalse((self.folder / "x.png").exists())

    def test_titles_and_labels_stay_text(self):
        title, labels = "$x$ <b>&amp; {} Сеть 网络", [r"_a $\frac{$", "<b>{0}</b> & 日本語"]
        reports = [self.report(f"compare star:{n} -a ring -s 1K,1M") for n in (2, 3)]
        for name, report in zip(("a.json", "b.json"), reports):
            self.write(name, report)
        command = shlex.join(["collsim-plot", "a.json", "--label", labels[0], "b.json",
                              "--label", labels[1], "--title", title, "-o"])
        for name in ("x.svg", "x.html", "x.png", "x.pdf"):
            self.assertNotIn("Warning", self.call(f"{command} {name}").stderr)
        page = Page(self.read("x.html"))
        self.assertNotIn("b", page.tags)
        for texts in (ElementTree.fromstring(self.read("x.svg")).itertext(), page.text.split("\n")):
            self.assertLessEqual({title, *labels}, set(texts))
        self.assertIn(f"<h1>{html.escape(title)}</h1>", self.read("x.html"))
        # In a PNG, a formula would lose its dollar signs, and so be narrower than these.
        figures = [views(*reports, title=text)["fabrics"]() for text in ("$x$", "x$", "x")]
        widths = [figure.texts[0].get_window_extent(FigureCanvasAgg(figure).get_renderer()).width
                  for figure in figures]
        self.assertTrue(widths[0] > widths[1] > widths[2])

    def test_a_character_with_no_font_is_named(self):
        self.call("collsim bound star:2 --json r.json")
        unused = "\U0010fff0"  # for private use
        self.assertIn(f"no installed font has {unused}",
                      self.call(f"collsim-plot r.json --title {unused} -o a.png").stderr)

    def test_every_view_takes_a_title_and_keeps_long_labels_inside_the_figure(self):
        long = "a label that is far longer than any legend should be, " * 2
        compare = self.report("compare a100:gpus=2 -a nccl -a ring -s 1K,1M --explain")
        for drawn in (views(compare, labels=[long], title="Mine"),
                      views(compare, compare, labels=[long, "b"], title="Mine")):
            for name, draw in drawn.items():
                with self.subTest(name), warnings.catch_warnings(action="error"):
                    figure = draw()
                    FigureCanvasAgg(figure).draw()
                    self.assertEqual(figure.texts[0].get_text(), "Mine")
                    self.assertIn(long.strip(), " ".join(texts_of(figure)).replace("\n", " "))
                    box = figure.get_tightbbox()
                    self.assertTrue(box.x0 >= 0 and box.x1 <= figure.get_figwidth())


class Plots(ProgramTest):
    def draw(self, command, view, **selection):
        return views(self.report(command), **selection)[view]()

    def test_curves_show_the_reports_values_and_the_bound(self):
        report = self.report("compare dgx1 -a ring -a direct -s 1MiB,1KiB")
        axes = views(report)["algbw"]().axes[0]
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
            figure = views(json.loads(self.read("trees.json")), tree=1)["tree"]()
            names = [text.get_text().split("\n")[0] for text in figure.axes[0].texts]
            self.assertEqual(sorted(names), [f"box0.gpu{rank}" for rank in range(8)])

    def test_measured_is_plotted_against_predicted(self):
        report = self.report("validate star:2 -a ring -s 1K,64K -n 2")
        figure = views(report)["accuracy"]()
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


class Deployments(ProgramTest):
    def test_each_file_is_drawn_at_its_gain_and_the_command_can_be_repeated(self):
        report = self.report("deploy a100:1 -a direct -s 1KiB,2KiB,4MiB,1GiB -o out")
        axes = views(report)["speedup"]().axes[0]
        drawn = {x: y for line in curves_of(axes) for x, y in line.get_xydata()}
        gains = {row["size_bytes"]: row["speedup_over_nccl"] for row in report["results"]
                 if row["file"]}
        self.assertEqual(drawn.keys(), gains.keys())
        for size, gain in gains.items():
            self.assertAlmostEqual(drawn[size], gain)
        again = self.report(command_of(report).removeprefix("collsim "))
        self.assertEqual(again["inputs"], report["inputs"])


if __name__ == "__main__":
    unittest.main()
