"""The command line of collsim-plot: its arguments, output files and exit status."""

import argparse
import contextlib
import errno
import io
import itertools
import os
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from .fonts import cover_characters
from .layout import ToolError
from .page import html_page
from .report import InputError, Source, load_report, printable
from .style import Heading
from .views import Selection, Views, quantity_of, subject_of, views_of

FORMATS = (".png", ".svg", ".pdf", ".html")


def parse_size(text: str) -> int:
    match = re.fullmatch(r"(\d+) ?(?:([KMGT])(?:iB)?|B)?", text, re.IGNORECASE)
    if not match:
        raise argparse.ArgumentTypeError(f'"{text}" is no size; write 4096 or 64MiB')
    return int(match[1]) << 10 * " KMGT".index((match[2] or " ").upper())


def parse_text(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("it is empty")
    return printable(re.sub(r"[\t\r\n]+", " ", text))


def version() -> str:
    """Reads version.txt: beside this package once installed, one folder up in a checkout."""
    installed, checkout = (folder / "version.txt" for folder in Path(__file__).parents[1:3])
    return (installed if installed.exists() else checkout).read_text().strip()


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="collsim-plot", allow_abbrev=False,
        description="Draw a collsim report, or several on one axis. A PNG or an SVG holds one view;"
                    " a PDF or a page holds all.",
        epilog="example: collsim-plot a.json b.json --title 'Four NICs or eight' --label four"
               " --label eight -o nics.png")
    parser.add_argument("reports", type=Path, nargs="+", metavar="REPORT",
                        help="a JSON report of collsim, a sweep's folder, a forest or a fabric")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help=", ".join(FORMATS))
    parser.add_argument("--title", type=parse_text, metavar="TEXT", help="heads each figure")
    parser.add_argument("--label", type=parse_text, metavar="TEXT", action="append", default=[],
                        help="names a report; give one for each, in order (default: what differs)")
    parser.add_argument("--view", help="the one figure to draw")
    parser.add_argument("--list", action="store_true", help="name the report's views")
    parser.add_argument("-a", "--algorithm",
                        help="the one to draw for each fabric, or whose link loads to show"
                             " (default: the fastest)")
    parser.add_argument("-s", "--size", type=parse_size,
                        help="of bars, link loads and critical paths (default: the largest)")
    parser.add_argument("--tree", type=int, default=0, metavar="N", help="of a forest, from 0")
    parser.add_argument("--version", action="version", version=f"collsim-plot {version()}")
    arguments = parser.parse_intermixed_args(argv)
    labels, reports = len(arguments.label), len(arguments.reports)
    if labels not in (0, reports):
        parser.error(f"{labels} --label for {reports} report{'s' * (reports > 1)};"
                     " give one for each report, or none")
    if len(set(arguments.label)) < labels:
        parser.error("two reports have the same --label; give each its own")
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


def page_heading(sources: list[Source], title: str | None) -> tuple[str, str]:
    subject = subject_of(sources)
    if len(sources) > 1:
        return Heading(title).around(subject)
    words = dict.fromkeys([sources[0].report["command"], subject])
    return Heading(title, sources[0].label).around("collsim " + ": ".join(words))


def render(sources: list[Source], views: Views, title: str | None, suffix: str) -> bytes:
    missing: set[str] = set()

    def draw(name: str) -> Figure:
        figure = views[name]()
        missing.update(cover_characters(figure))
        return figure

    if suffix == ".html":
        drawings = [encode_figure(draw(name), "svg").decode()
                    for name in views if name != "summary"]
        return html_page(*page_heading(sources, title), sources, drawings).encode()
    if suffix == ".pdf":
        stream = io.BytesIO()
        with PdfPages(stream, metadata={"CreationDate": None}) as document:
            for name in views:
                document.savefig(draw(name))
        data = stream.getvalue()
    else:
        first, *others = views
        data = encode_figure(draw(first), suffix[1:])
        if others:
            print(f"collsim-plot: drew {first}; --view also takes {', '.join(others)}",
                  file=sys.stderr)
    if missing and suffix != ".svg":  # the viewer of an SVG or a page brings its own fonts
        print(f"collsim-plot: no installed font has {''.join(sorted(missing)[:20])}, so boxes stand"
              " for them; install one, such as fonts-noto-cjk, or write an SVG", file=sys.stderr)
    return data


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


def load_sources(arguments: argparse.Namespace) -> list[Source]:
    sources = []
    seen = set()
    for given, label in itertools.zip_longest(arguments.reports, arguments.label):
        path = given / "report.json" if given.is_dir() else given
        sources.append(Source(load_report(path), str(given), label))
        if arguments.output and arguments.output.resolve() == path.resolve():
            raise InputError(f'cannot write "{path}": it is the report')
        if path.resolve() in seen and not label:
            raise InputError(f"{given}: is given twice")
        seen.add(path.resolve())
    return sources


@contextlib.contextmanager
def blaming(sources: list[Source]) -> Iterator[None]:
    """Turns the errors that a damaged report causes into an InputError with its name."""
    names = " or ".join(source.name for source in sources)
    try:
        yield
    except KeyError as error:
        raise InputError(f"{names}: lacks {error}; write it again with collsim") from error
    except (TypeError, ValueError, AttributeError, IndexError, ArithmeticError) as error:
        raise InputError(f"{names}: is not as collsim writes it: {error}") from error


def plot(arguments: argparse.Namespace) -> None:
    sources = load_sources(arguments)
    for source in sources if len(sources) > 1 else ():
        with blaming([source]):
            quantity_of(source)
    with blaming(sources):
        views = views_of(sources, Selection(arguments.algorithm, arguments.size, arguments.tree,
                                            arguments.view, arguments.title))
        if arguments.list:
            print_output("\n".join(views))
            return
        if arguments.view:
            if arguments.view not in views:
                owner = "this report has" if len(sources) == 1 else "together these reports have"
                raise InputError(f"--view {arguments.view}: {owner} {', '.join(views)}")
            views = {arguments.view: views[arguments.view]}
        data = render(sources, views, arguments.title, arguments.output.suffix.lower())
    write_atomically(arguments.output, data)


def run(argv: list[str]) -> int:
    """Runs collsim-plot, and returns its exit status."""
    warnings.filterwarnings("ignore", message="Glyph .* missing|Matplotlib currently does not")
    try:
        plot(parse_arguments(argv))
    except (InputError, ToolError, WriteError) as error:
        print(f"collsim-plot: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except MemoryError:
        print("collsim-plot: out of memory; draw one --view, or a smaller report", file=sys.stderr)
        return 1
    return 0
