"""Plots which algorithm wins at each point of a sweep, and the bandwidth that it reaches."""

import re

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from . import style
from .curves import algbw_of
from .report import Json, elide, format_number, format_size


def case_labels(cases: list[Json]) -> list[str]:
    several_collectives = len({case["collective"] for case in cases}) > 1
    several_scales = len({case["ranks"] for case in cases} - {None}) > 1
    return [
        elide(case["label"], 64) + (f", {case['collective']}" if several_collectives else "")
        + (f" ({case['ranks']} ranks)" if several_scales and case["ranks"] else "")
        for case in cases
    ]


def abbreviate(name: str, width: int) -> str:
    """Returns `name` if it is shorter than `width` characters, and otherwise its initials."""
    if len(name) < width:
        return elide(name)
    words = re.findall(r"[^-:,=]+", name)
    return elide(("".join(word[0] for word in words) if len(words) > 1 else name)[:width - 1])


def swatch(bar_style: style.SeriesStyle) -> Patch:
    return Patch(facecolor=bar_style.colour, hatch=bar_style.hatch, edgecolor="white")


def winner_map(title: str, cases: list[Json], sizes: list[int],
               styles: dict[str, style.SeriesStyle]) -> Figure:
    cases = sorted(cases, key=lambda case: (case["collective"], case["ranks"] or 0))
    labels = case_labels(cases)
    cell_width = min(max(6.5 / len(sizes), 0.3), 1.6)
    figure = style.new_figure(
        0.075 * max(map(len, labels)) + cell_width * len(sizes) + 2, 1.2 + 0.3 * len(cases), title,
        "The fastest algorithm at each size, by scale. A tie goes to the one that wins for longer.")
    grid = style.grid_with_legend(figure)
    axes = figure.add_subplot(grid[0, 0])
    shown = set()
    for row, case in enumerate(cases):
        if not case["winners"]:
            axes.text(-0.4, row, "no result", va="center", fontsize=9, color=style.GREY)
        for winner in case["winners"]:
            name = winner["algorithm"]
            shown.add(name)
            first, last = sizes.index(winner["from_bytes"]), sizes.index(winner["to_bytes"])
            axes.add_patch(Rectangle((first - 0.5, row - 0.5), last - first + 1, 1, linewidth=2,
                                     facecolor=styles[name].colour, hatch=styles[name].hatch,
                                     edgecolor="white"))
            axes.text((first + last) / 2, row,
                      abbreviate(name, int((last - first + 1) * cell_width / 0.072)),
                      ha="center", va="center", fontsize=8,
                      bbox={"facecolor": "white", "edgecolor": "none", "pad": 1.2, "alpha": 0.9})
    axes.set_xlim(-0.5, len(sizes) - 0.5)
    axes.set_xticks(range(len(sizes)), map(format_size, sizes), fontsize=9,
                    rotation=90 if cell_width < 0.62 else 0)
    axes.set_xlabel("size")
    style.set_row_labels(axes, labels)
    axes.spines[:].set_visible(False)
    style.add_legend(figure, grid,
                     [(name, swatch(bar_style))
                      for name, bar_style in styles.items() if name in shown])
    return figure


def peak_bars(title: str, cases: list[Json], results: list[list[Json]],
              styles: dict[str, style.SeriesStyle]) -> Figure:
    """Draws each case's fastest algorithms at the largest size. results[i] belongs to cases[i]."""
    size = max(row["size_bytes"] for rows in results for row in rows)
    fastest = [sorted((row for row in rows if row["size_bytes"] == size), key=algbw_of)[::-1][:4]
               for rows in results]
    max_bars = max(map(len, fastest))
    labels = [label.replace(" + ", "\n", 1) for label in case_labels(cases)]
    figure = style.new_figure(
        0.075 * max(map(len, "\n".join(labels).split("\n"))) + 7,
        0.9 + (0.2 + 0.17 * max_bars) * len(cases), title,
        f"The fastest algorithms on each fabric at {format_size(size)}.")
    grid = style.grid_with_legend(figure)
    axes = figure.add_subplot(grid[0, 0])
    step = 0.8 / max_bars
    for position, (case, rows) in enumerate(zip(cases, fastest)):
        bound = (case["bound"] or {}).get("algbw_GBps")
        if not rows:
            axes.text(0, position, " no result", va="center", fontsize=9, color=style.GREY)
        for index, row in enumerate(rows):
            bar_style = styles[row["algorithm"]]
            height = position + (index - (len(rows) - 1) / 2) * step
            axes.barh(height, algbw_of(row), step, color=bar_style.colour, hatch=bar_style.hatch,
                      edgecolor="white")
            axes.annotate(format_number(algbw_of(row)), (max(bound or 0, algbw_of(row)), height),
                          xytext=(5, 0), textcoords="offset points", va="center", fontsize=8)
        if bound:
            axes.plot([bound, bound], [position - 0.46, position + 0.46], color="black")
    axes.margins(x=0.1)
    axes.set_xlabel("algbw (GB/s)")
    axes.grid(True, axis="x")
    style.set_row_labels(axes, labels)
    shown = {row["algorithm"] for rows in fastest for row in rows}
    style.add_legend(figure, grid, [
        ("bound", Line2D([], [], color="black", marker="|", markersize=12, linestyle="")),
        *((name, swatch(bar_style)) for name, bar_style in styles.items() if name in shown)])
    return figure
