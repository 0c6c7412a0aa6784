"""Bar charts of what-if changes, critical paths and slowdowns."""

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from . import style
from .curves import BOUND_LINE
from .report import Json, elide, format_number, format_size, report_title


def change_label(result: Json) -> str:
    count = result.get("count", 1)
    return elide(result["change"], 56) + (f"\nand {count - 1} like it" if count > 1 else "")


def whatif_figure(report: Json, results: list[Json]) -> Figure:
    series = [("bound", "bound", "#555555", "")]
    note = "The worst first."
    if algorithm := report["inputs"].get("algorithm"):
        colour = style.series_styles([algorithm])[algorithm].colour
        series += [("present", f"{algorithm}, rerouted", colour, "////"),
                   ("rebuilt", f"{algorithm}, rebuilt", colour, ""),
                   ("forest", "new forest", style.GREEN, "")]
        note += (f" Simulated at {format_size(report['inputs']['size_bytes'])} with profile"
                 f" {elide(report['profile'])}.")
    unchanged = report["unchanged"]
    rows = [unchanged, *results]
    labels = ["no change", *map(change_label, results)]
    figure = style.new_figure(10.5, 0.8 + (0.25 + 0.15 * len(series)) * len(rows),
                              f"What if: {report_title(report)}", note)
    grid = style.grid_with_legend(figure)
    axes = figure.add_subplot(grid[0, 0])
    step = 0.82 / len(series)
    for position, row in enumerate(rows):
        if cut_off := row.get("cut_off_ranks"):
            ranks = ", ".join(map(str, cut_off[:8])) + (", …" if len(cut_off) > 8 else "")
            axes.text(0, position, f" partition: cuts off rank{'s' * (len(cut_off) > 1)} {ranks}",
                      va="center", color=style.RED, fontweight="bold", fontsize=9)
            continue
        for index, (key, _, colour, hatch) in enumerate(series):
            value, before = row[f"{key}_algbw_GBps"], unchanged[f"{key}_algbw_GBps"]
            bars = axes.barh(position + (index - (len(series) - 1) / 2) * step, value or 0, step,
                             color=colour, hatch=hatch, edgecolor="white")
            text = "no result" if value is None else format_number(value)
            if key == "bound" and value is not None and not row.get("exact", True):
                text = "≤ " + text
            if value is not None and before and row is not unchanged:
                text += f" ({round(100 * (value / before - 1), 1) + 0:+.1f}%)"
            axes.bar_label(bars, [text], padding=4, fontsize=8, zorder=4,
                           bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.3})
    axes.margins(x=0.18)
    axes.set_xlabel("algbw (GB/s)")
    axes.grid(True, axis="x")
    style.set_row_labels(axes, labels)
    style.add_legend(figure, grid, [(name, Patch(facecolor=colour, hatch=hatch, edgecolor="white"))
                                    for _, name, colour, hatch in series])
    return figure


def result_label(result: Json) -> str:
    group = f"group {result['group']}: " if "group" in result else ""
    return group + elide(result["algorithm"])


def critical_path_figure(report: Json, results: list[Json]) -> Figure:
    """Splits each result's time into the parts of its critical path. `results` share one size."""
    # These differ from the colours in style.ALGORITHMS, which always mean an algorithm.
    parts = [("latency", "#FDE725", ""), ("transfer", "#3B528B", ""),
             ("contention", "#5EC962", "///"), ("reduction", "#440154", "...")]
    results = sorted(results, key=lambda row: (row.get("group", 0), row["time_us"]))
    figure = style.new_figure(
        9, 1.1 + 0.36 * len(results), f"Critical path of {report_title(report)}",
        f"At {format_size(results[0]['size_bytes'])}, with profile {elide(report['profile'])}.")
    grid = style.grid_with_legend(figure)
    axes = figure.add_subplot(grid[0, 0])
    starts = [0.0] * len(results)
    entries = []
    for name, colour, hatch in parts:
        times = [row["explanation"]["critical_path"][f"{name}_us"] for row in results]
        bars = axes.barh(range(len(results)), times, 0.7, left=starts, color=colour, hatch=hatch,
                         edgecolor="white", linewidth=0)
        starts = [start + time for start, time in zip(starts, times)]
        entries.append((name, bars))
    axes.bar_label(bars, map(format_number, starts), padding=4, fontsize=8)
    axes.set_xlim(0, max(starts) * 1.12)
    axes.set_xlabel("time (µs)")
    axes.grid(True, axis="x")
    style.set_row_labels(axes, [result_label(row) for row in results])
    style.add_legend(figure, grid, entries)
    return figure


def slowdown_figure(report: Json, results: list[Json]) -> Figure:
    """Shows how much concurrent groups slow each other. `results` share one size."""
    styles = style.series_styles(row["algorithm"] for row in results)
    figure = style.new_figure(
        8, 0.9 + 0.34 * len(results), f"Slowdown of {report_title(report)}",
        f"At {format_size(results[0]['size_bytes'])}, with profile {elide(report['profile'])}.")
    axes = figure.add_subplot()
    for position, row in enumerate(results):
        bar_style = styles[row["algorithm"]]
        bars = axes.barh(position, row["slowdown"], 0.7, color=bar_style.colour,
                         hatch=bar_style.hatch, edgecolor="white")
        axes.bar_label(bars, [f"{row['slowdown']:.2f}× ({format_number(row['time_us'])} µs)"],
                       padding=4, fontsize=8)
    axes.axvline(1, **BOUND_LINE)
    axes.margins(x=0.22)
    axes.set_xlabel("time together / time alone")
    style.set_row_labels(axes, [result_label(row) for row in results])
    return figure
