"""Writes out the fields of a report that has nothing to plot."""

from matplotlib.figure import Figure

from . import style
from .report import Json, elide, wrap
from .tables import summary_fields


def summary_figure(heading: style.Heading, report: Json) -> Figure:
    fields = [(diagnosis["title"], sentence) for diagnosis in report.get("diagnosis", [])
              for sentence in diagnosis["sentences"]] + summary_fields(report)
    lines = [(name if number == 0 else "", line) for name, value in fields
             for number, line in enumerate(wrap(value, 72).split("\n"))][:48]
    figure = style.new_figure(9, 0.2 + 0.24 * len(lines),
                              *heading.around(f"collsim {report['command']}"))
    axes = figure.add_subplot()
    axes.axis("off")
    axes.set_ylim(len(lines), -0.5)
    for row, (name, line) in enumerate(lines):
        axes.text(0, row, elide(name, 30), va="center", color="#555555")
        axes.text(0.3, row, line, va="center")
    return figure
