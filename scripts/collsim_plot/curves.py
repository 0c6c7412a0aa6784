"""Plots bandwidth or time against size."""

import math
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from . import style
from .report import Json, elide, format_number, group_by


@dataclass
class Panel:
    """One subplot. `bound` is the upper bound on algbw, in GB/s."""

    title: str
    results: list[Json]
    bound: float | None = None


BOUND_LINE: dict[str, Any] = {"color": "black", "linestyle": (0, (6, 3)), "linewidth": 1.2}


def algbw_of(result: Json) -> float:
    return float(result["size_bytes"] / result["time_us"] / 1e3)


def timed_results(results: list[Json]) -> list[Json]:
    """Returns the results with a nonzero time and size, which logarithmic axes can show."""
    return [row for row in results if row.get("time_us") and row.get("size_bytes")]


def draw_panel(axes: style.Axes, panel: Panel, styles: dict[str, style.SeriesStyle],
               plot_time: bool) -> None:
    for algorithm, rows in group_by(panel.results, lambda row: str(row["algorithm"])).items():
        rows.sort(key=lambda row: int(row["size_bytes"]))
        axes.plot([row["size_bytes"] for row in rows],
                  [row["time_us"] if plot_time else algbw_of(row) for row in rows],
                  **styles[algorithm].line())
    if panel.bound and not plot_time:
        axes.axhline(panel.bound, **BOUND_LINE)
        label = f"bound {format_number(panel.bound)} GB/s"
        if any(algbw_of(row) > panel.bound * 1.000001 for row in panel.results):
            label += ", unless switches reduce"
        axes.annotate(label, (0.02, panel.bound), xycoords=("axes fraction", "data"), xytext=(0, 3),
                      textcoords="offset points", fontsize=9)
    axes.set_title("\n".join(elide(part, 44) for part in panel.title.split(" + ", 2)))
    axes.grid(True)


def curves_figure(title: str, note: str, panels: list[Panel], styles: dict[str, style.SeriesStyle],
                  plot_time: bool = False) -> Figure:
    """Draws the panels on one scale, so that they can be compared by eye."""
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    width, height = (6.6, 4.2) if len(panels) == 1 else (3.8, 2.9)
    figure = style.new_figure(width * columns + 1.9, height * rows, title, note)
    grid = style.grid_with_legend(figure, rows, columns)
    results = [result for panel in panels for result in panel.results]
    top = max([*map(algbw_of, results), *(panel.bound or 0 for panel in panels)])
    first_axes = None
    for index, panel in enumerate(panels):
        axes = figure.add_subplot(grid[index // columns, index % columns], sharey=first_axes)
        first_axes = first_axes or axes
        draw_panel(axes, panel, styles, plot_time)
        style.set_size_axis(axes, (row["size_bytes"] for row in results), 7 if width > 5 else 4)
        if index % columns == 0:
            axes.set_ylabel("time (µs)" if plot_time else "algbw (GB/s)")
    if plot_time:
        axes.set_yscale("log")
        style.set_decimal_log_ticks(axes.yaxis)
    else:
        axes.set_ylim(0, top * 1.12)
    shown = {result["algorithm"] for result in results}
    style.add_legend(figure, grid, [(name, Line2D([], [], **line_style.line()))
                                    for name, line_style in styles.items() if name in shown])
    return figure
