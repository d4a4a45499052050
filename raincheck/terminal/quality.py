"""The quality report."""

import pandas as pd

from raincheck.pipelines.files import write_table
from raincheck.pipelines.inputs import Inputs
from raincheck.pipelines.job import Job
from raincheck.pipelines.reporting.tables import set_aside_lines, values_table
from raincheck.terminal.display import Display

BRIEF_ROWS = 5
FULL_ROWS = 40


def show_inputs(display: Display, inputs: Inputs, rows: int = BRIEF_ROWS) -> None:
    quality = inputs.validated.report
    display.say(str(inputs), "bold")
    for note in quality.notes:
        display.say(note)
    for warning in [
        *inputs.warnings,
        *(f"Set aside: {line}" for line in set_aside_lines(quality.set_aside)[:FULL_ROWS]),
    ]:
        display.warn(warning)
    if len(quality.set_aside) > FULL_ROWS:
        display.warn(f"And {len(quality.set_aside) - FULL_ROWS:,} more set aside.")
    for verb, table in (("Masked", quality.flags), ("Revised", quality.revisions)):
        if len(table):
            latest = values_table(table, rows)
            more = f" The latest {rows} follow, and `raincheck validate` gives them all." * (len(table) > rows)
            display.table(latest, f"{verb} values: {len(table):,}.{more}", words=len(latest.columns))


def show_validation(display: Display, inputs: Inputs, job: Job) -> None:
    quality = inputs.validated.report
    show_inputs(display, inputs, FULL_ROWS)
    columns = pd.DataFrame(map(vars, quality.columns)).merge(
        quality.coverage, "left", left_on="name", right_on="column"
    )
    columns = columns.assign(observed=columns["share"].map("{:.0%}".format, na_action="ignore"))
    columns = columns[["name", "header", "unit", "note", "observed"]]
    display.table(columns.set_axis(["Column", "Read from", "Unit there", "Note", "Observed"], axis="columns"), words=4)
    checks = quality.checks[["check", "outcome", "detail", "flagged"]]
    display.table(checks.rename(columns=str.capitalize), words=3)
    for name, table in (("masked", quality.flags), ("revised", quality.revisions), ("set-aside", quality.set_aside)):
        if len(table) > FULL_ROWS:
            write_table(file := job.workspace.reports / f"{name}.csv", table)
            display.wrote(file)
