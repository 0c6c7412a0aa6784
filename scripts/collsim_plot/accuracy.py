"""Plots measured times against predicted times."""

import statistics

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from . import style
from .report import Json, group_by, report_title


def measured_results(results: list[Json]) -> list[Json]:
    """Returns the results that have a size, a measured time and a predicted time."""
    return [row for row in results
            if row.get("measured_us") and row.get("predicted_us") and row.get("size_bytes")]


def accuracy_figure(report: Json, results: list[Json]) -> Figure:
    def error_of(row: Json) -> float:
        return float(row["predicted_us"] / row["measured_us"] - 1)

    # A log's rows are grouped by collective, since their algorithm may be only our guess.
    key = "algorithm" if report["command"] == "validate" else "collective"
    several_types = len({row.get("type") for row in results}) > 1
    series = group_by(results,
                      lambda row: f"{row[key]}, {row['type']}" if several_types else str(row[key]))
    styles = style.series_styles(series)
    if key == "collective":
        colours = [style.BLUE, style.ORANGE, style.GREEN, style.RED, style.SKY, style.PINK]
        styles = {name: style.SeriesStyle(colours[i % 6], "osD^vP"[i % 6], 0)
                  for i, name in enumerate(series)}
    errors = [abs(error_of(row)) for row in results]
    figure = style.new_figure(
        11.5, 4.2, f"Measured and predicted: {report_title(report)}",
        f"{len(errors)} points; the median error is {statistics.median(errors):.1%}, and the worst"
        f" {max(errors):.1%}.")
    grid = style.grid_with_legend(figure, 1, 2)
    time_axes, error_axes = figure.add_subplot(grid[0, 0]), figure.add_subplot(grid[0, 1])
    for name, rows in series.items():
        rows.sort(key=lambda row: int(row["size_bytes"]))
        time_axes.plot([row["measured_us"] for row in rows], [row["predicted_us"] for row in rows],
                       **(styles[name].line() | {"linestyle": ""}))
        error_axes.plot([row["size_bytes"] for row in rows], [error_of(row) for row in rows],
                        **styles[name].line())
    values = [row[field] for row in results for field in ("measured_us", "predicted_us")]
    limits = [min(values) / 1.5, max(values) * 1.5]
    time_axes.plot(limits, limits, color="black", linewidth=1, zorder=1)
    band = time_axes.fill_between(limits, [limit * 0.9 for limit in limits],
                                  [limit * 1.1 for limit in limits], color="#DDDDDD", zorder=0)
    time_axes.set(xscale="log", yscale="log", xlim=limits, ylim=limits, xlabel="measured time (µs)",
                  ylabel="predicted time (µs)")
    for axis in (time_axes.xaxis, time_axes.yaxis):
        style.set_decimal_log_ticks(axis)
    error_axes.axhspan(-0.1, 0.1, color="#DDDDDD", zorder=0)
    error_axes.axhline(0, color="black", linewidth=1, zorder=1)
    error_axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    error_axes.set_ylabel("error (predicted / measured − 1)")
    style.set_size_axis(error_axes, (row["size_bytes"] for row in results), 5)
    time_axes.grid(True)
    error_axes.grid(True)
    style.add_legend(figure, grid, [
        *((name, Line2D([], [], **line_style.line())) for name, line_style in styles.items()),
        ("within 10%", band)])
    return figure
