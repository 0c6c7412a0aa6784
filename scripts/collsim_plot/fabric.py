"""Draws the fabric, with its bottleneck cut and the loads on its links."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.ticker import PercentFormatter

from . import style
from .cases import is_exact
from .layout import draw_box, lay_out
from .report import Json, elide, format_number, format_size, group_by, printable, report_title

FILLS = {"gpu": "#D5E8F6", "nic": "#FBE8C0", "switch": "#E8E8E8", "cpu": "#F0DCE8",
         "host": "#FFFFFF"}
MAX_UNFOLDED_NODES = 110
LOAD_COLOURS = colormaps["viridis_r"]
CUT_LINE: dict[str, Any] = {"color": style.RED, "linewidth": 7, "alpha": 0.55}
IDLE_LINE: dict[str, Any] = {"color": "#AAAAAA", "linewidth": 0.8, "linestyle": (0, (2, 2))}


@dataclass
class DrawnNode:
    """One node of the fabric, or several that are drawn as one."""

    name: str
    kind: str
    members: list[str]
    merged_count: int = 1  # how many nodes with the same neighbours this one stands for

    @property
    def label(self) -> str:
        others = self.merged_count - 1
        return elide(self.name, 32) + (f"\nand {others} more" if others else "")


@dataclass
class DrawnEdge:
    """All the links between two drawn nodes."""

    link_labels: list[str] = field(default_factory=list)
    cut: bool = False
    load: float = 0


def neighbours_of(drawn_nodes: list[DrawnNode], links: list[Json]) -> list[set[int]]:
    index_of = {name: number for number, drawn in enumerate(drawn_nodes) for name in drawn.members}
    neighbours: list[set[int]] = [set() for _ in drawn_nodes]
    for link in links:
        a, b = index_of[link["from"]], index_of[link["to"]]
        if a != b:
            neighbours[a].add(b)
            neighbours[b].add(a)
    return neighbours


def drawn_nodes_of(fabric: Json, highlighted: set[str]) -> list[DrawnNode]:
    """Returns the nodes to draw.

    A large fabric keeps one host in full, and each other host becomes one node. If too many
    nodes remain, those of one kind with the same neighbours are merged.
    """
    nodes = fabric["nodes"]
    hosts = [node["host"] for node in sorted(nodes, key=lambda node: node["id"] not in highlighted)
             if node.get("host")]
    is_large = len(nodes) > MAX_UNFOLDED_NODES
    by_name: dict[tuple[bool, str], DrawnNode] = {}
    for node in nodes:
        folded = is_large and bool(node.get("host")) and node["host"] != hosts[0]
        name, kind = (node["host"], "host") if folded else (node["id"], node["kind"].lower())
        by_name.setdefault((folded, name), DrawnNode(name, kind, [])).members.append(node["id"])
    drawn_nodes = list(by_name.values())
    if len(drawn_nodes) <= MAX_UNFOLDED_NODES // 2 or not is_large:
        return drawn_nodes
    by_neighbours: dict[object, DrawnNode] = {}
    for drawn, neighbours in zip(drawn_nodes, neighbours_of(drawn_nodes, fabric["links"])):
        key = (drawn.kind, drawn.members[0] in highlighted, frozenset(neighbours))
        first = by_neighbours.setdefault(key, drawn)
        if first is not drawn:
            first.members += drawn.members
            first.merged_count += 1
    return list(by_neighbours.values())


def levels_of(drawn_nodes: list[DrawnNode], neighbours: list[set[int]]) -> list[int]:
    """Returns each node's column: its hops from a GPU, or -1 for a switch inside a host."""
    gpus = {number for number, drawn in enumerate(drawn_nodes) if drawn.kind == "gpu"}
    levels = [0 if drawn.kind == "gpu" else len(drawn_nodes) for drawn in drawn_nodes]
    queue = sorted(gpus)
    for number in queue:
        for other in sorted(neighbours[number]):
            if levels[other] == len(drawn_nodes):
                levels[other] = levels[number] + 1
                queue.append(other)
    for number, drawn in enumerate(drawn_nodes):
        adjacent = neighbours[number]
        if drawn.kind == "host":
            levels[number] = 1
        elif drawn.kind == "switch" and adjacent <= gpus and any(
                len(neighbours[other]) > len(adjacent) or not neighbours[other] <= gpus
                for gpu in adjacent for other in neighbours[gpu] - {number}):
            levels[number] = -1
    return levels


def smaller_side(fabric: Json, cut: Json) -> set[str]:
    """Returns the ids of the nodes on the smaller side of `cut`."""
    inside = set(cut.get("nodes", []))
    outside = {node["id"] for node in fabric["nodes"]} - inside
    return inside if len(inside) <= len(outside) else outside


def link_styles(edges: list[DrawnEdge]) -> dict[str, dict[str, Any]]:
    colours = ["#555555", style.BLUE, style.GREEN, style.PINK, style.SKY, style.ORANGE]
    names = list(dict.fromkeys(edge.link_labels[0] for edge in edges))
    return {name: {"color": colours[i % 6], "linestyle": style.DASHES[i // 6 % 4], "linewidth": 1.1}
            for i, name in enumerate(names)}


def caption_of(report: Json, result: Json | None, folded: bool) -> str:
    bound = report.get("bound") or {}
    note = ""
    if bound.get("algbw_GBps"):
        note = f"The bound is {format_number(bound['algbw_GBps'])} GB/s"
        note += " (inexact: it may be out of reach)" * (not is_exact(bound))
        note += f", set by {bound['description']}. "
    if result:
        note += (f"Loads are those of {result['algorithm']} at {format_size(result['size_bytes'])},"
                 " in the busier direction. ")
    return printable(note + "Parts that repeat are folded." * folded)


def fabric_figure(heading: style.Heading, report: Json, result: Json | None) -> Figure:
    """Draws the fabric. If `result` is given, links are coloured by its explanation's loads."""
    fabric = report.get("resolved_fabric", report)
    cut = (report.get("bound") or {}).get("cut", {})
    highlighted = smaller_side(fabric, cut)
    drawn_nodes = drawn_nodes_of(fabric, highlighted)
    index_of = {name: number for number, drawn in enumerate(drawn_nodes) for name in drawn.members}
    levels = levels_of(drawn_nodes, neighbours_of(drawn_nodes, fabric["links"]))

    def ends_of(link: Json) -> tuple[int, int]:
        a, b = sorted((index_of[link["from"]], index_of[link["to"]]), key=lambda n: (levels[n], n))
        return a, b

    by_ends: dict[tuple[int, int], DrawnEdge] = defaultdict(DrawnEdge)
    for link in fabric["links"]:
        words = [link.get("class"), link["bandwidth"], link.get("duplex") is False and "one-way"]
        by_ends[ends_of(link)].link_labels.append(" ".join(filter(None, words)))
    for link in cut.get("links", []):
        by_ends[ends_of(link)].cut = True
    for link in result["explanation"]["links"] if result else []:
        by_ends[ends_of(link)].load = max(by_ends[ends_of(link)].load, link["utilisation"])
    edges = {ends: edge for ends, edge in by_ends.items() if ends[0] != ends[1]}
    meshed = sum(levels[a] == levels[b] for a, b in edges) > len(edges) / 4
    hosts = group_by((node for node in fabric["nodes"] if node.get("host")),
                     lambda node: str(node["host"]))
    layout = lay_out([drawn.label for drawn in drawn_nodes], list(edges), not meshed,
                     [sorted({index_of[node["id"]] for node in nodes}) for nodes in hosts.values()
                      if drawn_nodes[index_of[nodes[0]["id"]]].kind != "host"])
    caption = caption_of(report, result, folded=len(drawn_nodes) < len(fabric["nodes"]))
    figure, axes = layout.new_figure(*heading.around(report_title(report), caption), 2.3)

    styles = link_styles(list(edges.values()))
    for ends, edge in edges.items():
        line = styles[edge.link_labels[0]]
        if result:
            line = ({"color": LOAD_COLOURS(min(edge.load, 1.0)), "linewidth": 2} if edge.load
                    else IDLE_LINE)
        if edge.cut:
            axes.add_patch(PathPatch(layout.curves[ends], fill=False, zorder=1, **CUT_LINE))
        axes.add_patch(PathPatch(layout.curves[ends], fill=False, zorder=2 + edge.load, **line))
        if len(edge.link_labels) > 1 and len(edges) < 200:
            points = layout.curves[ends].vertices
            axes.text(*(points[len(points) // 2] + points[(len(points) - 1) // 2]) / 2,
                      f"×{len(edge.link_labels)}", fontsize=7, ha="center", va="center", zorder=4,
                      bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.5})
    for drawn, centre in zip(drawn_nodes, layout.centres):
        draw_box(axes, centre, drawn.label, FILLS[drawn.kind], drawn.members[0] in highlighted)

    entries = [(kind, Patch(facecolor=fill, edgecolor="#666666")) for kind, fill in FILLS.items()
               if any(drawn.kind == kind for drawn in drawn_nodes)]
    if any(edge.cut for edge in edges.values()):
        entries.append(("bottleneck cut", Line2D([], [], **CUT_LINE)))
    if any(drawn.members[0] in highlighted for drawn in drawn_nodes):
        entries.append(("its smaller side", Patch(fill=False, edgecolor=style.RED, linewidth=2)))
    if result:
        styles = {} if all(edge.load for edge in edges.values()) else {"idle": IDLE_LINE}
    entries += [(elide(name, 26), Line2D([], [], **line)) for name, line in styles.items()][:12]
    legend = style.set_legend(axes, entries, bbox_to_anchor=(1, 1))
    legend.set_in_layout(False)
    if result:
        add_colour_bar(figure, axes, 0.22 * len(entries) + 0.55)
    return figure


def add_colour_bar(figure: Figure, axes: style.Axes, inches_down: float) -> None:
    width, height = figure.get_size_inches()
    corner = axes.get_position()
    scale = figure.add_axes((corner.x1 + 0.2 / width, corner.y1 - inches_down / height,
                             1.7 / width, 0.14 / height))
    figure.colorbar(ScalarMappable(cmap=LOAD_COLOURS), cax=scale, orientation="horizontal",
                    ticks=[0, 0.5, 1], format=PercentFormatter(1), label="link utilisation")
