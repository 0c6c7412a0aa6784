"""Names the things that a figure compares by what differs between them, and by that alone."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from .report import Json, Source, printable

# Inputs that change a fabric file or a step, and are worth a label where reports differ in them.
NAMED_INPUTS = ("nodes", "nics", "transport", "relay", "parallel", "set", "backend", "device")


@dataclass
class Setup:
    """What was simulated or measured, in the pieces that a label is made of."""

    fabric: str
    edits: list[str]
    details: list[str] = field(default_factory=list)  # each named only where it differs
    ranks: int | None = None


def setup_of_report(report: Json, *details: str) -> Setup:
    inputs = report["inputs"]
    options = inputs | inputs.get("fabric_options", {})
    named = [f"{key}={value}" if key != "set" else str(value)
             for key in NAMED_INPUTS if options.get(key)
             for value in (options[key] if isinstance(options[key], list) else [options[key]])]
    return Setup(inputs.get("fabric") or "", inputs.get("edits", []), [*named, *details],
                 report.get("ranks"))


def setup_of_point(point: Json, *details: str) -> Setup:
    """Returns the setup of a sweep's case or step."""
    # The label ends with the varied names that its fabric and edits do not already show.
    rest = point["label"].removeprefix(" + ".join([point["fabric"], *point["edits"]]))
    varied = [f"{name}={value}" for name, value in point["vary"].items() if f" {name}=" in rest]
    return Setup(point["fabric"], point["edits"], [*varied, *details], point.get("ranks"))


def split_fabric(fabric: str) -> tuple[str, list[str]]:
    """Splits "h100:2,nics=4" into "h100:2" and its options. A file or a mix stays whole."""
    preset = re.fullmatch(r"([\w-]+):([^+/]+)", fabric)
    if not preset:
        return fabric, []
    first, *options = preset[2].split(",")
    return (preset[1], [first, *options]) if "=" in first else (f"{preset[1]}:{first}", options)


def join_fabric(name: str, options: list[str]) -> str:
    return name + ("," if ":" in name else ":") * bool(options) + ",".join(options)


def short_paths(paths: Sequence[str]) -> list[str]:
    """Returns the files' names, with only as many of their folders as tell them apart."""
    for kept in range(1, max((path.count("/") for path in paths), default=0) + 1):
        names = [path if "+" in path else "/".join(path.split("/")[-kept:]) for path in paths]
        if len(set(names)) == len(set(paths)):
            return names
    return list(paths)


def in_all(lists: Sequence[list[str]]) -> list[str]:
    return [item for item in lists[0] if all(item in other for other in lists)]


def fabric_labels(setups: list[Setup]) -> tuple[list[list[str]], list[str]]:
    """Returns the words that tell each setup's fabric apart, and the fabrics without them."""
    split = [split_fabric(fabric) for fabric in short_paths([setup.fabric for setup in setups])]
    by_name: dict[str, list[list[str]]] = {}
    for name, options in split:
        by_name.setdefault(name, []).append(options)
    fixed = {name: in_all(lists) for name, lists in by_name.items()}
    # A preset's own fixed options can go unsaid only if each preset is varied, at one scale.
    if (any(all(options == lists[0] for options in lists) for lists in by_name.values())
            or len({setup.ranks for setup in setups} - {None}) > 1):
        fixed = dict.fromkeys(by_name, in_all([options for _, options in split]))
    words = [[name] * (len(by_name) > 1) + [item for item in options if item not in fixed[name]]
             for name, options in split]
    return words, [join_fabric(name, options) for name, options in fixed.items() if name]


def edit_labels(setups: list[Setup]) -> tuple[list[list[str]], list[str]]:
    """Returns the edits that tell each setup apart, and those that all have."""
    shared = in_all([setup.edits for setup in setups])
    own = [[edit for edit in setup.edits if edit not in shared] for setup in setups]
    if all(len(edits) == 1 for edits in own):
        pieces = [edits[0].split(",") for edits in own]
        same = in_all(pieces)
        if same and same[0] == pieces[0][0]:  # one edit, of which only an option varies
            return ([[piece for piece in edit if piece not in same] for edit in pieces],
                    [*shared, ",".join(same)])
    return [edits or ["no edit"] * any(own) for edits in own], shared


def distinguish(setups: list[Setup]) -> tuple[list[str], str]:
    """Returns a label for each setup, and the fabric that they share, for a title."""
    fabric_words, fabrics = fabric_labels(setups)
    edit_words, shared_edits = edit_labels(setups)
    shared_details = in_all([setup.details for setup in setups])
    if len(fabrics) > 3:
        fabrics = [f"{len(fabrics)} kinds of fabric"]
    shared = " + ".join([" and ".join(filter(None, [", ".join(fabrics[:-1]), *fabrics[-1:]])),
                         *shared_edits])
    labels = [", ".join([*fabric, *edits,
                         *(item for item in setup.details if item and item not in shared_details)])
              for setup, fabric, edits in zip(setups, fabric_words, edit_words)]
    return [printable(label or shared) for label in labels], printable(shared)


def shared_ranks(counts: Iterable[int | None]) -> str:
    """Returns ", 16 ranks", to end a title, if every count is 16."""
    count, *others = set(counts)
    return f", {count} ranks" if count and not others else ""


def labels_across(sources: list[Source], setups: list[list[Setup]]) -> tuple[list[str], str]:
    """As distinguish(), for the setups of several reports. setups[i] are those of sources[i]."""
    flat = [setup for own in setups for setup in own]
    labels, shared = distinguish(flat)
    if len(sources) == 1:
        return labels, shared

    def prefixed(names: list[str]) -> list[str]:
        return [printable(name if len(own) == 1 else f"{name}: {label}")
                for name, own in zip(names, setups) if own for label in distinguish(own)[0]]

    def are_distinct(candidates: list[str]) -> bool:
        owners = [number for number, own in enumerate(setups) for _ in own]
        return len(set(candidates)) == len(set(zip(candidates, owners)))

    if sources[0].label is not None:
        return prefixed([source.label or "" for source in sources]), shared
    with_ranks, _ = distinguish([replace(setup, details=[*setup.details, f"{setup.ranks} ranks"])
                                 if setup.ranks else setup for setup in flat])
    by_file = prefixed(short_paths([source.name for source in sources]))
    return next(filter(are_distinct, (labels, with_ranks)), by_file), shared
