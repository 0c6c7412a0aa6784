"""Plots each run of a triage against what NCCL should have given."""

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from . import style
from .cases import algbw_of, run_details, runs_of, size_of
from .curves import NCCL_RANGE, Measure, draw_range
from .report import Json, printable, wrap

MEASURED = style.SeriesStyle(style.BLUE, "o", 0)
EXPECTED: dict[str, object] = {"color": style.NCCL.colour, "linewidth": 1.3}
SLOW: dict[str, object] = {"color": style.RED, "marker": "o", "markersize": 6, "linestyle": ""}


def titled_runs(report: Json) -> list[tuple[str, list[Json]]]:
    """Returns the results of each run that has predictions, under its name and its verdict."""
    runs = runs_of(report)
    titled = []
    for (diagnosis, rows), words in zip(runs, run_details(runs)):
        name = printable(", ".join([rows[0]["collective"], *words]))
        verdict = diagnosis.get("verdict") or diagnosis["sentences"][0].partition(":")[0]
        if predicted := [row for row in rows if row.get("predicted_us")]:
            titled.append((f"{name}: {verdict}", predicted))
    return titled


def busbw_of(row: Json, time_field: str) -> float:
    return algbw_of(row, time_field) * float(row["busbw_GBps"] / row["algbw_GBps"])


def share_of_expected(row: Json, time_field: str) -> float:
    return float(row["predicted_us"] / row[time_field])


def draw_run(axes: style.Axes, rows: list[Json], measure: Measure) -> style.Legend:
    def draw(points: list[Json], time_field: str, line: dict[str, object]) -> Line2D:
        axes.plot([size_of(row) for row in points], [measure(row, time_field) for row in points],
                  **line)
        return Line2D([], [], **line)

    legend = {"measured": draw(rows, "measured_us", MEASURED.line() | {"zorder": 3})}
    if slow := [row for row in rows if row["measured_us"] > row.get("high_us", float("inf"))]:
        legend["measured, slower than the range"] = draw(slow, "measured_us", SLOW | {"zorder": 4})
    one_size = size_of(rows[0]) == size_of(rows[-1])
    legend["expected"] = draw(rows, "predicted_us", EXPECTED | {"marker": "_" * one_size})
    if band := draw_range(axes, rows, measure, style.NCCL.colour):
        legend["expected range (4 of 5 real runs)"] = band[NCCL_RANGE]
    style.set_size_axis(axes, map(size_of, rows), 5)
    axes.set_ylim(0, axes.get_ylim()[1] * 1.03)
    return legend


def measured_figure(title: str, note: str, runs: list[tuple[str, list[Json]]]) -> Figure:
    """Draws each run twice: its busbw shows the large sizes, and its ratio the small ones too."""
    figure, grid, panels = style.new_panels(2 * len(runs), title, note, columns=2, share_y=False)
    legend: style.Legend = {}
    for (name, rows), busbw_axes, ratio_axes in zip(runs, panels[::2], panels[1::2]):
        legend |= draw_run(busbw_axes, rows, busbw_of)
        draw_run(ratio_axes, rows, share_of_expected)
        busbw_axes.set_title(wrap(name, 50), loc="left", fontweight="bold")
        busbw_axes.set_ylabel("busbw (GB/s)")
        ratio_axes.set_ylabel("share of expected speed")
        ratio_axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.0%}"))
    style.add_legend(figure, grid, legend)
    return figure
