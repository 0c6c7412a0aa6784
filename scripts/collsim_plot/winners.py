"""Plots which algorithm wins at each point of a sweep."""

import re

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from . import style
from .cases import Case
from .report import Json, elide, format_size

Row = tuple[str, list[Json]]  # a case's label and its winners


def rows_of(cases: list[Case], summaries: list[Json]) -> list[Row]:
    """Returns the rows by collective and scale. summaries[i] is the report's own for cases[i]."""
    several_collectives = len({case.collective for case in cases}) > 1
    several_scales = len({case.setup.ranks for case in cases} - {None}) > 1
    pairs = sorted(zip(cases, summaries),
                   key=lambda pair: (pair[0].collective, pair[0].setup.ranks or float("inf")))
    return [(f"{case.collective}: " * several_collectives + case.label
             + (f" ({case.setup.ranks} ranks)" if several_scales and case.setup.ranks else ""),
             summary["winners"]) for case, summary in pairs]


def abbreviate(name: str, width: int) -> str:
    """Returns `name` if it is shorter than `width` characters, and otherwise its initials."""
    if len(name) < width:
        return elide(name)
    words = re.findall(r"[^-:,=]+", name)
    return elide(("".join(word[0] for word in words) if len(words) > 1 else name)[:width - 1])


def winner_map(title: str, note: str, rows: list[Row], sizes: list[int],
               styles: dict[str, style.SeriesStyle]) -> Figure:
    width = max(7.0, 0.3 * len(sizes))
    cell_width = width / len(sizes)
    figure = style.new_figure(width, 0.9 + 0.3 * len(rows) + 0.4 * (cell_width < 0.62), title, note)
    grid = style.grid_with_legend(figure)
    axes = figure.add_subplot(grid[0, 0])
    shown = set()
    for row, (_, winners) in enumerate(rows):
        if not winners:
            axes.text(-0.4, row, "no result", va="center", fontsize=9, color=style.GREY)
        for winner in winners:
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
    style.set_row_labels(axes, [label for label, _ in rows])
    axes.spines[:].set_visible(False)
    style.add_legend(figure, grid,
                     {name: look.swatch() for name, look in styles.items() if name in shown})
    return figure
