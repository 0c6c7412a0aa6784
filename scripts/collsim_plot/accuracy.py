"""Measured times against predicted ones."""

import statistics

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from . import style
from .report import Json, grouped, subject


def comparable(results: list[Json]) -> list[Json]:
    return [row for row in results
            if row.get("measured_us") and row.get("predicted_us") and row.get("size_bytes")]


def measured_against_predicted(report: Json, results: list[Json]) -> Figure:
    def error_of(row: Json) -> float:
        return float(row["predicted_us"] / row["measured_us"] - 1)

    # A log's rows are of collectives, whichever algorithm the library was thought to choose.
    key = "algorithm" if report["command"] == "validate" else "collective"
    typed = len({row.get("type") for row in results}) > 1
    series = grouped(results, lambda row: f"{row[key]}, {row['type']}" if typed else str(row[key]))
    looks = style.looks_of(series)
    if key == "collective":
        colours = [style.BLUE, style.ORANGE, style.GREEN, style.RED, style.SKY, style.PINK]
        looks = {name: style.Look(colours[i % 6], "osD^vP"[i % 6], 0)
                 for i, name in enumerate(series)}
    errors = [abs(error_of(row)) for row in results]
    figure = style.new_figure(
        11.5, 4.2, f"Measured and predicted: {subject(report)}",
        f"{len(errors)} points; the median error is {statistics.median(errors):.1%}, and the worst"
        f" {max(errors):.1%}.")
    grid = style.panels(figure, 1, 2)
    times, misses = figure.add_subplot(grid[0, 0]), figure.add_subplot(grid[0, 1])
    for name, rows in series.items():
        rows.sort(key=lambda row: int(row["size_bytes"]))
        times.plot([row["measured_us"] for row in rows], [row["predicted_us"] for row in rows],
                   **(looks[name].line() | {"linestyle": ""}))
        misses.plot([row["size_bytes"] for row in rows], [error_of(row) for row in rows],
                    **looks[name].line())
    values = [row[field] for row in results for field in ("measured_us", "predicted_us")]
    ends = [min(values) / 1.5, max(values) * 1.5]
    times.plot(ends, ends, color="black", linewidth=1, zorder=1)
    band = times.fill_between(ends, [end * 0.9 for end in ends], [end * 1.1 for end in ends],
                              color="#DDDDDD", zorder=0)
    times.set(xscale="log", yscale="log", xlim=ends, ylim=ends, xlabel="measured time (µs)",
              ylabel="predicted time (µs)")
    for axis in (times.xaxis, times.yaxis):
        style.plain_log_ticks(axis)
    misses.axhspan(-0.1, 0.1, color="#DDDDDD", zorder=0)
    misses.axhline(0, color="black", linewidth=1, zorder=1)
    misses.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    misses.set_ylabel("error (predicted / measured − 1)")
    style.size_axis(misses, (row["size_bytes"] for row in results), 5)
    times.grid(True)
    misses.grid(True)
    style.add_legend(figure, grid, [
        *((name, Line2D([], [], **look.line())) for name, look in looks.items()),
        ("within 10%", band)])
    return figure
