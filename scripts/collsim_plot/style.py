"""What all figures share: a fixed colour and marker for each algorithm, axes and titles."""

import math
import re
import textwrap
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, NullFormatter

from .report import elide, format_number, format_size

Axes = Any

# Okabe and Ito's colours for colour-blind readers, and then some of Paul Tol's muted ones. No
# palette keeps so many colours distinct, so each algorithm has a marker of its own too.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PINK, GREY = "#56B4E9", "#CC79A7", "#8A8A8A"
ALGORITHMS = {
    "ring": (BLUE, "o"),
    "forest": (GREEN, "^"),
    "hierarchical": (ORANGE, "s"),
    "direct": (RED, "D"),
    "double-binary-tree": (PINK, "v"),
    "halving-doubling": (SKY, "P"),
    "nvls": ("#332288", "*"),
    "tree": ("#882255", "<"),
    "binomial": ("#999933", ">"),
    "bcube": ("#DDCC77", "h"),
    "bruck": ("#AA4499", "X"),
    "star": (GREY, "p"),
    "recursive-doubling": ("#117733", "H"),
    "native": ("#000000", "d"),
}
OTHER_COLOURS = ["#44AA99", "#CC6677", "#661100", "#6699CC"]
DASHES = ["-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5))]
HATCHES = ["", "///", "...", "xx"]

matplotlib.rcParams.update({
    "text.parse_math": False,  # a dollar sign in a name does not start a formula
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "collsim",
    "pdf.fonttype": 42,
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#E4E4E4",
    "legend.frameon": False,
    "savefig.dpi": 130,
})


@dataclass(frozen=True)
class SeriesStyle:
    colour: str
    marker: str
    variant: int  # tells apart algorithms of one colour, such as ring and ring:channels=1

    @property
    def hatch(self) -> str:
        return HATCHES[self.variant % len(HATCHES)]

    def line(self) -> dict[str, Any]:
        return {
            "color": self.colour,
            "marker": self.marker,
            "markersize": 5,
            "markerfacecolor": self.colour if self.variant in (0, 4, 5, 6, 7) else "white",
            "linestyle": DASHES[self.variant % len(DASHES)],
            "linewidth": 1.5,
        }


def series_styles(algorithms: Iterable[str]) -> dict[str, SeriesStyle]:
    """Returns a style for each algorithm. A name without options gets the plainest variant."""
    names = list(dict.fromkeys(algorithms))
    styles: dict[str, SeriesStyle] = {}
    for name in sorted(names, key=lambda name: ":" in name):
        family = re.split("[:/ ]", name)[0].lower().replace("_", "-")
        other = OTHER_COLOURS[zlib.crc32(family.encode(errors="replace")) % len(OTHER_COLOURS)]
        colour, marker = ALGORITHMS.get(family, (other, "8"))
        variant = sum(used.colour == colour for used in styles.values())
        styles[name] = SeriesStyle(colour, marker, variant)
    return {name: styles[name] for name in names}


def new_figure(width: float, height: float, title: str, note: str = "") -> Figure:
    """Returns a figure with `note` under its title. Both wrap, and the height grows to fit."""
    titles = textwrap.wrap(title, int(width * 8.5))
    notes = textwrap.wrap(note, int(width * 13))
    header_height = 0.12 + 0.24 * len(titles) + 0.18 * len(notes)
    height += header_height
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.get_layout_engine().set(rect=(0, 0, 1, 1 - header_height / height),
                                   w_pad=0.08, h_pad=0.06)
    left, top = 0.1 / width, 1 - 0.1 / height
    figure.text(left, top, "\n".join(titles), fontsize=12, fontweight="bold", va="top")
    figure.text(left, top - 0.24 * len(titles) / height, "\n".join(notes), fontsize=9,
                color="#555555", va="top")
    return figure


def add_legend(figure: Figure, grid: Any, entries: list[tuple[str, Any]]) -> None:
    """Adds a legend in the last column of a grid from grid_with_legend()."""
    axes = figure.add_subplot(grid[:, -1])
    axes.axis("off")
    # Without the leading space, matplotlib would hide a name that starts with an underscore.
    axes.legend([handle for _, handle in entries], [f" {elide(name)}" for name, _ in entries],
                loc="upper left", borderaxespad=0, handlelength=2.6, handletextpad=0.3, fontsize=9)


def grid_with_legend(figure: Figure, rows: int = 1, columns: int = 1) -> Any:
    """Returns a grid of subplots, with one more column for the legend."""
    return figure.add_gridspec(rows, columns + 1, width_ratios=[1.0] * columns + [0.001])


def set_size_axis(axes: Axes, sizes: Iterable[int], max_ticks: int = 7) -> None:
    """Makes the x axis logarithmic, with ticks at powers of two that are labelled as sizes."""
    known = sorted(set(sizes))
    axes.set_xscale("log", base=2)
    powers = range(math.ceil(math.log2(known[0])), math.floor(math.log2(known[-1])) + 1)
    ticks = [2**power for power in powers][::-math.ceil((len(powers) + 0.1) / max_ticks)]
    axes.xaxis.set_major_locator(FixedLocator(ticks if len(ticks) > 1 else [known[0], known[-1]]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda size, _: format_size(size)))
    axes.xaxis.set_minor_locator(FixedLocator([]))
    axes.set_xlabel("size")


def set_decimal_log_ticks(axis: Any) -> None:
    low, high = axis.get_view_interval()
    steps = (1, 2, 5) if high < 300 * low else (1,)
    axis.set_major_locator(LogLocator(subs=range(1, 10) if high < 5 * low else steps))
    axis.set_major_formatter(FuncFormatter(lambda value, _: format_number(value)))
    axis.set_minor_formatter(NullFormatter())


def set_row_labels(axes: Axes, labels: list[str]) -> None:
    """Labels the rows of a horizontal bar chart, with the first at the top."""
    axes.set_yticks(range(len(labels)), labels, fontsize=9)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
