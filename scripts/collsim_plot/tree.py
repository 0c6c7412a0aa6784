"""Draws one tree of a forest."""

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from . import style
from .fabric import FILLS
from .layout import draw_box, lay_out
from .report import InputError, Json, elide, report_title


def tree_figure(heading: style.Heading, report: Json, number: int) -> Figure:
    trees = report["trees"]
    if not 0 <= number < len(trees):
        raise InputError(f"--tree {number}: the forest has trees 0 to {len(trees) - 1}")
    tree = trees[number]
    paths = [edge["path"] for edge in tree["edges"]]
    towards_root = any(path[-1] == tree["root"] for path in paths)
    nodes = {node["id"]: node for node in report["resolved_fabric"]["nodes"]}
    labels = {tree["root"]: elide(tree["root"], 32) + "\nroot"}
    for path in paths:
        hops = [name for name in path[1:-1] if nodes[name]["kind"] != "nic"]
        via = f"\nvia {elide(', '.join(hops), 32)}" if hops else ""
        child = path[0] if towards_root else path[-1]
        labels[child] = elide(child, 32) + via
    index_of = {name: position for position, name in enumerate(labels)}
    edges = [(index_of[path[0]], index_of[path[-1]]) for path in paths]
    layout = lay_out(list(labels.values()), edges, layered=True)
    share = f"{report['trees_per_root']} of the data of {tree['root']}"
    if report.get("phases_together"):
        share = f"{report['trees_per_root'] * report['ranks']} of all the data, up and down"
    figure, axes = layout.new_figure(*heading.around(
        f"A tree for {report_title(report)}",
        f"Tree {number} of {len(trees)}, counted from 0. It has height {tree['height']},"
        f" and carries {tree['weight']}/{share}."), 1.9)
    edge_colours = {"inside a host": "#555555", "between hosts": style.BLUE}
    used = set()
    for path, ends in zip(paths, edges):
        crosses_hosts = nodes[path[0]].get("host") != nodes[path[-1]].get("host")
        kind = "between hosts" if crosses_hosts else "inside a host"
        used.add(kind)
        axes.add_patch(FancyArrowPatch(path=layout.curves[ends], arrowstyle="-|>", fill=False,
                                       mutation_scale=9, color=edge_colours[kind],
                                       linewidth=1 + crosses_hosts))
    for position, (label, centre) in enumerate(zip(labels.values(), layout.centres)):
        draw_box(axes, centre, label, FILLS["gpu"], highlighted=position == 0)
    if len(used) > 1:
        axes.legend([Line2D([], [], color=colour) for colour in edge_colours.values()],
                    edge_colours, fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))
    return figure
