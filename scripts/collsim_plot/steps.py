"""Bar charts of training steps: the parts of one, or several side by side."""

from dataclasses import dataclass

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from . import style
from .labels import Setup, labels_across, setup_of_point, setup_of_report, shared_ranks, short_paths
from .report import Json, Source, format_change, format_number, printable

# These differ from the colours in style.ALGORITHMS, which always mean an algorithm.
COMPUTE, BUBBLE = "#3B528B", "#C8C8C8"
EXPOSED = {"tp": ("#FDE725", ""), "dp": ("#5EC962", "///"), "pp": ("#440154", "..."),
           "ep": ("#F98E09", ""), "cp": ("#21918C", "xx")}
OTHER_GROUPS = "other groups"
MARKS = {"floor_step_us": ("the step with every call at its floor", "black", "^"),
         "measured_step_us": ("the step in the trace", style.RED, "D")}


@dataclass
class Part:
    """A part of a step, with its time in each row of a chart."""

    name: str
    colour: str
    hatch: str
    times: list[float]


@dataclass
class Steps:
    """The steps of one or more reports, each under a label of what sets it apart."""

    rows: list[tuple[str, Json]]
    subject: str


def is_about_steps(report: Json) -> bool:
    return "workload" in report["inputs"] or "workloads" in report["inputs"]


def steps_of(sources: list[Source]) -> Steps:
    """Collects the steps of `step` and `sweep` reports, with a sweep's lost points last."""
    by_source = [[report] if report["command"] == "step"
                 else report["results"] + report["skipped"] + report["failed"]
                 for report in (source.report for source in sources)]
    rows = [row for own in by_source for row in own]
    paths = [row.get("inputs", row)["workload"] for row in rows]
    workloads = dict(zip(paths, short_paths(paths)))
    profiles = {row["profile"] for row in rows if row.get("profile")}

    def setup_of(row: Json) -> Setup:
        details = [workloads[row.get("inputs", row)["workload"]]]
        if len(sources) > 1 and len(profiles) > 1 and row.get("profile"):
            details.append(f"profile {row['profile']}")
        if "inputs" not in row:
            return setup_of_point(row, *details, row.get("algorithm", ""))
        return setup_of_report(row, *details, *row["inputs"].get("algorithms", ["nccl"]))

    labels, fabric = labels_across(sources, [list(map(setup_of, own)) for own in by_source])
    names = list(workloads.values())
    subject = f"Steps of {', '.join(names) if len(names) <= 3 else f'{len(names)} workloads'}"
    subject += f" on {fabric}{shared_ranks(row.get('ranks') for row in rows)}"
    return Steps(list(zip(labels, rows)), printable(subject))


def exposed_parts(rows: list[Json]) -> list[Part]:
    """Returns the exposed time of each kind of group, the most exposed first."""
    times: dict[str, list[float]] = {}
    for position, row in enumerate(rows):
        for part in row.get("exposed_by_group", []):
            times.setdefault(part["group"], [0.0] * len(rows))[position] += part["exposed_us"]
    kinds = sorted(times, key=lambda kind: -sum(times[kind]))
    if len(kinds) > len(EXPOSED):
        kinds, rest = kinds[:len(EXPOSED) - 1], kinds[len(EXPOSED) - 1:]
        times[OTHER_GROUPS] = [sum(column) for column in zip(*(times[kind] for kind in rest))]
        kinds.append(OTHER_GROUPS)
    spare = [look for kind, look in EXPOSED.items() if kind not in kinds]
    return [Part(f"exposed: {kind}", *(EXPOSED.get(kind) or spare.pop(0)), times[kind])
            for kind in kinds]


def parts_of(rows: list[Json]) -> list[Part]:
    parts = [Part("compute", COMPUTE, "", [row.get("compute_us", 0) for row in rows]),
             Part("bubble", BUBBLE, "", [row.get("bubble_us", 0) for row in rows]),
             *exposed_parts(rows)]
    return [part for part in parts if any(part.times)]


def unit_of(longest_us: float) -> tuple[float, str]:
    return (1e6, "s") if longest_us >= 2e6 else (1e3, "ms")


def step_text(row: Json, unit: tuple[float, str], baseline: Json) -> str:
    if row.get("step_us") is None:
        return "the job stops" if "change" in row else "no result"
    text = f"{format_number(row['step_us'] / unit[0])} {unit[1]}"
    if row is not baseline and baseline.get("step_us"):
        ratio = row["step_us"] / baseline["step_us"]
        text += f" ({format_change(ratio)}{' as long' * (ratio >= 2)})"
    if row.get("mfu") is not None:
        text += f", MFU {row['mfu']:.0%}"
    return text + ("" if row.get("fits_in_memory", True) else ", out of memory")


def draw_steps(axes: style.Axes, rows: list[Json], baseline: Json,
               unit: tuple[float, str]) -> tuple[style.Legend, style.Legend]:
    """Draws each step as a stack of its parts. Returns the legends of the parts and the marks."""
    parts, marks = {}, {}
    ends = [0.0] * len(rows)
    for part in parts_of(rows):
        widths = [time / unit[0] for time in part.times]
        axes.barh(range(len(rows)), widths, 0.6, left=ends, color=part.colour, hatch=part.hatch,
                  edgecolor="white", linewidth=0)
        ends = [end + width for end, width in zip(ends, widths)]
        if style.is_visible(part.times, max(row.get("step_us") or 0 for row in rows)):
            parts[part.name] = Patch(facecolor=part.colour, hatch=part.hatch, edgecolor="white")
    for position, row in enumerate(rows):
        usable = row.get("step_us") is not None and row.get("fits_in_memory", True)
        style.label_bar(axes, step_text(row, unit, baseline), ends[position], position,
                        "black" if usable else style.RED)
        for field, (name, colour, marker) in MARKS.items():
            if row.get("step_us") and row.get(field):
                look = {"color": colour, "marker": marker, "markersize": 5, "linestyle": ""}
                axes.plot(row[field] / unit[0], position + 0.37, **look)
                marks[name] = Line2D([], [], **look)
    axes.set_xlim(0, max(max(ends) * 1.45, axes.get_xlim()[1]))
    axes.set_xlabel(f"time ({unit[1]})")
    axes.grid(True, axis="x")
    return parts, marks


def steps_figure(title: str, note: str, rows: list[tuple[str, Json]], baseline: Json) -> Figure:
    """Splits each step into its parts, and compares it with that of `baseline`."""
    figure = style.new_figure(8.4, 0.9 + 0.42 * len(rows), title, note)
    grid = style.grid_with_legend(figure)
    axes = figure.add_subplot(grid[0, 0])
    steps = [row for _, row in rows]
    legends = draw_steps(axes, steps, baseline,
                         unit_of(max(row.get("step_us") or 0 for row in steps)))
    style.set_row_labels(axes, [label for label, _ in rows])
    style.add_legend(figure, grid, *legends)
    return figure


def breakdown_figure(title: str, note: str, step: Json) -> Figure:
    """Draws one step, and under it a row for each part, with its time and its share."""
    parts, unit = parts_of([step]), unit_of(step["step_us"])
    figure = style.new_figure(8.4, 1.3 + 0.42 * len(parts), title, note)
    grid = style.grid_with_legend(figure)
    axes = figure.add_subplot(grid[0, 0])
    _, marks = draw_steps(axes, [step], step, unit)
    end = 0.0
    for position, part in enumerate(parts, 1):
        width = part.times[0] / unit[0]
        axes.barh(position, width, 0.6, left=end, color=part.colour, hatch=part.hatch,
                  edgecolor="white", linewidth=0)
        end += width
        time, (scale, name) = part.times[0], unit_of(part.times[0])
        text = f"{format_number(time / scale)} {name} ({time / step['step_us']:.1%})"
        style.label_bar(axes, text, end, position)
    style.set_row_labels(axes, ["the step", *(part.name for part in parts)])
    style.add_legend(figure, grid, marks)
    return figure
