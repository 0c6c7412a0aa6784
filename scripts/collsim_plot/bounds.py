"""How a bound looks. An exact one is solid; one that may be out of reach is dotted or hollow."""

from typing import Any

from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from . import style
from .cases import Bound
from .report import format_number

DOTTED = (0, (1, 1.6))


def bound_name(bound: Bound) -> str:
    if bound.switches_reduce:
        return "bound if switches reduce (inexact)"
    return "bound" if bound.exact else "bound (inexact)"


def bound_value(bound: Bound) -> str:
    return "≤ " * (not bound.exact) + format_number(bound.algbw)


def draw_bound_line(axes: style.Axes, bound: Bound, legend: style.Legend, text_at: float) -> None:
    line: dict[str, Any] = {"color": style.GREY if bound.switches_reduce else "black",
                            "linewidth": 1.3, "linestyle": "-" if bound.exact else DOTTED}
    axes.axhline(bound.algbw, **line)
    axes.annotate(f"{bound_value(bound)} GB/s", (text_at, bound.algbw), (0, 3), fontsize=9,
                  xycoords=("axes fraction", "data"), textcoords="offset points")
    legend[bound_name(bound)] = Line2D([], [], **line)


def draw_bound_bar(axes: style.Axes, bound: Bound, position: float, thickness: float,
                   legend: style.Legend) -> None:
    look: dict[str, Any] = {"facecolor": "#DDDDDD" if bound.exact else "white", "linewidth": 0.9,
                            "edgecolor": "#333333", "linestyle": "-" if bound.exact else DOTTED}
    axes.barh(position, bound.algbw, thickness * 0.8, **look)
    legend[bound_name(Bound(bound.algbw, bound.exact))] = Patch(**look)


def draw_bound_marks(axes: style.Axes, bounds: list[tuple[list[Bound], str]],
                     legend: style.Legend) -> None:
    """Marks each case's bounds in its colour, side by side in a margin right of the curves."""
    margin = min(0.09 + 0.015 * len(bounds), 0.22)
    low, high = axes.get_xlim()
    axes.set_xlim(low, low * (high / low) ** (1 / (1 - margin)))
    axes.axvspan(high, axes.get_xlim()[1], color="#F3F3F3", linewidth=0, zorder=0)
    axes.text(1 - margin / 2, 0.015, "bound", transform=axes.transAxes, ha="center", fontsize=8,
              color="#555555")
    for index, (own, colour) in enumerate(bounds):
        for bound in own:
            mark: dict[str, Any] = {"marker": "d" if bound.switches_reduce else "v",
                                    "fillstyle": "full" if bound.exact else "none", "linestyle": ""}
            axes.plot(1 - margin * (1 - (index + 1) / (len(bounds) + 1)), bound.algbw, color=colour,
                      transform=axes.get_yaxis_transform(), scalex=False, **mark)
            legend[bound_name(bound)] = Line2D([], [], color="#555555", **mark)
