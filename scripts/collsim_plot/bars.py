"""Rankings: of what-if changes, of critical paths and of slowdowns."""

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from . import style
from .curves import BOUND_LINE
from .report import Json, number_text, shortened, size_text, subject


def change_label(result: Json) -> str:
    count = result.get("count", 1)
    return shortened(result["change"], 56) + (f"\nand {count - 1} like it" if count > 1 else "")


def whatif_ranking(report: Json, results: list[Json]) -> Figure:
    series = [("bound", "bound", "#555555", "")]
    note = "The worst first."
    if algorithm := report["inputs"].get("algorithm"):
        colour = style.looks_of([algorithm])[algorithm].colour
        series += [("present", f"{algorithm}, rerouted", colour, "////"),
                   ("rebuilt", f"{algorithm}, rebuilt", colour, ""),
                   ("forest", "new forest", style.GREEN, "")]
        note += (f" Simulated at {size_text(report['inputs']['size_bytes'])} with profile"
                 f" {shortened(report['profile'])}.")
    unchanged = report["unchanged"]
    rows = [unchanged, *results]
    labels = ["no change", *map(change_label, results)]
    figure = style.new_figure(10.5, 0.8 + (0.25 + 0.15 * len(series)) * len(rows),
                              f"What if: {subject(report)}", note)
    grid = style.panels(figure)
    axes = figure.add_subplot(grid[0, 0])
    step = 0.82 / len(series)
    for position, row in enumerate(rows):
        if lost := row.get("cut_off_ranks"):
            ranks = ", ".join(map(str, lost[:8])) + (", …" if len(lost) > 8 else "")
            axes.text(0, position, f" partition: cuts off rank{'s' * (len(lost) > 1)} {ranks}",
                      va="center", color=style.RED, fontweight="bold", fontsize=9)
            continue
        for index, (key, _, colour, hatch) in enumerate(series):
            value, before = row[f"{key}_algbw_GBps"], unchanged[f"{key}_algbw_GBps"]
            bars = axes.barh(position + (index - (len(series) - 1) / 2) * step, value or 0, step,
                             color=colour, hatch=hatch, edgecolor="white")
            text = "no result" if value is None else number_text(value)
            if key == "bound" and value is not None and not row.get("exact", True):
                text = "≤ " + text
            if value is not None and before and row is not unchanged:
                text += f" ({round(100 * (value / before - 1), 1) + 0:+.1f}%)"
            axes.bar_label(bars, [text], padding=4, fontsize=8, zorder=4,
                           bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.3})
    axes.margins(x=0.18)
    axes.set_xlabel("algbw (GB/s)")
    axes.grid(True, axis="x")
    style.label_rows(axes, labels)
    style.add_legend(figure, grid, [(name, Patch(facecolor=colour, hatch=hatch, edgecolor="white"))
                                    for _, name, colour, hatch in series])
    return figure


def result_label(result: Json) -> str:
    group = f"group {result['group']}: " if "group" in result else ""
    return group + shortened(result["algorithm"])


def critical_paths(report: Json, results: list[Json]) -> Figure:
    """`results` are of one size."""
    # Not the algorithms' colours, which stand for them alone.
    parts = [("latency", "#FDE725", ""), ("transfer", "#3B528B", ""),
             ("contention", "#5EC962", "///"), ("reduction", "#440154", "...")]
    results = sorted(results, key=lambda row: (row.get("group", 0), row["time_us"]))
    figure = style.new_figure(
        9, 1.1 + 0.36 * len(results), f"Critical path of {subject(report)}",
        f"At {size_text(results[0]['size_bytes'])}, with profile {shortened(report['profile'])}.")
    grid = style.panels(figure)
    axes = figure.add_subplot(grid[0, 0])
    starts = [0.0] * len(results)
    entries = []
    for name, colour, hatch in parts:
        times = [row["explanation"]["critical_path"][f"{name}_us"] for row in results]
        bars = axes.barh(range(len(results)), times, 0.7, left=starts, color=colour, hatch=hatch,
                         edgecolor="white", linewidth=0)
        starts = [start + time for start, time in zip(starts, times)]
        entries.append((name, bars))
    axes.bar_label(bars, map(number_text, starts), padding=4, fontsize=8)
    axes.set_xlim(0, max(starts) * 1.12)
    axes.set_xlabel("time (µs)")
    axes.grid(True, axis="x")
    style.label_rows(axes, [result_label(row) for row in results])
    style.add_legend(figure, grid, entries)
    return figure


def slowdowns(report: Json, results: list[Json]) -> Figure:
    """`results` are of one size."""
    looks = style.looks_of(row["algorithm"] for row in results)
    figure = style.new_figure(
        8, 0.9 + 0.34 * len(results), f"Slowdown of {subject(report)}",
        f"At {size_text(results[0]['size_bytes'])}, with profile {shortened(report['profile'])}.")
    axes = figure.add_subplot()
    for position, row in enumerate(results):
        look = looks[row["algorithm"]]
        bars = axes.barh(position, row["slowdown"], 0.7, color=look.colour, hatch=look.hatch,
                         edgecolor="white")
        axes.bar_label(bars, [f"{row['slowdown']:.2f}× ({number_text(row['time_us'])} µs)"],
                       padding=4, fontsize=8)
    axes.axvline(1, **BOUND_LINE)
    axes.margins(x=0.22)
    axes.set_xlabel("time together / time alone")
    style.label_rows(axes, [result_label(row) for row in results])
    return figure
