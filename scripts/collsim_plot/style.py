"""What all figures share: a fixed colour and marker for each algorithm, axes and titles."""

import math
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation

from .report import columns_of, format_number, format_size, printable, wrap

Axes = Any
Legend = dict[str, Any]  # the handle of each entry; a figure adds one as it draws that mark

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
    "torus": ("#CC6677", "d"),
    "swing": ("#44AA99", "x"),
    "pat": ("#661100", "+"),
    "multipath": ("#117733", "^"),
    "native": ("#000000", "d"),
    "nccl": ("#4D4D4D", "o"),
}
OTHER_COLOURS = ["#44AA99", "#CC6677", "#661100", "#6699CC"]
# For what is compared when that is not algorithms: fabrics, reports or runs.
CASE_COLOURS = [BLUE, ORANGE, GREEN, RED, SKY, PINK, "#332288", "#999933", "#000000", "#882255"]
CASE_MARKERS = "os^DPX<>ph"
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

    def handle(self) -> Line2D:
        return Line2D([], [], **self.line())

    def swatch(self) -> Patch:
        return Patch(facecolor=self.colour, hatch=self.hatch, edgecolor="white")


NCCL = SeriesStyle(*ALGORITHMS["nccl"], variant=0)


def case_styles(labels: Iterable[str]) -> dict[str, SeriesStyle]:
    count = len(CASE_COLOURS)
    return {label: SeriesStyle(CASE_COLOURS[i % count], CASE_MARKERS[i % count], i // count)
            for i, label in enumerate(dict.fromkeys(labels))}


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


@dataclass(frozen=True)
class Heading:
    """What the user gave to head each figure: --title, and the --label of a lone report."""

    title: str | None = None
    label: str | None = None

    def around(self, subject: str, note: str = "") -> tuple[str, str]:
        """Returns a title and a note. A title from the user moves `subject` down to the note."""
        subject = f"{self.label}: {subject}" if self.label else subject
        if not self.title:
            return printable(subject), printable(note)
        return printable(self.title), printable(f"{subject}. {note}".rstrip())


def fit_header(figure: Figure, width: float, plot_height: float) -> None:
    """Sizes the figure for a plot, and above it the title and the note, wrapped to its width."""
    down = 0.1
    for text, columns_per_inch, line_height in zip(figure.texts, (8.5, 14), (0.22, 0.16)):
        text.set_text(wrap(text.get_label(), int(width * columns_per_inch)))
        text.set_transform(figure.transFigure
                           + ScaledTranslation(0.1, -down, figure.dpi_scale_trans))
        down += line_height * len(text.get_text().splitlines()) + 0.04
    figure.set_size_inches(width, plot_height + down)
    figure.get_layout_engine().set(rect=(0, 0, 1, plot_height / (plot_height + down)))


def new_figure(width: float, height: float, title: str, note: str = "") -> Figure:
    """Returns a figure with `note` under its title. `height` does not count those two."""
    figure = Figure(layout="constrained")
    figure.get_layout_engine().set(w_pad=0.08, h_pad=0.06)
    # Each text keeps its unwrapped self as its label, to be wrapped again if the figure grows.
    figure.text(0, 1, "", label=title, va="top", fontsize=12, fontweight="bold")
    figure.text(0, 1, "", label=note, va="top", fontsize=9, color="#555555")
    fit_header(figure, width, height)
    return figure


def make_room(figure: Figure, more_width: float, least_height: float) -> None:
    """Widens the figure, and makes its plot at least `least_height` inches high."""
    width, height = figure.get_size_inches()
    plot_height = height * figure.get_layout_engine().get()["rect"][3]
    fit_header(figure, width + more_width, max(plot_height, least_height))


def set_legend(axes: Axes, entries: list[tuple[str, Any]], **options: Any) -> Any:
    # Names are set afterwards, since matplotlib would hide one that starts with an underscore.
    legend = axes.legend([handle for _, handle in entries], ["name"] * len(entries), fontsize=9,
                         loc="upper left", **options)
    for text, (name, _) in zip(legend.get_texts(), entries):
        text.set_text(name)
    return legend


def add_legend(figure: Figure, grid: Any, *legends: Legend) -> None:
    """Adds a legend in the last column of a grid from grid_with_legend(), and room for it."""
    entries = [(wrap(name, 40), handle) for legend in legends for name, handle in legend.items()]
    if not entries:
        return
    axes = figure.add_subplot(grid[:, -1])
    axes.axis("off")
    set_legend(axes, entries, borderaxespad=0, handlelength=2.6)
    names = "\n".join(name for name, _ in entries)
    make_room(figure, 0.6 + 0.07 * columns_of(names), 0.9 + 0.2 * len(names.splitlines()))


def grid_with_legend(figure: Figure, rows: int = 1, columns: int = 1) -> Any:
    """Returns a grid of subplots, with one more column for the legend."""
    return figure.add_gridspec(rows, columns + 1, width_ratios=[1.0] * columns + [0.001])


def new_panels(count: int, title: str, note: str, columns: int = 0,
               share_y: bool = True) -> tuple[Figure, Any, list[Axes]]:
    """Returns a figure, its grid, and `count` panels for curves."""
    columns = columns or (2 if count == 4 else min(count, 3))
    rows = math.ceil(count / columns)
    width, height = {1: (7.4, 4.2), 2: (4.7, 3.6 if rows == 1 else 3.0)}.get(
        columns, (3.7, 3.5 if rows == 1 else 2.8))
    figure = new_figure(width * columns, height * rows, title, note)
    grid = grid_with_legend(figure, rows, columns)
    panels: list[Axes] = []
    for index in range(count):
        panels.append(figure.add_subplot(grid[divmod(index, columns)],
                                         sharey=panels[0] if panels and share_y else None))
        panels[-1].grid(True)
    return figure, grid, panels


def draw_band(axes: Axes, sizes: list[int], lows: list[float], highs: list[float], colour: str,
              alpha: float = 0.18) -> Patch:
    """Shades a range by size, and returns its handle for a legend. NaN leaves a gap."""
    axes.fill_between(sizes, lows, highs, color=colour, alpha=alpha, linewidth=0, zorder=1)
    known = [False, *(not math.isnan(low) for low in lows), False]
    for i, size in enumerate(sizes):
        if known[i:i + 3] == [False, True, False]:  # a band of one size would have no width
            axes.vlines(size, lows[i], highs[i], color=colour, alpha=alpha, linewidth=12, zorder=1)
    return Patch(facecolor=colour, alpha=alpha)


def set_size_axis(axes: Axes, sizes: Iterable[int], max_ticks: int = 7) -> None:
    """Makes the x axis logarithmic, with ticks at powers of two that are labelled as sizes."""
    known = sorted(set(sizes))
    axes.set_xscale("log", base=2)
    powers = range(math.ceil(math.log2(known[0])), math.floor(math.log2(known[-1])) + 1)
    ticks = [2**power for power in powers][::-math.ceil((len(powers) + 0.1) / max_ticks)]
    gaps = [larger / smaller for smaller, larger in zip(known, known[1:])]
    if len(known) <= max_ticks and all(gap**(max_ticks + 1) > known[-1] / known[0] for gap in gaps):
        ticks = known  # few enough, and far enough apart, to mark each
    axes.xaxis.set_major_locator(
        FixedLocator(ticks if len(ticks) > 1 else sorted({known[0], known[-1]})))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda size, _: format_size(size)))
    axes.xaxis.set_minor_locator(FixedLocator([]))
    axes.set_xlabel("size")


def set_decimal_log_ticks(axis: Any, sparse: bool = False) -> None:
    """Puts ticks at round numbers. A horizontal axis needs them `sparse`, to fit their labels."""
    low, high = axis.get_view_interval()
    steps = (1, 2, 5) if high < (40 if sparse else 300) * low else (1,)
    axis.set_major_locator(MaxNLocator(4 if sparse else 6, steps=[1, 2, 5, 10]) if high < 5 * low
                           else LogLocator(subs=steps))
    axis.set_major_formatter(FuncFormatter(lambda value, _: format_number(value)))
    axis.set_minor_formatter(NullFormatter())


def set_row_labels(axes: Axes, labels: list[str]) -> None:
    """Labels the rows of a horizontal bar chart from the top, and makes room for the labels."""
    labels = ["\n".join(wrap(line, 48) for line in label.split("\n")) for label in labels]
    axes.set_yticks(range(len(labels)), labels, fontsize=9)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    lines = max(label.count("\n") + 1 for label in labels)
    make_room(axes.figure, 0.07 * max(map(columns_of, labels)),
              0.8 + (0.08 + 0.15 * lines) * len(labels))


def is_visible(widths: Iterable[float], longest_bar: float) -> bool:
    """Tells whether a part of some stacked bar is wide enough to see, and so to have a legend."""
    return max(widths) > 0.002 * longest_bar


def label_bar(axes: Axes, text: str, end: float, position: float, colour: str = "black") -> None:
    axes.annotate(text, (end, position), (4, 0), textcoords="offset points", va="center",
                  fontsize=8, color=colour, annotation_clip=False)
