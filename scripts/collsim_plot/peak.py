"""Bars of bandwidth at one size: the fastest algorithms of each case, and its bound."""

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from . import style
from .bounds import bound_name, bound_value, draw_bound_bar
from .cases import NCCL, Bound, Case, algbw_of, by_panel, has_range, size_of
from .curves import NCCL_RANGE, Styles, nccl_by_size
from .report import Json, format_number, format_ratio

MAX_ALGORITHMS = 4
WHISKER: dict[str, object] = {"color": style.RED, "linewidth": 1.2, "marker": "|", "markersize": 5}


def ranked(case: Case, size: int) -> list[Json]:
    return sorted((row for row in case.results if size_of(row) == size), key=algbw_of, reverse=True)


def leaders(case: Case, size: int, chosen: str | None) -> list[Json]:
    """Returns the fastest results at `size`, and those of NCCL and of `chosen` in any event."""
    return [row for place, row in enumerate(ranked(case, size))
            if place < MAX_ALGORITHMS or row["algorithm"] in (NCCL, chosen)]


def draw_result(axes: style.Axes, case: Case, row: Json, look: style.SeriesStyle,
                place: tuple[float, float]) -> style.Legend:
    """Draws a bar with its value at `place`, a position and a thickness. Returns other marks."""
    position, thickness = place
    end = algbw_of(row)
    axes.barh(position, end, thickness, color=look.colour, hatch=look.hatch, edgecolor="white")
    text, marks = format_number(end), {}
    if has_range(row):
        slowest, end = algbw_of(row, "high_us"), algbw_of(row, "low_us")
        axes.plot([slowest, end], [position, position], **WHISKER)
        text += f" ({slowest:.3g} to {end:.3g})" if end < 999 else f" ({slowest:.0f} to {end:.0f})"
        marks[NCCL_RANGE] = Line2D([0, 1], [0, 0], **(WHISKER | {"marker": "None"}))
    elif row["algorithm"] != NCCL and (nccl := nccl_by_size(case).get(size_of(row))):
        text += f" ({format_ratio(nccl['time_us'] / row['time_us'])} NCCL)"
    style.label_bar(axes, text, end, position)
    return marks


def draw_bound(axes: style.Axes, bound: Bound, place: tuple[float, float],
               legend: style.Legend) -> None:
    draw_bound_bar(axes, bound, *place, legend)
    text = bound_value(bound) + " if switches reduce" * bound.switches_reduce
    style.label_bar(axes, text, bound.algbw, place[0], "#555555")


def finish_axes(axes: style.Axes, room_for_text: float) -> None:
    axes.set_xlim(0, axes.get_xlim()[1] * (1 + room_for_text))
    axes.set_xlabel("algbw (GB/s)")
    axes.grid(True, axis="x")


def algorithms_figure(title: str, note: str, case: Case, size: int, styles: Styles) -> Figure:
    """Draws a row for each algorithm of one case."""
    rows = ranked(case, size)
    bounds = case.bounds[::-1]
    figure = style.new_figure(7.4, 0.8 + 0.3 * (len(rows) + len(bounds)), title, note)
    grid = style.grid_with_legend(figure)
    axes = figure.add_subplot(grid[0, 0])
    marks: style.Legend = {}
    for position, bound in enumerate(bounds):
        draw_bound(axes, bound, (position, 0.8), {})
    for position, row in enumerate(rows, len(bounds)):
        marks |= draw_result(axes, case, row, styles[row["algorithm"]], (position, 0.7))
    finish_axes(axes, 0.25)
    style.set_row_labels(axes, [*(bound_name(Bound(bound.algbw, bound.exact)) for bound in bounds),
                                *(row["algorithm"] for row in rows)])
    style.add_legend(figure, grid, marks)
    return figure


def cases_figure(title: str, note: str, cases: list[Case], size: int, styles: Styles,
                 chosen: str | None) -> Figure:
    """Draws a group of bars for each case, and a panel for each collective."""
    panels = by_panel(cases)
    positions = {label: i for i, label in enumerate(dict.fromkeys(case.label for case in cases))}
    most_bars = max(1, *(len(leaders(case, size, chosen)) + bool(case.bounds) for case in cases))
    figure = style.new_figure(7.4 if len(panels) == 1 else 3.9 * len(panels),
                              0.9 + (0.16 + 0.17 * most_bars) * len(positions), title, note)
    grid = style.grid_with_legend(figure, 1, len(panels))
    thickness = 0.84 / most_bars
    series: style.Legend = {}
    marks: style.Legend = {}
    for column, (collective, own) in enumerate(panels.items()):
        axes = figure.add_subplot(grid[0, column])
        for case in own:
            rows, bounds = leaders(case, size, chosen), case.bounds[-1:]
            top = positions[case.label] - (len(rows) + len(bounds) - 1) / 2 * thickness
            if not rows and not bounds:
                style.label_bar(axes, "no result", 0, positions[case.label], style.GREY)
            for bound in bounds:
                draw_bound(axes, bound, (top, thickness), marks)
            for index, row in enumerate(rows, len(bounds)):
                look = styles[row["algorithm"]]
                marks |= draw_result(axes, case, row, look, (top + index * thickness, thickness))
                series[row["algorithm"]] = look.swatch()
        finish_axes(axes, 0.25 if len(panels) == 1 else 0.75)
        axes.set_title(collective)
        if column == 0:
            style.set_row_labels(axes, list(positions))
        else:
            axes.set(yticks=[], ylim=(len(positions) - 0.5, -0.5))
    style.add_legend(figure, grid, series, marks)
    return figure
