"""Lays a graph out with Graphviz. Graphviz sees only node numbers; matplotlib draws the names."""

import subprocess
from collections.abc import Iterable
from dataclasses import dataclass

from matplotlib.figure import Figure
from matplotlib.path import Path

from . import style

Point = tuple[float, float]
FONT_POINTS = 8


class ToolError(Exception):
    """A required program is missing, or has failed."""


@dataclass
class Layout:
    """The positions of a graph's nodes and edges, in inches."""

    width: float
    height: float
    centres: list[Point]
    curves: dict[tuple[int, int], Path]

    def new_figure(self, title: str, note: str, margin: float) -> tuple[Figure, style.Axes]:
        """Returns a figure and axes at the layout's scale, with `margin` inches for a legend."""
        width = max(self.width + 0.3, 7.5 - margin) + margin
        height = max(self.height + 0.3, 3.4)
        figure = style.new_figure(width, height, title, note)
        figure.set_layout_engine("none")
        axes = figure.add_axes((0, 0, 1 - margin / width, height / figure.get_figheight()))
        pad_x, pad_y = (width - margin - self.width) / 2, (height - self.height) / 2
        axes.set(xlim=(-pad_x, self.width + pad_x), ylim=(-pad_y, self.height + pad_y))
        axes.axis("off")
        return figure, axes


def lay_out(labels: list[str], edges: list[tuple[int, int]], layered: bool,
            clusters: Iterable[list[int]] = ()) -> Layout:
    """Runs Graphviz on nodes whose boxes fit `labels`.

    A layered graph runs from left to right along its edges, and keeps each cluster together.
    """
    engine = "dot" if layered else "neato" if len(labels) <= 300 else "sfdp"
    lines = ["digraph {", "graph [rankdir=LR, ranksep=1.0, nodesep=0.07, nslimit=8];",
             'node [shape=box, fixedsize=true, label=""]; edge [dir=none, len=1.7];']
    if layered:
        lines.append("edge [tailport=e, headport=w];")
    else:
        lines.append('graph [overlap=false, sep="+9", splines=%s];' % (len(edges) < 150))
    for number, members in enumerate(clusters if layered else ()):
        lines.append(f"subgraph cluster{number} {{ margin=5; {' '.join(map(str, members))} }}")
    for number, label in enumerate(labels):
        rows = label.split("\n")
        lines.append(f"{number} [width={0.16 + 0.068 * max(map(len, rows)):.2f},"
                     f" height={0.09 + 0.14 * len(rows):.2f}];")
    lines += [f"{tail} -> {head};" for tail, head in edges]
    try:
        process = subprocess.run(["dot", f"-K{engine}", "-Tplain"], input="\n".join([*lines, "}"]),
                                 capture_output=True, text=True, check=True, timeout=120)
    except FileNotFoundError as error:
        raise ToolError("Graphviz's dot is missing; install graphviz") from error
    except subprocess.SubprocessError as error:
        raise ToolError(f"Graphviz could not lay the graph out: {error}") from error
    layout = Layout(0, 0, [(0, 0)] * len(labels), {})
    for kind, *words in map(str.split, process.stdout.replace("\\\n", "").splitlines()):
        if kind == "graph":
            layout.width, layout.height = float(words[1]), float(words[2])
        elif kind == "node":
            layout.centres[int(words[0])] = (float(words[1]), float(words[2]))
        elif kind == "edge":
            numbers = list(map(float, words[3:3 + 2 * int(words[2])]))
            points = list(zip(numbers[::2], numbers[1::2]))
            layout.curves[int(words[0]), int(words[1])] = Path(
                points, [Path.MOVETO] + [Path.CURVE4] * (len(points) - 1))
    return layout


def draw_box(axes: style.Axes, centre: Point, label: str, fill: str,
             highlighted: bool = False) -> None:
    axes.text(*centre, label, ha="center", va="center", fontsize=FONT_POINTS, zorder=5,
              bbox={"boxstyle": "round,pad=0.35", "facecolor": fill,
                    "edgecolor": style.RED if highlighted else "#666666",
                    "linewidth": 2 if highlighted else 0.6})
