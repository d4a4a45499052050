"""Check a record: mask what is wrong, set aside what can't be trusted, and refuse if nothing is left."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from great_expectations.expectations import ExpectColumnValuesToBeBetween, ExpectCompoundColumnsToBeUnique

from raincheck.expectations.check import Check
from raincheck.expectations.checkpoint import SuiteRun, run_files, run_in_batches
from raincheck.expectations.impossible import DuplicateDayCheck, LimitsCheck
from raincheck.expectations.limits import WORLD_RECORDS, Limits
from raincheck.expectations.suites import record_suite
from raincheck.models.days import day_numbers
from raincheck.models.targets import Target
from raincheck.pipelines.errors import DataRefusedError, RaincheckError, SettingsError
from raincheck.pipelines.reading.record import Reading
from raincheck.pipelines.settings.measurements import Measurement
from raincheck.pipelines.validation.faults import find_faults
from raincheck.pipelines.validation.screening import in_order, screen
from raincheck.pipelines.validation.user_suite import rejections, run_user_suite, unmasked_failures
from raincheck.pipelines.validation.validated import Findings, Validated
from raincheck.pipelines.wording import some

__all__ = ["Validated", "require_training_days", "validate_record"]


def validate_record(
    reading: Reading,
    targets: Sequence[str] | None = None,
    measurements: Mapping[str, Measurement] = {},
    suite: Path | None = None,
) -> Validated:
    """Without `targets`, they are the reading's default ones and every one of `measurements`.

    `suite` is a Great Expectations suite of the user's own.
    """
    limits = _limits(measurements)
    wanted = _targets([*reading.default_targets, *measurements] if targets is None else targets, limits)
    if reading.record.empty:
        raise DataRefusedError("The record is empty.")
    if not any(target.name in reading.record for target in wanted):
        names = ", ".join([target.name for target in wanted] or WORLD_RECORDS)
        raise DataRefusedError(f"The record has no target. It needs at least one of: {names}.")
    findings = _gather(reading, wanted, limits, suite)
    return _unless_nothing_is_left(Validated(findings, int(findings.day.max())), "The record can't be trusted")


def require_training_days(validated: Validated, days: int = 90) -> Validated:
    """Set aside each station's targets with under `days` observed days, and the station if that is all of them."""
    observed = validated.record.groupby("station")[[target.name for target in validated.targets]].count()
    most = observed.max(axis=1)
    whole = most[most < days].reset_index(name="days").assign(column="")
    single = observed[most >= days].rename_axis(columns="column").stack().reset_index(name="days")
    short = pd.concat([whole, single[single["days"].between(1, days - 1)]])
    if len(short):
        reason = short["days"].astype(str) + f" observed days, and training needs {days}"
        validated = validated.without(short[["station", "column"]].assign(reason=reason))
    return _unless_nothing_is_left(validated, "The record is too short to train on")


def _limits(measurements: Mapping[str, Measurement]) -> dict[str, Limits]:
    for name in measurements.keys() & WORLD_RECORDS.keys():
        if measurements[name].unit != WORLD_RECORDS[name].unit:
            raise SettingsError(f"{name} is always held in {WORLD_RECORDS[name].unit}: give its bounds in that unit.")
    return WORLD_RECORDS | {name: Limits(own.unit, own.lower, own.upper) for name, own in measurements.items()}


def _targets(names: Sequence[str], limits: Mapping[str, Limits]) -> tuple[Target, ...]:
    for name in names:
        if name not in limits:
            raise SettingsError(
                f"The target {name} is none of {', '.join(WORLD_RECORDS)}. "
                f"Give its unit, lower and upper under [measurements.{name}] in the settings."
            )
    return tuple(Target(name, *limits[name]) for name in dict.fromkeys(names))


def _gather(reading: Reading, wanted: tuple[Target, ...], limits: Mapping[str, Limits], suite: Path | None) -> Findings:
    station, names = pd.factorize(reading.record["station"], sort=True)
    record, station, day = in_order(reading.record, station, day_numbers(reading.record["date"]))
    # As categories, the stations take Great Expectations a fraction of the time and memory.
    batch = record.assign(station=pd.Categorical.from_codes(station, names))
    targets = [target.name for target in wanted]
    runs = run_in_batches(record_suite(record.columns, targets, limits), batch)
    passed = set.intersection(*(_passed_checks(run, record.columns) for run in runs.values()))
    notes, rejected = reading.notes, []
    if suite is not None:
        runs["user"] = run_user_suite(suite, record)
        rejected = list(rejections(runs["user"], record))
        notes = (*notes, *unmasked_failures(runs["user"], record))

    assumed = [one.name for one in reading.columns if one.assumed]
    screening = screen(station, day, record, limits, observed=True, passed=passed, rejections=rejected, assumed=assumed)
    faults = find_faults(screening, targets, {one.name: one.unit for one in reading.columns})
    masked, flags = screening.beside(record[["station", "date"]]), screening.flags
    if screening.spare.any():
        kept = ~screening.spare
        masked, station, day = masked[kept].reset_index(drop=True), station[kept], day[kept]
        flags = flags.assign(row=np.cumsum(kept)[flags["row"]] - 1)
        notes = (*notes, f"Rows that repeat a station and day were merged: {screening.spare.sum():,}.")
    about = replace(reading, record=pd.DataFrame(), notes=notes)
    return Findings(masked, station, day, names, wanted, flags, faults, screening.checks, about, run_files(runs))


def _passed_checks(run: SuiteRun, columns: Collection[str]) -> set[tuple[type[Check], str]]:
    """The suite says whether a day is repeated or a limit is broken. Only then does a check look for all the rows."""
    passed: set[tuple[type[Check], str]] = set()
    for outcome in run.outcomes:
        if outcome.error:
            raise RaincheckError(f"Validation failed through a fault of raincheck's, not of the data: {outcome.error}")
        if outcome.success and outcome.type == ExpectCompoundColumnsToBeUnique.expectation_type:
            passed |= {(DuplicateDayCheck, name) for name in columns}
        if outcome.success and outcome.type == ExpectColumnValuesToBeBetween.expectation_type:
            passed |= {(LimitsCheck, name) for name in outcome.columns}
    return passed


def _unless_nothing_is_left(validated: Validated, verdict: str) -> Validated:
    if validated.targets:
        return validated
    causes = [
        f"{' '.join(filter(None, [column, station and f'at station {station}']))}: {reason}".removeprefix(": ")
        for station, column, reason in validated.set_aside.itertuples(index=False)
    ]
    raise DataRefusedError(f"{verdict}: {some(causes) or 'it has no values'}.")
