"""The command line of collsim-plot: its arguments, output files and exit status."""

import argparse
import errno
import io
import os
import re
import sys
import warnings
from pathlib import Path

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from .layout import ToolError
from .page import html_page
from .report import InputError, Json, load_report
from .views import Selection, Views, views_of

FORMATS = (".png", ".svg", ".pdf", ".html")


def parse_size(text: str) -> int:
    match = re.fullmatch(r"(\d+) ?(?:([KMGT])(?:iB)?|B)?", text, re.IGNORECASE)
    if not match:
        raise argparse.ArgumentTypeError(f'"{text}" is no size; write 4096 or 64MiB')
    return int(match[1]) << 10 * " KMGT".index((match[2] or " ").upper())


def version() -> str:
    """Reads version.txt: beside this package once installed, one folder up in a checkout."""
    installed, checkout = (folder / "version.txt" for folder in Path(__file__).parents[1:3])
    return (installed if installed.exists() else checkout).read_text().strip()


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="collsim-plot", allow_abbrev=False,
        description="Draw a collsim report. A PNG or an SVG holds one view; a PDF or a page, all.")
    parser.add_argument("report", type=Path,
                        help="from --json, synth --trees or sweep; or a sweep's folder")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help=", ".join(FORMATS))
    parser.add_argument("--view", help="the one figure to draw")
    parser.add_argument("--list", action="store_true", help="name the report's views")
    parser.add_argument("-a", "--algorithm",
                        help="whose link loads to show (default: the winner)")
    parser.add_argument("-s", "--size", type=parse_size,
                        help="of link loads, critical paths and slowdowns (default: the largest)")
    parser.add_argument("--tree", type=int, default=0, metavar="N", help="of a forest, from 0")
    parser.add_argument("--version", action="version", version=f"collsim-plot {version()}")
    arguments = parser.parse_args(argv)
    if not arguments.list and arguments.output is None:
        parser.error("-o FILE is missing")
    if arguments.output and arguments.output.suffix.lower() not in FORMATS:
        parser.error(f"-o {arguments.output}: the name must end in one of {', '.join(FORMATS)}")
    return arguments


def encode_figure(figure: Figure, kind: str) -> bytes:
    """Returns an image file with no date in it, so that the same report gives the same bytes."""
    data = io.BytesIO()
    metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"]) if kind == "svg" else {}
    dpi = min(130, 12_000 / max(figure.get_size_inches()))
    figure.savefig(data, format=kind, metadata=metadata, dpi=dpi)
    return data.getvalue()


def render(report: Json, views: Views, suffix: str) -> bytes:
    if suffix == ".html":
        drawings = [encode_figure(draw(), "svg").decode() for name, draw in views.items()
                    if name != "summary"]
        return html_page(report, drawings).encode()
    if suffix == ".pdf":
        data = io.BytesIO()
        with PdfPages(data, metadata={"CreationDate": None}) as document:
            for draw in views.values():
                document.savefig(draw())
        return data.getvalue()
    first, *others = views
    if others:
        print(f"collsim-plot: drew {first}; --view also takes {', '.join(others)}", file=sys.stderr)
    return encode_figure(views[first](), suffix[1:])


class WriteError(Exception):
    """A write to a valid path failed, as when the disk is full or a pipe is closed."""


def write_atomically(path: Path, data: bytes) -> None:
    """Replaces a regular file atomically. A pipe or a device is written in place."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)
            return
        target = Path(os.path.realpath(path))
        temporary = target.with_name(f".collsim-{os.getpid()}")
        try:
            with temporary.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        io_failed = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EPIPE, errno.EIO)
        error_type = WriteError if io_failed else InputError
        raise error_type(f'cannot write "{path}": {error.strerror}') from error


def print_output(text: str) -> None:
    """Prints through a stream of its own, so that a failed write is raised here and not at exit."""
    try:
        with open(sys.stdout.fileno(), "w", closefd=False) as output:
            print(text, file=output)
    except OSError as error:
        raise WriteError(f"cannot write to standard output: {error.strerror}") from error


def plot(arguments: argparse.Namespace) -> None:
    path = arguments.report / "report.json" if arguments.report.is_dir() else arguments.report
    report = load_report(path)
    if arguments.output and arguments.output.resolve() == path.resolve():
        raise InputError(f'cannot write "{path}": it is the report')
    try:
        views = views_of(report, Selection(arguments.algorithm, arguments.size, arguments.tree))
        if arguments.list:
            print_output("\n".join(views))
            return
        if arguments.view:
            if arguments.view not in views:
                raise InputError(f"--view {arguments.view}: this report has {', '.join(views)}")
            views = {arguments.view: views[arguments.view]}
        data = render(report, views, arguments.output.suffix.lower())
    except KeyError as error:
        raise InputError(f"{path}: lacks {error}; write it again with collsim") from error
    except (TypeError, ValueError, AttributeError, IndexError) as error:
        raise InputError(f"{path}: is not as collsim writes it: {error}") from error
    write_atomically(arguments.output, data)


def run(argv: list[str]) -> int:
    """Runs collsim-plot, and returns its exit status."""
    warnings.filterwarnings("once", message="Glyph .* missing")
    try:
        plot(parse_arguments(argv))
    except (InputError, ToolError, WriteError) as error:
        print(f"collsim-plot: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except MemoryError:
        print("collsim-plot: out of memory; draw one --view, or a smaller report", file=sys.stderr)
        return 1
    return 0
