"""Plots measured times against predicted times."""

import statistics

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from . import style
from .cases import has_range, size_of
from .curves import NCCL_RANGE, draw_range
from .report import Json, group_by, report_title

Series = list[tuple[str, list[Json]]]


def series_by_algorithm(report: Json) -> Series:
    """Returns the results of `validate` that have a size, a measured and a predicted time."""
    results = [row for row in report["results"]
               if row.get("measured_us") and row.get("predicted_us") and row.get("size_bytes")]
    return list(group_by(sorted(results, key=size_of), lambda row: str(row["algorithm"])).items())


def error_of(row: Json, time_field: str = "measured_us") -> float:
    return float(row["predicted_us"] / row[time_field] - 1)


def accuracy_figure(heading: style.Heading, report: Json, series: Series) -> Figure:
    names = [name for name, _ in series]
    styles = (style.series_styles if report["command"] == "validate" else style.case_styles)(names)
    results = [row for _, rows in series for row in rows]
    errors = [abs(error_of(row)) for row in results]
    figure, grid, (time_axes, error_axes) = style.new_panels(2, *heading.around(
        f"Measured and predicted: {report_title(report)}",
        f"{len(errors)} point{'s' * (len(errors) > 1)}; the median error is"
        f" {statistics.median(errors):.1%}, and the worst {max(errors):.1%}."), share_y=False)
    marks: style.Legend = {}
    for name, rows in series:
        time_axes.plot([row["measured_us"] for row in rows], [row["predicted_us"] for row in rows],
                       **(styles[name].line() | {"linestyle": ""}))
        error_axes.plot([size_of(row) for row in rows], [error_of(row) for row in rows],
                        **styles[name].line())
        if band := draw_range(error_axes, rows, error_of, style.NCCL.colour,
                              max(0.03, 0.18 / len(series))):
            marks["expected range (4 of 5 real runs)"] = band[NCCL_RANGE]
    values = [row[field] for row in results for field in ("measured_us", "predicted_us")]
    limits = [min(values) / 1.5, max(values) * 1.5]
    time_axes.plot(limits, limits, color="black", linewidth=1, zorder=1)
    if not any(map(has_range, results)):
        marks["within 10%"] = time_axes.fill_between(
            limits, [limit * 0.9 for limit in limits], [limit * 1.1 for limit in limits],
            color="#DDDDDD", zorder=0)
        error_axes.axhspan(-0.1, 0.1, color="#DDDDDD", zorder=0)
    time_axes.set(xscale="log", yscale="log", xlim=limits, ylim=limits, xlabel="measured time (µs)",
                  ylabel="predicted time (µs)")
    style.set_decimal_log_ticks(time_axes.xaxis, sparse=True)
    style.set_decimal_log_ticks(time_axes.yaxis)
    error_axes.axhline(0, color="black", linewidth=1, zorder=1)
    error_axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:.4g}%"))
    error_axes.set_ylabel("error (predicted / measured − 1)")
    style.set_size_axis(error_axes, map(size_of, results), 5)
    style.add_legend(figure, grid, {name: styles[name].handle() for name in names}, marks)
    return figure
