"""The fabric, with its bottleneck cut and the loads on its links."""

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
from .layout import draw_box, lay_out
from .report import Json, grouped, number_text, printable, shortened, size_text, subject

FILLS = {"gpu": "#D5E8F6", "nic": "#FBE8C0", "switch": "#E8E8E8", "cpu": "#F0DCE8",
         "host": "#FFFFFF"}
MOST_BOXES = 110
LOADS = colormaps["viridis_r"]
CUT: dict[str, Any] = {"color": style.RED, "linewidth": 7, "alpha": 0.55}
IDLE: dict[str, Any] = {"color": "#AAAAAA", "linewidth": 0.8, "linestyle": (0, (2, 2))}


@dataclass
class Box:
    """One node, or several that are drawn as one."""

    name: str
    kind: str
    members: list[str]
    parts: int = 1  # boxes that it was folded from

    @property
    def label(self) -> str:
        return shortened(self.name, 32) + (f"\nand {self.parts - 1} more" * (self.parts > 1))


@dataclass
class Bundle:
    """The links between two boxes."""

    wires: list[str] = field(default_factory=list)
    cut: bool = False
    load: float = 0


def neighbours_of(boxes: list[Box], links: list[Json]) -> list[set[int]]:
    place = {name: number for number, box in enumerate(boxes) for name in box.members}
    neighbours: list[set[int]] = [set() for _ in boxes]
    for link in links:
        a, b = place[link["from"]], place[link["to"]]
        if a != b:
            neighbours[a].add(b)
            neighbours[b].add(a)
    return neighbours


def boxes_of(fabric: Json, marked: set[str]) -> list[Box]:
    """A large fabric keeps one host in full; the rest, and then nodes wired alike, are folded."""
    nodes = fabric["nodes"]
    hosts = [node["host"] for node in sorted(nodes, key=lambda node: node["id"] not in marked)
             if node.get("host")]
    by_name: dict[tuple[bool, str], Box] = {}
    for node in nodes:
        folded = len(nodes) > MOST_BOXES and bool(node.get("host")) and node["host"] != hosts[0]
        name, kind = (node["host"], "host") if folded else (node["id"], node["kind"].lower())
        by_name.setdefault((folded, name), Box(name, kind, [])).members.append(node["id"])
    boxes = list(by_name.values())
    if len(boxes) <= MOST_BOXES // 2 or len(nodes) <= MOST_BOXES:
        return boxes
    twins: dict[object, Box] = {}
    for box, neighbours in zip(boxes, neighbours_of(boxes, fabric["links"])):
        first = twins.setdefault((box.kind, box.members[0] in marked, frozenset(neighbours)), box)
        if first is not box:
            first.members += box.members
            first.parts += 1
    return list(twins.values())


def levels_of(boxes: list[Box], neighbours: list[set[int]]) -> list[int]:
    """Hops from the GPUs. A switch inside a box goes on their other side."""
    gpus = {number for number, box in enumerate(boxes) if box.kind == "gpu"}
    levels = [0 if box.kind == "gpu" else len(boxes) for box in boxes]
    queue = sorted(gpus)
    for number in queue:
        for other in sorted(neighbours[number]):
            if levels[other] == len(boxes):
                levels[other] = levels[number] + 1
                queue.append(other)
    for number, box in enumerate(boxes):
        around = neighbours[number]
        if box.kind == "host":
            levels[number] = 1
        elif box.kind == "switch" and around <= gpus and any(
                len(neighbours[other]) > len(around) or not neighbours[other] <= gpus
                for gpu in around for other in neighbours[gpu] - {number}):
            levels[number] = -1
    return levels


def smaller_side(fabric: Json, cut: Json) -> set[str]:
    inside = set(cut.get("nodes", []))
    outside = {node["id"] for node in fabric["nodes"]} - inside
    return inside if len(inside) <= len(outside) else outside


def wire_styles(bundles: list[Bundle]) -> dict[str, dict[str, Any]]:
    colours = ["#555555", style.BLUE, style.GREEN, style.PINK, style.SKY, style.ORANGE]
    names = list(dict.fromkeys(bundle.wires[0] for bundle in bundles))
    return {name: {"color": colours[i % 6], "linestyle": style.DASHES[i // 6 % 4], "linewidth": 1.1}
            for i, name in enumerate(names)}


def note_of(report: Json, result: Json | None, folded: bool) -> str:
    bound = report.get("bound") or {}
    note = ""
    if bound.get("algbw_GBps"):
        note = f"The bound is {number_text(bound['algbw_GBps'])} GB/s, set by"
        note += f" {bound['description']}. "
    if result:
        note += (f"Loads are those of {result['algorithm']} at {size_text(result['size_bytes'])},"
                 " in the busier direction. ")
    return printable(note + "Parts that repeat are folded." * folded)


def fabric_figure(report: Json, result: Json | None) -> Figure:
    """`result` has the explanation whose loads are shown."""
    fabric = report.get("resolved_fabric", report)
    cut = (report.get("bound") or {}).get("cut", {})
    marked = smaller_side(fabric, cut)
    boxes = boxes_of(fabric, marked)
    place = {name: number for number, box in enumerate(boxes) for name in box.members}
    levels = levels_of(boxes, neighbours_of(boxes, fabric["links"]))

    def ends_of(link: Json) -> tuple[int, int]:
        a, b = sorted((place[link["from"]], place[link["to"]]), key=lambda n: (levels[n], n))
        return a, b

    found: dict[tuple[int, int], Bundle] = defaultdict(Bundle)
    for link in fabric["links"]:
        words = [link.get("class"), link["bandwidth"], link.get("duplex") is False and "one-way"]
        found[ends_of(link)].wires.append(" ".join(filter(None, words)))
    for link in cut.get("links", []):
        found[ends_of(link)].cut = True
    for link in result["explanation"]["links"] if result else []:
        found[ends_of(link)].load = max(found[ends_of(link)].load, link["utilisation"])
    bundles = {ends: bundle for ends, bundle in found.items() if ends[0] != ends[1]}
    meshed = sum(levels[a] == levels[b] for a, b in bundles) > len(bundles) / 4
    hosts = grouped((node for node in fabric["nodes"] if node.get("host")),
                    lambda node: str(node["host"]))
    layout = lay_out([box.label for box in boxes], list(bundles), not meshed,
                     [sorted({place[node["id"]] for node in nodes}) for nodes in hosts.values()
                      if boxes[place[nodes[0]["id"]]].kind != "host"])
    figure, axes = layout.canvas(subject(report),
                                 note_of(report, result, len(boxes) < len(fabric["nodes"])), 2.3)

    styles = wire_styles(list(bundles.values()))
    for ends, bundle in bundles.items():
        look = styles[bundle.wires[0]]
        if result:
            look = {"color": LOADS(min(bundle.load, 1.0)), "linewidth": 2} if bundle.load else IDLE
        if bundle.cut:
            axes.add_patch(PathPatch(layout.curves[ends], fill=False, zorder=1, **CUT))
        axes.add_patch(PathPatch(layout.curves[ends], fill=False, zorder=2 + bundle.load, **look))
        if len(bundle.wires) > 1 and len(bundles) < 200:
            points = layout.curves[ends].vertices
            axes.text(*(points[len(points) // 2] + points[(len(points) - 1) // 2]) / 2,
                      f"×{len(bundle.wires)}", fontsize=7, ha="center", va="center", zorder=4,
                      bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.5})
    for box, centre in zip(boxes, layout.centres):
        draw_box(axes, centre, box.label, FILLS[box.kind], box.members[0] in marked)

    entries = [(kind, Patch(facecolor=fill, edgecolor="#666666")) for kind, fill in FILLS.items()
               if any(box.kind == kind for box in boxes)]
    if cut.get("links"):
        entries += [("bottleneck cut", Line2D([], [], **CUT)),
                    ("its smaller side", Patch(fill=False, edgecolor=style.RED, linewidth=2))]
    entries += [(name, Line2D([], [], **look))
                for name, look in ({"idle": IDLE} if result else styles).items()][:12]
    legend = axes.legend([handle for _, handle in entries],
                         [f" {shortened(name, 26)}" for name, _ in entries], fontsize=9,
                         loc="upper left", bbox_to_anchor=(1, 1))
    legend.set_in_layout(False)
    if result:
        add_scale(figure, axes, 0.22 * len(entries) + 0.55)
    return figure


def add_scale(figure: Figure, axes: style.Axes, inches_down: float) -> None:
    width, height = figure.get_size_inches()
    corner = axes.get_position()
    scale = figure.add_axes((corner.x1 + 0.2 / width, corner.y1 - inches_down / height,
                             1.7 / width, 0.14 / height))
    figure.colorbar(ScalarMappable(cmap=LOADS), cax=scale, orientation="horizontal",
                    ticks=[0, 0.5, 1], format=PercentFormatter(1), label="link utilisation")
