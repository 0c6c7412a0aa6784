"""Plots several fabrics, or several reports, on one axis: a curve for each."""

from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from . import curves, style
from .bounds import draw_bound_marks
from .cases import NCCL, Case, algorithms_of, by_panel, fastest_by_size, size_of
from .report import Json, wrap

# With more cases than this, NCCL's curves get a panel of their own beside the fastest ones.
MAX_CASES_WITH_TWO_CURVES = 3
NCCL_LINE: dict[str, object] = {"linestyle": (0, (4, 2)), "linewidth": 1.3}


@dataclass
class Panel:
    title: str
    cases: list[Case]
    algorithm: str | None  # None for the fastest at each size
    with_nccl: bool = False

    def rows(self, case: Case) -> list[Json]:
        return case.of(self.algorithm) if self.algorithm else fastest_by_size(case.results)


def panels_of(cases: list[Case], algorithm: str | None) -> list[Panel]:
    panels = []
    for collective, own in by_panel(cases).items():
        if algorithm or not any(map(curves.rivals_of, cases)):
            panels.append(Panel(collective, own, algorithm))
        elif len({case.label for case in cases}) <= MAX_CASES_WITH_TWO_CURVES:
            panels.append(Panel(collective, own, None, with_nccl=True))
        else:
            prefix = f"{collective}: " * bool(collective)
            panels += [Panel(f"{prefix}NCCL", own, NCCL),
                       Panel(f"{prefix}the fastest algorithm", own, None)]
    return panels


def curve_lines(cases: list[Case]) -> dict[str, dict[str, Any]]:
    """Returns each label's line. Every second has large open markers, so that ties stay visible."""
    open_markers = {"markerfacecolor": "none", "markersize": 8}
    return {label: look.line() | (open_markers if index % 2 else {}) for index, (label, look)
            in enumerate(style.case_styles(case.label for case in cases).items())}


def band_alpha(cases: list[Case]) -> float:
    return max(0.05, min(0.18, 0.5 / len(cases)))


def range_entry(drawn: style.Legend, name: str = curves.NCCL_RANGE) -> style.Legend:
    """Returns one grey legend entry for the bands of every colour, if any was drawn."""
    return {name: Patch(facecolor=style.NCCL.colour, alpha=0.18)} if drawn else {}


def curve_note(cases: list[Case], algorithm: str | None) -> str:
    names = [algorithm] if algorithm else algorithms_of(cases)
    if len(names) == 1:
        return "" if names == ["measured"] else f"The algorithm is {names[0]}."
    if all(len(algorithms_of([case])) <= 1 for case in cases):
        return ""
    if any(len({frozenset(algorithms_of([case])) for case in own}) > 1
           for own in by_panel(cases).values()):
        return "At each size, the fastest algorithm; not all ran the same ones."
    among = ", ".join(names) if len(names) <= 5 else "the algorithms that ran"
    return f"At each size, the fastest of {among}."


def overlay_figure(title: str, note: str, cases: list[Case], algorithm: str | None,
                   plot_time: bool = False) -> Figure:
    panels = panels_of(cases, algorithm)
    paired = not algorithm and any(panel.algorithm for panel in panels)
    figure, grid, all_axes = style.new_panels(
        len(panels), title, f"{note} {curve_note(cases, algorithm)}".strip(), columns=2 * paired,
        share_y=len(by_panel(cases)) == 1)
    lines = curve_lines(cases)
    measure = curves.measure_for(plot_time)
    series: style.Legend = {}
    marks: style.Legend = {}
    for index, (axes, panel) in enumerate(zip(all_axes, panels)):
        if paired and index % 2 and len(panels) > 2:
            axes.sharey(all_axes[index - 1])
        shown = [case for case in panel.cases if panel.rows(case)]
        for case in shown:
            line, rows = lines[case.label], panel.rows(case)
            curves.draw_curve(axes, rows, measure, **line)
            series[case.label] = Line2D([], [], **line)
            if panel.with_nccl and curves.rivals_of(case):
                rows = case.of(NCCL)
                curves.draw_curve(axes, rows, measure, color=line["color"], **NCCL_LINE,
                                  marker="_" * (len(rows) == 1))
                marks["NCCL"] = Line2D([], [], color=style.NCCL.colour, **NCCL_LINE)
            marks |= range_entry(curves.draw_range(axes, rows, measure, line["color"],
                                                   band_alpha(shown)))
        style.set_size_axis(axes, (size_of(row) for case in cases for row in case.results),
                            7 if len(panels) == 1 else 4)
        bounds = [(case.bounds, lines[case.label]["color"]) for case in shown if case.bounds]
        if bounds and not plot_time:
            draw_bound_marks(axes, bounds, marks)
        axes.set_title(wrap(panel.title, 44))
        if axes.get_subplotspec().is_first_col():
            axes.set_ylabel(curves.value_name(plot_time))
    for axes in all_axes[::2 if paired else 1]:
        curves.set_value_axis(axes, plot_time)
    style.add_legend(figure, grid, series, marks)
    return figure


def draw_gain(axes: style.Axes, case: Case, algorithm: str | None, line: dict[str, Any],
              alpha: float) -> style.Legend:
    """Draws NCCL's time over that of its fastest rival, and the band that NCCL's range gives."""
    rivals = {size_of(row): row for row in fastest_by_size(rivals_named(case, algorithm))}
    rows = [row for row in case.of(NCCL) if size_of(row) in rivals]

    def gain(row: Json, time_field: str) -> float:
        return float(row[time_field] / rivals[size_of(row)]["time_us"])

    curves.draw_curve(axes, rows, gain, **line)
    return curves.draw_range(axes, rows, gain, line["color"], alpha)


def rivals_named(case: Case, algorithm: str | None) -> list[Json]:
    return [row for row in curves.rivals_of(case) if algorithm in (None, NCCL, row["algorithm"])]


def gain_figure(title: str, note: str, cases: list[Case], algorithm: str | None) -> Figure:
    lines = curve_lines(cases)
    panels = {name: shown for name, own in by_panel(cases).items()
              if (shown := [case for case in own if rivals_named(case, algorithm)])}
    names = {row["algorithm"] for case in cases for row in rivals_named(case, algorithm)}
    rival = names.pop() if len(names) == 1 else "the fastest other algorithm"
    figure, grid, all_axes = style.new_panels(
        len(panels), title, f"{note} NCCL's time over that of {rival}, on the same fabric.")
    series: style.Legend = {}
    marks: style.Legend = {}
    for axes, (collective, shown) in zip(all_axes, panels.items()):
        marks["as fast as NCCL"] = axes.axhline(1, color=style.NCCL.colour, linewidth=1.8)
        for case in shown:
            band = draw_gain(axes, case, algorithm, lines[case.label], band_alpha(shown))
            series[case.label] = Line2D([], [], **lines[case.label])
            marks |= range_entry(band, "from NCCL's range (4 of 5 real runs)")
        style.set_size_axis(axes, (size_of(row) for case in shown for row in case.results),
                            7 if len(panels) == 1 else 4)
        axes.set_title(collective)
        if axes.get_subplotspec().is_first_col():
            axes.set_ylabel("speed over NCCL's")
    curves.set_speedup_axis(all_axes[0])
    style.add_legend(figure, grid, series, marks)
    return figure
