"""Writes a report as a self-contained HTML page, with no scripts, fonts or other files."""

import html

from .command import command_of
from .report import Json, Source, printable
from .tables import Table, summary_fields, tables_of

MAX_ROWS = 5000
HEAD = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1a1a1a; background: #fff;
  max-width: 78rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; overflow-wrap: anywhere; }
h2 { overflow-wrap: anywhere; }
h2, summary { font-size: 1.1rem; font-weight: 600; margin: 1.6rem 0 .5rem; }
summary { cursor: pointer; }
pre { background: #f3f3f3; padding: .7rem; white-space: pre-wrap; overflow-wrap: anywhere; }
.note { color: #555; margin-top: -.6rem; overflow-wrap: anywhere; }
figure { margin: 1.5rem 0; }
figure svg { max-width: 100%; height: auto; }
.scrolls { overflow: auto; max-height: 40rem; }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .6rem; text-align: left; vertical-align: top;
  border-bottom: 1px solid #e2e2e2; }
th { position: sticky; top: 0; background: #f3f3f3; }
.number { text-align: right; }
td { white-space: nowrap; }
td.long { white-space: normal; min-width: 26rem; overflow-wrap: anywhere; }
</style>
"""


def escaped(value: object) -> str:
    return html.escape(printable(value))


def table_html(table: Table) -> str:
    def class_of(cell: str, numeric: bool) -> str:
        return " class=long" if len(cell) > 60 else " class=number" * numeric

    def row_html(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(
            f'<{tag}{class_of(cell, numeric)}>{escaped(cell)}</{tag}>'
            for cell, numeric in zip(cells, table.numeric)) + "</tr>\n"

    count = len(table.rows)
    shown = f"the first {MAX_ROWS} of {count}" if count > MAX_ROWS else str(count)
    return (f"<details{' open' * (count <= 120)}><summary>{escaped(table.title)} ({shown})"
            f"</summary><div class=scrolls><table>\n{row_html('th', table.header)}"
            + "".join(row_html("td", row) for row in table.rows[:MAX_ROWS])
            + "</table></div></details>\n")


def diagnosis_html(report: Json) -> str:
    """Returns a triage's sentences, which are its answer, and so come before any figure."""
    several = len({diagnosis.get("log") for diagnosis in report.get("diagnosis", [])}) > 1
    parts = []
    for diagnosis in report.get("diagnosis", []):
        log = f" in {diagnosis['log']}" if several and diagnosis.get("log") else ""
        parts.append(f"<h2>{escaped(diagnosis['title'] + log)}</h2>\n")
        parts += [f"<p>{escaped(sentence)}</p>\n" for sentence in diagnosis["sentences"]]
    return "".join(parts)


def details_html(source: Source, named: bool) -> str:
    """Returns a report's command and tables, under the report's name if it is `named`."""
    report = source.report
    summary = Table("inputs and facts", ["name", "value"],
                    [list(field) for field in summary_fields(report)], [False, False])
    name = f"{source.label} ({source.name})" if source.label else source.name
    return "".join([f"<h2>{escaped(name) if named else 'command'}</h2>\n",
                    f"<pre>{escaped(command_of(report))}</pre>\n",
                    *map(table_html, [*tables_of(report), summary])])


def html_page(title: str, note: str, sources: list[Source], svg_documents: list[str]) -> str:
    """Returns a page with the given figures, and then each report's command and tables."""
    return "".join([
        f"{HEAD}<title>{escaped(title)}</title>\n</head>\n<body>\n<h1>{escaped(title)}</h1>\n",
        f"<p class=note>{escaped(note)}</p>\n" if note else "",
        diagnosis_html(sources[0].report) if len(sources) == 1 else "",
        *(f"<figure>{svg[svg.index('<svg'):]}</figure>\n" for svg in svg_documents),
        *(details_html(source, named=len(sources) > 1) for source in sources),
        "</body>\n</html>\n",
    ])
