"""Bar charts of what-if changes, critical paths and slowdowns."""

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from . import style
from .bounds import bound_value, draw_bound_bar
from .cases import Bound, is_exact
from .report import Json, elide, format_change, format_number, format_size, printable, report_title


def change_label(result: Json) -> str:
    count = result.get("count", 1)
    return printable(result["change"]) + (f"\nand {count - 1} like it" if count > 1 else "")


def draw_partition(axes: style.Axes, cut_off: list[int], position: int) -> None:
    ranks = ", ".join(map(str, cut_off[:8])) + (", …" if len(cut_off) > 8 else "")
    axes.text(0, position, f" partition: cuts off rank{'s' * (len(cut_off) > 1)} {ranks}",
              va="center", color=style.RED, fontweight="bold", fontsize=9)


def whatif_figure(heading: style.Heading, report: Json, results: list[Json]) -> Figure:
    series = [("bound", "bound", "", "")]
    note = "The worst first."
    if algorithm := report["inputs"].get("algorithm"):
        colour = style.series_styles([algorithm])[algorithm].colour
        series += [("present", f"{algorithm}, rerouted", colour, "////"),
                   ("rebuilt", f"{algorithm}, rebuilt", colour, ""),
                   ("forest", "new forest", style.GREEN, "")]
        note += (f" Simulated at {format_size(report['inputs']['size_bytes'])} with profile"
                 f" {elide(report['profile'])}.")
    unchanged = report["unchanged"] | {"exact": is_exact(report["bound"])}
    rows = [unchanged, *results]
    figure = style.new_figure(7.4, 0.8 + (0.2 + 0.16 * len(series)) * len(rows),
                              *heading.around(f"What if: {report_title(report)}", note))
    grid = style.grid_with_legend(figure)
    axes = figure.add_subplot(grid[0, 0])
    step = 0.82 / len(series)
    legend: style.Legend = {}
    for position, row in enumerate(rows):
        if cut_off := row.get("cut_off_ranks"):
            draw_partition(axes, cut_off, position)
            continue
        for index, (key, name, colour, hatch) in enumerate(series):
            value, before = row[f"{key}_algbw_GBps"], unchanged[f"{key}_algbw_GBps"]
            height = position + (index - (len(series) - 1) / 2) * step
            if value is None:
                style.label_bar(axes, f"{name}: no result", 0, height, style.GREY)
                continue
            if key == "bound":
                bound = Bound(value, row["exact"])
                draw_bound_bar(axes, bound, height, step, legend)
                text = bound_value(bound)
            else:
                axes.barh(height, value, step, color=colour, hatch=hatch, edgecolor="white")
                legend[name] = Patch(facecolor=colour, hatch=hatch, edgecolor="white")
                text = format_number(value)
            if before and row is not unchanged:
                text += f" ({format_change(value / before)})"
            style.label_bar(axes, text, value, height)
    axes.margins(x=0.18)
    axes.set_xlabel("algbw (GB/s)")
    axes.grid(True, axis="x")
    style.set_row_labels(axes, ["no change", *map(change_label, results)])
    style.add_legend(figure, grid, legend)
    return figure


def result_label(result: Json) -> str:
    group = f"group {result['group']}: " if "group" in result else ""
    return group + printable(result["algorithm"])


def critical_path_figure(title: str, note: str, results: list[Json]) -> Figure:
    """Splits each result's time into the parts of its critical path. `results` share one size."""
    # These differ from the colours in style.ALGORITHMS, which always mean an algorithm.
    parts = [("latency", "#FDE725", ""), ("transfer", "#3B528B", ""),
             ("contention", "#5EC962", "///"), ("reduction", "#440154", "...")]
    results = sorted(results, key=lambda row: (row.get("group", 0), row["time_us"]))
    figure = style.new_figure(7.4, 0.9 + 0.36 * len(results), title, note)
    grid = style.grid_with_legend(figure)
    axes = figure.add_subplot(grid[0, 0])
    starts = [0.0] * len(results)
    legend = {}
    for name, colour, hatch in parts:
        times = [row["explanation"]["critical_path"][f"{name}_us"] for row in results]
        bars = axes.barh(range(len(results)), times, 0.7, left=starts, color=colour, hatch=hatch,
                         edgecolor="white", linewidth=0)
        starts = [start + time for start, time in zip(starts, times)]
        if style.is_visible(times, max(row["time_us"] for row in results)):
            legend[name] = bars
    axes.bar_label(bars, map(format_number, starts), padding=4, fontsize=8)
    axes.set_xlim(0, max(starts) * 1.12)
    axes.set_xlabel("time (µs)")
    axes.grid(True, axis="x")
    style.set_row_labels(axes, [result_label(row) for row in results])
    style.add_legend(figure, grid, legend)
    return figure


def slowdown_figure(title: str, note: str, results: list[Json]) -> Figure:
    """Shows how much concurrent groups slow each other. `results` share one size."""
    styles = style.series_styles(row["algorithm"] for row in results)
    figure = style.new_figure(7.4, 0.9 + 0.34 * len(results), title, note)
    axes = figure.add_subplot()
    for position, row in enumerate(results):
        bar_style = styles[row["algorithm"]]
        bars = axes.barh(position, row["slowdown"], 0.7, color=bar_style.colour,
                         hatch=bar_style.hatch, edgecolor="white")
        axes.bar_label(bars, [f"{row['slowdown']:.2f}× ({format_number(row['time_us'])} µs)"],
                       padding=4, fontsize=8)
    axes.axvline(1, color="black", linewidth=1, zorder=0.9)
    axes.margins(x=0.22)
    axes.set_xlabel("time together / time alone")
    style.set_row_labels(axes, [result_label(row) for row in results])
    return figure
