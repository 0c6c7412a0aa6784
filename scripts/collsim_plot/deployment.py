"""Plots what `deploy` predicts: the gain of each file over NCCL, in its own band of sizes."""

from matplotlib.figure import Figure

from . import curves, style
from .cases import NCCL, Case, algorithms_of
from .labels import setup_of_report
from .report import Json, format_size, report_title


def case_of(report: Json) -> Case:
    """Returns the report's times in the form that those of `compare` have."""
    names = {band["file"]: f"from {format_size(band['min_size_bytes'])}: {band['algorithm']},"
                           f" {band['protocol']}" for band in report["bands"]}
    rows = []
    for row in report["results"]:
        size = {"size_bytes": row["size_bytes"]}
        rows.append(size | {"algorithm": NCCL, "time_us": row["nccl_time_us"],
                            "low_us": row["nccl_low_us"], "high_us": row["nccl_high_us"]})
        if row["file"]:
            rows.append(size | {"algorithm": names[row["file"]], "time_us": row["time_us"]})
    return Case(setup_of_report(report), report["collective"], rows, [], None)


def deployment_figure(heading: style.Heading, report: Json) -> Figure:
    case = case_of(report)
    note = f"Each file as it is written, simulated with profile {report['inputs']['profile']}."
    return curves.speedup_figure(
        *heading.around(f"Gain over NCCL: {report_title(report)}", note), case,
        style.case_styles(name for name in algorithms_of([case]) if name != NCCL), None)
