"""What all the figures share: colours that stay with their algorithm, axes and titles."""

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

from .report import number_text, shortened, size_text

Axes = Any

# Okabe and Ito's colours for colour-blind readers, and then some of Paul Tol's muted ones. No
# palette keeps so many apart, so each algorithm has a marker of its own too.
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
    "text.parse_math": False,  # names are text, dollar signs and all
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
class Look:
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


def looks_of(algorithms: Iterable[str]) -> dict[str, Look]:
    names = list(dict.fromkeys(algorithms))
    looks: dict[str, Look] = {}
    for name in sorted(names, key=lambda name: ":" in name):
        family = re.split("[:/ ]", name)[0].lower().replace("_", "-")
        other = OTHER_COLOURS[zlib.crc32(family.encode(errors="replace")) % len(OTHER_COLOURS)]
        colour, marker = ALGORITHMS.get(family, (other, "8"))
        looks[name] = Look(colour, marker, sum(look.colour == colour for look in looks.values()))
    return {name: looks[name] for name in names}


def new_figure(width: float, height: float, title: str, note: str = "") -> Figure:
    """`note` goes under the title. Both are wrapped, and the height grows to hold them."""
    titles = textwrap.wrap(title, int(width * 8.5))
    notes = textwrap.wrap(note, int(width * 13))
    head = 0.12 + 0.24 * len(titles) + 0.18 * len(notes)
    height += head
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.get_layout_engine().set(rect=(0, 0, 1, 1 - head / height), w_pad=0.08, h_pad=0.06)
    left, top = 0.1 / width, 1 - 0.1 / height
    figure.text(left, top, "\n".join(titles), fontsize=12, fontweight="bold", va="top")
    figure.text(left, top - 0.24 * len(titles) / height, "\n".join(notes), fontsize=9,
                color="#555555", va="top")
    return figure


def add_legend(figure: Figure, grid: Any, entries: list[tuple[str, Any]]) -> None:
    """In the last column of `grid`, which is kept for it."""
    axes = figure.add_subplot(grid[:, -1])
    axes.axis("off")
    # The blank keeps a name that starts with an underscore, which matplotlib would hide.
    axes.legend([handle for _, handle in entries], [f" {shortened(name)}" for name, _ in entries],
                loc="upper left", borderaxespad=0, handlelength=2.6, handletextpad=0.3, fontsize=9)


def panels(figure: Figure, rows: int = 1, columns: int = 1) -> Any:
    return figure.add_gridspec(rows, columns + 1, width_ratios=[1.0] * columns + [0.001])


def size_axis(axes: Axes, sizes: Iterable[int], most_ticks: int = 7) -> None:
    known = sorted(set(sizes))
    axes.set_xscale("log", base=2)
    powers = range(math.ceil(math.log2(known[0])), math.floor(math.log2(known[-1])) + 1)
    ticks = [2**power for power in powers][::-math.ceil((len(powers) + 0.1) / most_ticks)]
    axes.xaxis.set_major_locator(FixedLocator(ticks if len(ticks) > 1 else [known[0], known[-1]]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda size, _: size_text(size)))
    axes.xaxis.set_minor_locator(FixedLocator([]))
    axes.set_xlabel("size")


def plain_log_ticks(axis: Any) -> None:
    low, high = axis.get_view_interval()
    steps = (1, 2, 5) if high < 300 * low else (1,)
    axis.set_major_locator(LogLocator(subs=range(1, 10) if high < 5 * low else steps))
    axis.set_major_formatter(FuncFormatter(lambda value, _: number_text(value)))
    axis.set_minor_formatter(NullFormatter())


def label_rows(axes: Axes, labels: list[str]) -> None:
    """For horizontal bars, the first at the top."""
    axes.set_yticks(range(len(labels)), labels, fontsize=9)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
