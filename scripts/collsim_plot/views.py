"""Which figures a report has. The first is the one to draw if none is asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from matplotlib.figure import Figure

from . import accuracy, bars, curves, style, winners
from .fabric import fabric_figure
from .report import InputError, Json, grouped, printable, shortened, size_text, subject
from .tables import facts_of
from .tree import tree_figure

Views = dict[str, Callable[[], Figure]]


@dataclass
class Focus:
    """What to draw, where a figure shows only one of many."""

    algorithm: str | None = None
    size: int | None = None
    tree: int = 0


def pages(name: str, items: list[Json], most: int) -> dict[str, list[Json]]:
    """`items` in as many figures as stay readable: name, name-2, ..."""
    return {name if first == 0 else f"{name}-{first // most + 1}": items[first:first + most]
            for first in range(0, len(items), most)}


def at_size(results: list[Json], focus: Focus) -> list[Json]:
    sizes = sorted({row["size_bytes"] for row in results})
    if focus.size is not None and focus.size not in sizes:
        raise InputError(f"--size: the report has only {', '.join(map(size_text, sizes))}")
    return [row for row in results if row["size_bytes"] == (focus.size or sizes[-1])]


def chosen_result(results: list[Json], focus: Focus) -> Json:
    named = [row for row in results if focus.algorithm in (None, row["algorithm"])]
    if not named:
        known = ", ".join(dict.fromkeys(printable(row["algorithm"]) for row in results))
        raise InputError(f"--algorithm: the report has only {known}")
    return min(named, key=lambda row: float(row["time_us"]))


def timing_views(report: Json, results: list[Json], focus: Focus) -> Views:
    views: Views = {}
    looks = style.looks_of(row["algorithm"] for row in results)
    panels = [curves.Panel("", results, (report.get("bound") or {}).get("algbw_GBps"))]
    one_size = at_size(results, focus)
    chosen = chosen_result(one_size, focus)
    if "groups" in report:
        views["slowdown"] = partial(bars.slowdowns, report, one_size)
        panels = [curves.Panel(f"group {number}: {group['collective']}, {group['ranks']} ranks",
                               [row for row in results if row["group"] == number],
                               group["bound"]["algbw_GBps"])
                  for number, group in enumerate(report["groups"])]
    if "explanation" in results[0]:
        views["fabric"] = partial(fabric_figure, report, chosen)
        views["critical-path"] = partial(bars.critical_paths, report, one_size)
    note = "Measured."
    if report["command"] != "run":
        note = f"Simulated with profile {shortened(report.get('profile'))}."
    views["algbw"] = partial(curves.against_size, subject(report), note, panels, looks)
    views["time"] = partial(curves.against_size, subject(report), note, panels, looks, times=True)
    return views


def sweep_views(report: Json, results: list[Json]) -> Views:
    cases = [case | {"results": []} for case in report["cases"]]
    for result in results:
        cases[result["case"]]["results"].append(result)
    looks = style.looks_of(row["algorithm"] for row in report["results"])
    sizes = sorted({row["size_bytes"] for row in report["results"]})
    title = f"Sweep of {', '.join(report['inputs']['collectives'])}"
    note = f"Simulated with profile {shortened(', '.join(report['profiles']), 100)}."
    with_results = [case for case in cases if case["results"]]
    by_collective = grouped(with_results, lambda case: str(case["collective"]))
    lines: Views = {}
    for collective, own in by_collective.items():
        name = "algbw" if len(by_collective) == 1 else f"algbw-{collective}"
        for page, part in pages(name, own, 12).items():
            lines[page] = partial(
                curves.against_size, printable(f"Sweep of {collective}"), note,
                [curves.Panel(case["label"], case["results"], case["bound"]["algbw_GBps"])
                 for case in part], looks)
    maps: Views = {page: partial(winners.winner_map, printable(title), part, sizes, looks)
                   for page, part in pages("winners", cases, 60).items()}
    peaks: Views = {page: partial(winners.peak_bars, printable(title), part,
                                  [case["results"] for case in part], looks)
                    for page, part in pages("peak", with_results, 24).items()}
    if len(sizes) == 1:
        return peaks | maps
    return lines | maps | peaks if len(lines) == 1 else maps | peaks | lines


def summary_figure(report: Json) -> Figure:
    facts = facts_of(report)[:40]
    figure = style.new_figure(9, 0.2 + 0.24 * len(facts), f"collsim {printable(report['command'])}")
    axes = figure.add_subplot()
    axes.axis("off")
    axes.set_ylim(len(facts), -0.5)
    for row, (name, value) in enumerate(facts):
        axes.text(0, row, shortened(name, 30), va="center", color="#555555")
        axes.text(0.3, row, shortened(value, 72), va="center")
    return figure


def views_of(report: Json, focus: Focus) -> Views:
    views: Views = {}
    results = report.get("results", [])
    if report["command"] == "whatif":
        for page, part in pages("ranking", results, 16).items():
            views[page] = partial(bars.whatif_ranking, report, part)
    elif measured := accuracy.comparable(results):
        views["accuracy"] = partial(accuracy.measured_against_predicted, report, measured)
    elif timed := curves.timed(results):
        sweeps = report["command"] == "sweep"
        views = sweep_views(report, timed) if sweeps else timing_views(report, timed, focus)
    if report.get("trees"):
        views["tree"] = partial(tree_figure, report, focus.tree)
    elif focus.tree:
        raise InputError("--tree: the report has no trees; `synth --trees` writes them")
    if "resolved_fabric" in report or report["command"] == "topo":
        views.setdefault("fabric", partial(fabric_figure, report, None))
    return views or {"summary": partial(summary_figure, report)}
