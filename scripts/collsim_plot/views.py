"""Lists the figures (views) that reports have. The first view is the default."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from matplotlib.figure import Figure

from . import accuracy, bars, curves, overlay, peak, steps, style, triage, winners
from .cases import (Case, Comparison, algorithms_of, by_panel, cases_of, comparison_of, size_of,
                    timed_results)
from .deployment import deployment_figure
from .fabric import fabric_figure
from .report import (InputError, Item, Json, Source, elide, format_size, group_by, printable,
                     report_title)
from .summary import summary_figure
from .tree import tree_figure

Views = dict[str, Callable[[], Figure]]
MAX_CURVES = len(style.CASE_COLOURS)
MAX_LEADING_CURVES = 6  # more fabrics than this compare better as bars
MAX_PANELS = 4


@dataclass
class Selection:
    """What the user chose. A figure that shows one algorithm, size or tree takes it from here."""

    algorithm: str | None = None
    size: int | None = None
    tree: int = 0
    view: str | None = None
    title: str | None = None


def paginate(name: str, items: list[Item], per_page: int) -> dict[str, list[Item]]:
    """Splits `items` into pages that are called name, name-2, name-3 and so on."""
    return {name if first == 0 else f"{name}-{first // per_page + 1}": items[first:first + per_page]
            for first in range(0, len(items), per_page)}


def paginate_cases(name: str, cases: list[Case], per_page: int) -> dict[str, list[Case]]:
    """As paginate(), but a page holds `per_page` labels, for a few collectives."""
    pages = []
    for panels in paginate(name, list(by_panel(cases)), MAX_PANELS).values():
        by_label = group_by((case for case in cases if case.panel in panels),
                            lambda case: case.label)
        pages += [[case for own in lists for case in own]
                  for lists in paginate(name, list(by_label.values()), per_page).values()]
    return {page: own for page, (own,) in paginate(name, pages, 1).items()}


def only_on_request(views: Views, selection: Selection) -> Views:
    """Leaves out views that would say nothing, such as curves of one point, unless one is named."""
    return {name: draw for name, draw in views.items() if name == selection.view}


def selected_size(cases: list[Case], selection: Selection) -> int:
    """Returns --size, or else the largest size among those that the most cases have."""
    by_case = [{size_of(row) for row in case.results} for case in cases]
    sizes = sorted(set().union(*by_case))
    if selection.size is not None and selection.size not in sizes:
        raise InputError(f"--size: the report has only {', '.join(map(format_size, sizes))}")
    return selection.size or max(sizes[::-1], key=lambda size: sum(size in own for own in by_case))


def check_algorithm(results: list[Json], selection: Selection) -> None:
    known = dict.fromkeys(printable(row["algorithm"]) for row in results)
    if selection.algorithm and printable(selection.algorithm) not in known:
        raise InputError(f"--algorithm: the report has only {', '.join(known)}")


def single_views(report: Json, comparison: Comparison, selection: Selection,
                 heading: style.Heading) -> Views:
    """Returns the views of a `compare`, a `run` or a `predict`."""
    views: Views = {}
    cases, subject, note = comparison.cases, report_title(report), comparison.note
    size = selected_size(cases, selection)
    styles = style.series_styles(algorithms_of(cases))
    one_size = [row for row in timed_results(report["results"]) if size_of(row) == size]
    check_algorithm(report["results"] + cases[0].results, selection)
    at_size = f"At {format_size(size)}. {note}"
    panels = [("", cases[0])]
    if "groups" in report:
        views["slowdown"] = partial(bars.slowdown_figure,
                                    *heading.around(f"Slowdown of {subject}", at_size), one_size)
        panels = [(f"group {number}: {case.collective}, {case.setup.ranks} ranks", case)
                  for number, case in enumerate(cases)]
    if "explanation" in one_size[0]:
        check_algorithm(one_size, selection)
        named = [row for row in one_size if selection.algorithm in (None, row["algorithm"])]
        views["fabric"] = partial(fabric_figure, heading, report,
                                  min(named, key=lambda row: float(row["time_us"])))
        views["critical-path"] = partial(
            bars.critical_path_figure, *heading.around(f"Critical path of {subject}", at_size),
            one_size)
    if len(cases) == 1:
        if len({size_of(row) for row in cases[0].results}) == 1:
            views["peak"] = partial(peak.algorithms_figure, *heading.around(subject, at_size),
                                    cases[0], size, styles)
        elif curves.rivals_of(cases[0]):
            views["speedup"] = partial(curves.speedup_figure,
                                       *heading.around(f"Gain over NCCL: {subject}", note),
                                       cases[0], styles, selection.algorithm)
    for name in ("algbw", "time"):
        for page, own in paginate(name, panels, 12).items():
            views[page] = partial(curves.curves_figure, *heading.around(subject, note), own, styles,
                                  plot_time=name == "time")
    if len(cases) == 1 and len(styles) > 1:
        views.setdefault("peak", partial(peak.algorithms_figure, *heading.around(subject, at_size),
                                         cases[0], size, styles))
    return views


def overlay_views(comparison: Comparison, selection: Selection, heading: style.Heading) -> Views:
    """Returns the views that have a curve for each fabric or report."""
    views: Views = {}
    cases = [case for case in comparison.cases
             if (case.of(selection.algorithm) if selection.algorithm else case.results)]
    note, drawn = comparison.note, {case.label for case in cases}
    if lost := dict.fromkeys(case.label for case in comparison.cases if case.label not in drawn):
        note += f" No result for {elide('; '.join(lost), 160)}."
    titles, time_titles, gain_titles = (heading.around(prefix + comparison.subject, note)
                                        for prefix in ("", "Time of ", "Gain over NCCL: "))
    for page, own in paginate_cases("fabrics", cases, MAX_CURVES).items():
        views[page] = partial(overlay.overlay_figure, *titles, own, selection.algorithm)
    for page, own in paginate_cases("speedup", cases, MAX_CURVES).items():
        if any(overlay.rivals_named(case, selection.algorithm) for case in own):
            views[page] = partial(overlay.gain_figure, *gain_titles, own, selection.algorithm)
    for page, own in paginate_cases("time", cases, MAX_CURVES).items():
        views[page] = partial(overlay.overlay_figure, *time_titles, own, selection.algorithm,
                              plot_time=True)
    return views


def panel_views(comparison: Comparison, heading: style.Heading, styles: curves.Styles) -> Views:
    """Returns the views that have a panel for each fabric or report, and every algorithm."""
    views: Views = {}
    by_collective = group_by((case for case in comparison.cases if case.results),
                             lambda case: case.collective)
    for collective, cases in by_collective.items():
        name = "algbw" if len(by_collective) == 1 else f"algbw-{collective}"
        subject = comparison.subject.replace(", ".join(by_collective), collective, 1)
        for page, own in paginate(name, cases, 12).items():
            views[page] = partial(curves.curves_figure, *heading.around(subject, comparison.note),
                                  [(case.label, case) for case in own], styles)
    return views


def winner_views(report: Json, comparison: Comparison, heading: style.Heading,
                 styles: curves.Styles) -> Views:
    sizes = sorted({size_of(row) for row in report["results"]})
    titles = heading.around(f"The fastest algorithm: {comparison.subject}",
                            f"A tie goes to the one that wins for longer. {comparison.note}")
    rows = winners.rows_of(comparison.cases, report["cases"])
    return {page: partial(winners.winner_map, *titles, own, sizes, styles)
            for page, own in paginate("winners", rows, 60).items()}


def comparison_views(sources: list[Source], comparison: Comparison, selection: Selection,
                     heading: style.Heading) -> Views:
    """Returns the views of a sweep of collectives, or of several reports."""
    cases = comparison.cases
    results = [row for case in cases for row in case.results]
    check_algorithm(results, selection)
    styles = style.series_styles(algorithms_of(cases))
    size = selected_size(cases, selection) if results else 0
    note = f"At {format_size(size)}. {comparison.note}" if results else ""
    peaks: Views = {page: partial(peak.cases_figure, *heading.around(comparison.subject, note),
                                  own, size, styles, selection.algorithm)
                    for page, own in paginate_cases("peak", cases, 24).items()}
    overlays = overlay_views(comparison, selection, heading)
    panels = panel_views(comparison, heading, styles)
    maps: Views = {}
    if len(sources) == 1:
        maps = winner_views(sources[0].report, comparison, heading, styles)
        names = {winner["algorithm"] for case in sources[0].report["cases"]
                 for winner in case["winners"]}
        maps = maps if len(names) > 1 else only_on_request(maps, selection)
    if len({size_of(row) for row in results}) <= 1:
        return peaks | maps | only_on_request(overlays | panels, selection)
    labels = {case.label for case in cases}
    if len(labels) > MAX_LEADING_CURVES:
        return peaks | overlays | maps | panels
    if len(labels) == 1 and len(sources) == 1:
        return panels | maps | overlays | peaks
    return overlays | maps | peaks | panels


def step_views(sources: list[Source], heading: style.Heading) -> Views:
    report = sources[0].report
    if report["command"] == "whatif":
        titles = heading.around(f"What if: {report_title(report).replace('A', 'a', 1)}",
                                "The worst first.")
        unchanged = report["unchanged"]
        return {page: partial(steps.steps_figure, *titles,
                              [("no change", unchanged),
                               *((bars.change_label(row), row) for row in own)], unchanged)
                for page, own in paginate("ranking", report["results"], 24).items()}
    if len(sources) == 1 and report["command"] == "step":
        note = f"Layout {report['layout']}. " if "layout" in report else ""
        return {"step": partial(steps.breakdown_figure, *heading.around(
            report_title(report), f"{note}Simulated with profile {report['profile']}."), report)}
    found = steps.steps_of(sources)
    note = "Each is compared with the first."
    if len(sources) == 1:
        all_fit = all(row.get("fits_in_memory", True) for row in report["results"])
        note = "The fastest first." if all_fit else "The fastest first; those out of memory last."
    return {page: partial(steps.steps_figure, *heading.around(found.subject, note), own,
                          found.rows[0][1])
            for page, own in paginate("ranking", found.rows, 24).items()}


def measurement_views(report: Json, heading: style.Heading) -> Views:
    views: Views = {}
    subject = report_title(report)
    series = accuracy.series_by_algorithm(report) if report["command"] == "validate" else []
    if report["command"] == "triage":
        series = triage.titled_runs(report)
        verdict = report["diagnosis"][0]["sentences"][0] if len(report["diagnosis"]) == 1 else ""
        titles = heading.around(f"Measured and expected: {subject}", verdict)
        for page, own in paginate("measured", series, 4).items():
            views[page] = partial(triage.measured_figure, *titles, own)
    if series:
        views["accuracy"] = partial(accuracy.accuracy_figure, heading, report, series)
    return views


def views_of_one(source: Source, selection: Selection) -> Views:
    report, command = source.report, source.report["command"]
    heading = style.Heading(selection.title, source.label)
    views: Views = {}
    if steps.is_about_steps(report):
        views = step_views([source], heading)
    elif command == "whatif":
        for page, rows in paginate("ranking", report["results"], 16).items():
            views[page] = partial(bars.whatif_figure, heading, report, rows)
    elif command == "deploy":
        views["speedup"] = partial(deployment_figure, heading, report)
    elif command in ("validate", "triage"):
        views = measurement_views(report, heading)
    elif timed_results(report.get("results", [])):
        comparison = comparison_of([source])
        views = (comparison_views([source], comparison, selection, heading) if command == "sweep"
                 else single_views(report, comparison, selection, heading))
    if report.get("trees"):
        views["tree"] = partial(tree_figure, heading, report, selection.tree)
    if "resolved_fabric" in report or command == "topo":
        views.setdefault("fabric", partial(fabric_figure, heading, report, None))
    return views or {"summary": partial(summary_figure, heading, report)}


def quantity_of(source: Source) -> str:
    """Returns what a report would put on a shared axis, or says why it cannot share one."""
    report, command = source.report, source.report["command"]
    if command in ("step", "sweep") and steps.is_about_steps(report):
        return "training steps"
    if command == "bound":
        return "only a bound"
    if command not in ("compare", "sweep", "predict", "run", "validate", "triage"):
        raise InputError(f"{source.name}: a report of `{elide(command)}` cannot share an axis with"
                         " others; draw it alone")
    if not any(case.results for case in cases_of(report)):
        raise InputError(f"{source.name}: has no times to set beside the others; draw it alone")
    return "times by size"


def views_of(sources: list[Source], selection: Selection) -> Views:
    if selection.tree and not sources[0].report.get("trees"):
        raise InputError("--tree: the report has no trees; `synth --trees` writes them")
    if len(sources) == 1:
        return views_of_one(sources[0], selection)
    first, *others = map(quantity_of, sources)
    for source, quantity in zip(sources[1:], others):
        if quantity != first:
            raise InputError(f"{sources[0].name} has {first} and {source.name} has {quantity},"
                             " which cannot share an axis; draw them apart")
    heading = style.Heading(selection.title)
    if first == "training steps":
        return step_views(sources, heading)
    return comparison_views(sources, comparison_of(sources), selection, heading)


def subject_of(sources: list[Source]) -> str:
    """Returns what the reports are about, to head a page."""
    report = sources[0].report
    if len(sources) == 1 and report["command"] != "sweep":
        return report_title(report)
    if steps.is_about_steps(report):
        return steps.steps_of(sources).subject
    return comparison_of(sources).subject
