"""Which algorithm wins where in a sweep, and what it reaches."""

import re

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from . import style
from .curves import algbw_of
from .report import Json, number_text, shortened, size_text


def case_labels(cases: list[Json]) -> list[str]:
    several = len({case["collective"] for case in cases}) > 1
    scales = len({case["ranks"] for case in cases} - {None}) > 1
    return [
        shortened(case["label"], 64) + (f", {case['collective']}" if several else "")
        + (f" ({case['ranks']} ranks)" if scales and case["ranks"] else "")
        for case in cases
    ]


def fitted(name: str, letters: int) -> str:
    """The name if there is room for it, and otherwise its initials."""
    if len(name) < letters:
        return shortened(name)
    words = re.findall(r"[^-:,=]+", name)
    return shortened(("".join(word[0] for word in words) if len(words) > 1 else name)[:letters - 1])


def swatch(look: style.Look) -> Patch:
    return Patch(facecolor=look.colour, hatch=look.hatch, edgecolor="white")


def winner_map(title: str, cases: list[Json], sizes: list[int],
               looks: dict[str, style.Look]) -> Figure:
    cases = sorted(cases, key=lambda case: (case["collective"], case["ranks"] or 0))
    labels = case_labels(cases)
    cell = min(max(6.5 / len(sizes), 0.3), 1.6)
    figure = style.new_figure(
        0.075 * max(map(len, labels)) + cell * len(sizes) + 2, 1.2 + 0.3 * len(cases), title,
        "The fastest algorithm at each size, by scale. A tie goes to the one that wins for longer.")
    grid = style.panels(figure)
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
                                     facecolor=looks[name].colour, hatch=looks[name].hatch,
                                     edgecolor="white"))
            axes.text((first + last) / 2, row, fitted(name, int((last - first + 1) * cell / 0.072)),
                      ha="center", va="center", fontsize=8,
                      bbox={"facecolor": "white", "edgecolor": "none", "pad": 1.2, "alpha": 0.9})
    axes.set_xlim(-0.5, len(sizes) - 0.5)
    axes.set_xticks(range(len(sizes)), map(size_text, sizes), fontsize=9,
                    rotation=90 if cell < 0.62 else 0)
    axes.set_xlabel("size")
    style.label_rows(axes, labels)
    axes.spines[:].set_visible(False)
    style.add_legend(figure, grid,
                     [(name, swatch(look)) for name, look in looks.items() if name in shown])
    return figure


def peak_bars(title: str, cases: list[Json], results: list[list[Json]],
              looks: dict[str, style.Look]) -> Figure:
    """`results` has those of each case."""
    size = max(row["size_bytes"] for rows in results for row in rows)
    largest = [sorted((row for row in rows if row["size_bytes"] == size), key=algbw_of)[::-1][:4]
               for rows in results]
    most = max(map(len, largest))
    labels = [label.replace(" + ", "\n", 1) for label in case_labels(cases)]
    figure = style.new_figure(
        0.075 * max(map(len, "\n".join(labels).split("\n"))) + 7,
        0.9 + (0.2 + 0.17 * most) * len(cases), title,
        f"The fastest algorithms on each fabric at {size_text(size)}.")
    grid = style.panels(figure)
    axes = figure.add_subplot(grid[0, 0])
    step = 0.8 / most
    for position, (case, rows) in enumerate(zip(cases, largest)):
        bound = (case["bound"] or {}).get("algbw_GBps")
        if not rows:
            axes.text(0, position, " no result", va="center", fontsize=9, color=style.GREY)
        for index, row in enumerate(rows):
            look = looks[row["algorithm"]]
            height = position + (index - (len(rows) - 1) / 2) * step
            axes.barh(height, algbw_of(row), step, color=look.colour, hatch=look.hatch,
                      edgecolor="white")
            axes.annotate(number_text(algbw_of(row)), (max(bound or 0, algbw_of(row)), height),
                          xytext=(5, 0), textcoords="offset points", va="center", fontsize=8)
        if bound:
            axes.plot([bound, bound], [position - 0.46, position + 0.46], color="black")
    axes.margins(x=0.1)
    axes.set_xlabel("algbw (GB/s)")
    axes.grid(True, axis="x")
    style.label_rows(axes, labels)
    shown = {row["algorithm"] for rows in largest for row in rows}
    style.add_legend(figure, grid, [
        ("bound", Line2D([], [], color="black", marker="|", markersize=12, linestyle="")),
        *((name, swatch(look)) for name, look in looks.items() if name in shown)])
    return figure
