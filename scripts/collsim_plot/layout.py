"""Places a graph with Graphviz, which sees only numbers: names are drawn by matplotlib."""

import subprocess
from collections.abc import Iterable
from dataclasses import dataclass

from matplotlib.figure import Figure
from matplotlib.path import Path

from . import style

Point = tuple[float, float]
FONT_POINTS = 8


class ToolError(Exception):
    """A program that is needed is missing, or failed."""


@dataclass
class Layout:
    """In inches."""

    width: float
    height: float
    centres: list[Point]
    curves: dict[tuple[int, int], Path]

    def canvas(self, title: str, note: str, margin: float) -> tuple[Figure, style.Axes]:
        """Axes at the layout's own scale, with `margin` inches free to their right."""
        width = max(self.width + 0.3, 7.5 - margin) + margin
        height = max(self.height + 0.3, 3.4)
        figure = style.new_figure(width, height, title, note)
        figure.set_layout_engine("none")
        axes = figure.add_axes((0, 0, 1 - margin / width, height / figure.get_figheight()))
        spare_x, spare_y = (width - margin - self.width) / 2, (height - self.height) / 2
        axes.set(xlim=(-spare_x, self.width + spare_x), ylim=(-spare_y, self.height + spare_y))
        axes.axis("off")
        return figure, axes


def lay_out(labels: list[str], edges: list[tuple[int, int]], layered: bool,
            clusters: Iterable[list[int]] = ()) -> Layout:
    """A layered graph runs from left to right along its edges, and keeps `clusters` together."""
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
        done = subprocess.run(["dot", f"-K{engine}", "-Tplain"], input="\n".join([*lines, "}"]),
                              capture_output=True, text=True, check=True, timeout=120)
    except FileNotFoundError as error:
        raise ToolError("Graphviz's dot is missing; install graphviz") from error
    except subprocess.SubprocessError as error:
        raise ToolError(f"Graphviz could not lay the graph out: {error}") from error
    layout = Layout(0, 0, [(0, 0)] * len(labels), {})
    for kind, *words in map(str.split, done.stdout.replace("\\\n", "").splitlines()):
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


def draw_box(axes: style.Axes, centre: Point, label: str, fill: str, marked: bool = False) -> None:
    axes.text(*centre, label, ha="center", va="center", fontsize=FONT_POINTS, zorder=5,
              bbox={"boxstyle": "round,pad=0.35", "facecolor": fill,
                    "edgecolor": style.RED if marked else "#666666",
                    "linewidth": 2 if marked else 0.6})
