"""One HTML page that needs nothing else: no scripts, no fonts and no other files."""

import html

from .command import command_of
from .report import Json, printable, subject
from .tables import Table, facts_of, tables_of

MOST_ROWS = 5000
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
h2, summary { font-size: 1.1rem; font-weight: 600; margin: 1.6rem 0 .5rem; }
summary { cursor: pointer; }
pre { background: #f3f3f3; padding: .7rem; white-space: pre-wrap; overflow-wrap: anywhere; }
figure { margin: 1.5rem 0; }
figure svg { max-width: 100%; height: auto; }
.scrolls { overflow: auto; max-height: 40rem; }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .6rem; text-align: left; vertical-align: top;
  border-bottom: 1px solid #e2e2e2; }
th { position: sticky; top: 0; background: #f3f3f3; }
.number { text-align: right; }
td.number { white-space: nowrap; }
</style>
"""


def escaped(value: object) -> str:
    return html.escape(printable(value))


def table_html(table: Table) -> str:
    def row_html(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(
            f'<{tag}{" class=number" * numeric}>{escaped(cell)}</{tag}>'
            for cell, numeric in zip(cells, table.numeric)) + "</tr>\n"

    count = len(table.rows)
    shown = f"the first {MOST_ROWS} of {count}" if count > MOST_ROWS else str(count)
    return (f"<details{' open' * (count <= 120)}><summary>{escaped(table.title)} ({shown})"
            f"</summary><div class=scrolls><table>\n{row_html('th', table.header)}"
            + "".join(row_html("td", row) for row in table.rows[:MOST_ROWS])
            + "</table></div></details>\n")


def page_of(report: Json, drawings: list[str]) -> str:
    """`drawings` are SVG documents."""
    title = escaped("collsim " + ": ".join(dict.fromkeys([report["command"], subject(report)])))
    facts = Table("inputs and facts", ["name", "value"], [list(fact) for fact in facts_of(report)],
                  [False, False])
    return "".join([
        f"{HEAD}<title>{title}</title>\n</head>\n<body>\n<h1>{title}</h1>\n",
        f"<pre>{escaped(command_of(report))}</pre>\n",
        *(f"<figure>{svg[svg.index('<svg'):]}</figure>\n" for svg in drawings),
        *map(table_html, [*tables_of(report), facts]),
        "</body>\n</html>\n",
    ])
