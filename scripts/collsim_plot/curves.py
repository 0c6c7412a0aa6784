"""Plots each algorithm against size: its bandwidth, its time, or its gain over NCCL."""

import math
from collections.abc import Callable

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from . import style
from .bounds import draw_bound_line
from .cases import NCCL, Case, algbw_of, algorithms_of, fastest_by_size, has_range, size_of
from .report import Json, elide, group_by, wrap

Styles = dict[str, style.SeriesStyle]
# Turns one of a result's times, named by its field, into the value on the y axis.
Measure = Callable[[Json, str], float]
NCCL_RANGE = "NCCL's range (4 of 5 real runs)"
MAX_COLOURED = 7


def time_of(result: Json, time_field: str) -> float:
    return float(result[time_field])


def measure_for(plot_time: bool) -> Measure:
    if plot_time:
        return time_of
    return algbw_of


def draw_curve(axes: style.Axes, rows: list[Json], measure: Measure, **line: object) -> None:
    axes.plot([size_of(row) for row in rows], [measure(row, "time_us") for row in rows], **line)


def draw_range(axes: style.Axes, rows: list[Json], measure: Measure, colour: str,
               alpha: float = 0.18) -> style.Legend:
    """Shades the range of those `rows` that have one, and returns its legend entry, if any."""
    if not any(map(has_range, rows)):
        return {}
    lows, highs = ([measure(row, field) if has_range(row) else math.nan for row in rows]
                   for field in ("low_us", "high_us"))
    return {NCCL_RANGE: style.draw_band(axes, [size_of(row) for row in rows], lows, highs, colour,
                                        alpha)}


def draw_methods(axes: style.Axes, rows: list[Json], measure: Measure) -> style.Legend:
    """Draws NCCL as one line, whose markers tell the method that it chose at each size."""
    draw_curve(axes, rows, measure, color=style.NCCL.colour, linewidth=1.2)
    by_method = group_by(rows, lambda row: str(row["method"]))
    legend = {}
    for method, look in style.case_styles(by_method).items():
        mark = look.line() | {"linestyle": "", "markersize": 6}
        draw_curve(axes, by_method[method], measure, **mark)
        legend[method] = Line2D([], [], **mark)
    return legend


def draw_floor(axes: style.Axes, case: Case) -> style.Legend:
    rows = fastest_by_size([row for row in case.results if row.get("floor_us")])
    if not rows:
        return {}
    floor, = axes.plot([size_of(row) for row in rows], [row["floor_us"] for row in rows],
                       color="black", linewidth=1.3, marker="_" if len(rows) == 1 else "None")
    return {"floor: no algorithm is faster": floor}


def set_value_axis(axes: style.Axes, plot_time: bool) -> None:
    if plot_time:
        axes.set_yscale("log")
        style.set_decimal_log_ticks(axes.yaxis)
    else:
        axes.set_ylim(0, axes.get_ylim()[1] * 1.05)


def value_name(plot_time: bool) -> str:
    return "time (µs)" if plot_time else "algbw (GB/s)"


def curves_figure(title: str, note: str, panels: list[tuple[str, Case]], styles: Styles,
                  plot_time: bool = False) -> Figure:
    """Draws a titled panel for each case, all on one scale so that they compare by eye."""
    figure, grid, all_axes = style.new_panels(len(panels), title, note)
    measure = measure_for(plot_time)
    cases = [case for _, case in panels]
    series: style.Legend = {}
    marks: style.Legend = {}
    by_method = len(cases) == 1 and all("method" in row for row in cases[0].results)
    for axes, (name, case) in zip(all_axes, panels):
        if by_method:
            series |= draw_methods(axes, case.of(NCCL), measure)
        else:
            for algorithm in algorithms_of([case]):
                draw_curve(axes, case.of(algorithm), measure, **styles[algorithm].line())
                series[algorithm] = styles[algorithm].handle()
        marks |= draw_range(axes, case.of(NCCL), measure, style.NCCL.colour)
        if plot_time:
            marks |= draw_floor(axes, case)
        else:
            for index, bound in enumerate(case.bounds):
                draw_bound_line(axes, bound, marks, 0.02 + 0.33 * index)
        axes.set_title(wrap(name, 40))
        style.set_size_axis(axes, (size_of(row) for other in cases for row in other.results),
                            7 if len(panels) == 1 else 4)
        if axes.get_subplotspec().is_first_col():
            axes.set_ylabel(value_name(plot_time))
    set_value_axis(all_axes[0], plot_time)
    style.add_legend(figure, grid, series, marks)
    return figure


def nccl_by_size(case: Case) -> dict[int, Json]:
    return {size_of(row): row for row in case.of(NCCL)}


def rivals_of(case: Case) -> list[Json]:
    """Returns the results that can be set against one of NCCL's, in order of size."""
    nccl = nccl_by_size(case)
    return sorted((row for row in case.results
                   if row["algorithm"] != NCCL and size_of(row) in nccl), key=size_of)


def set_speedup_axis(axes: style.Axes) -> None:
    axes.set_ylim(0, max(axes.get_ylim()[1], 1.15))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}×"))


def speedup_figure(title: str, note: str, case: Case, styles: Styles,
                   chosen: str | None) -> Figure:
    """Draws each algorithm's speed over NCCL's. Of many, those that never lead are grey."""
    nccl, rivals = nccl_by_size(case), rivals_of(case)

    def speedup(row: Json, time_field: str) -> float:
        return float(nccl[size_of(row)]["time_us"] / row[time_field])

    by_algorithm = group_by(rivals, lambda row: str(row["algorithm"]))
    coloured = set(by_algorithm)
    if len(coloured) > MAX_COLOURED:
        coloured &= {chosen, *(row["algorithm"] for row in fastest_by_size(rivals))}
    figure, grid, (axes,) = style.new_panels(1, title, note)
    legend: style.Legend = {}
    grey: dict[str, object] = {"color": "#C4C4C4", "linewidth": 0.9, "zorder": 1.5}
    for algorithm, rows in by_algorithm.items():
        if algorithm in coloured:
            draw_curve(axes, rows, speedup, **styles[algorithm].line())
            legend[algorithm] = styles[algorithm].handle()
        else:
            draw_curve(axes, rows, speedup, **grey)
    if others := [name for name in by_algorithm if name not in coloured]:
        legend[elide("the others: " + ", ".join(others), 240)] = Line2D([], [], **grey)
    legend["NCCL"] = axes.axhline(1, color=style.NCCL.colour, linewidth=1.8, zorder=1.8)
    legend |= draw_range(axes, case.of(NCCL), speedup, style.NCCL.colour)
    style.set_size_axis(axes, nccl)
    set_speedup_axis(axes)
    axes.set_ylabel("speed over NCCL's")
    style.add_legend(figure, grid, legend)
    return figure
