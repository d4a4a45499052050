"""What raincheck would have forecast, had it been running. The registry is left alone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from itertools import pairwise

import pandas as pd

from raincheck.models.forecaster import GUIDED_METHODS, Forecaster
from raincheck.models.issuing import MIN_RECORD_DAYS
from raincheck.models.targets import STANDARD_TARGETS
from raincheck.pipelines.errors import DataRefusedError
from raincheck.pipelines.inputs import Inputs
from raincheck.pipelines.judging.alerts import alert_skill
from raincheck.pipelines.judging.metrics import crps, with_observations
from raincheck.pipelines.judging.scores import Scores
from raincheck.pipelines.memory import release_memory
from raincheck.pipelines.progress import report_progress
from raincheck.pipelines.settings import Settings
from raincheck.pipelines.settings.events import Event
from raincheck.pipelines.training.candidate import Candidate
from raincheck.pipelines.training.chain import Steps, challenge, train_forecaster
from raincheck.pipelines.training.data import TrainingData
from raincheck.pipelines.training.evaluation import judge_challenger
from raincheck.pipelines.training.threads import side_by_side

DAY = timedelta(days=1)
STATION_DAYS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Backtest:
    forecasts: pd.DataFrame  # with `observed`, `crps`, and `crps_<baseline>` for each baseline
    skill: pd.DataFrame  # `Scores.skill`
    event_skill: pd.DataFrame  # `Scores.event_skill`
    alert_skill: pd.DataFrame  # `alert_skill`
    trainings: pd.DataFrame  # version, trained_on, promoted, reason
    unforecast: list[str]  # stations that never had enough days


def backtest(inputs: Inputs, settings: Settings, first_day: date, retrain_every: int | None) -> Backtest:
    record, start = inputs.validated.record, pd.Timestamp(first_day)
    first, last = record["date"].min(), record["date"].max()
    if not first < start <= last:
        raise DataRefusedError(
            f"--from must lie inside the record, which runs from {first:%Y-%m-%d} to {last:%Y-%m-%d}."
        )
    issued = pd.date_range(start - DAY, last)
    training_days = issued[:-1:retrain_every] if retrain_every else issued[:1]
    latest_training = training_days.searchsorted(issued, side="right") - 1
    steps = _replay(inputs, settings, training_days) if retrain_every else _train_once(inputs, settings, issued[0])

    unsettled = inputs.validated.unsettled_days()
    ready_on = record.groupby("station")["date"].min() + (MIN_RECORD_DAYS - 1) * DAY
    tables, scores, trainings = [], [], []
    for number, (forecaster, version, reason) in enumerate(steps, start=1):
        day = training_days[number - 1]
        trainings.append({"version": number, "trained_on": day, "promoted": version == number, "reason": reason})
        report_progress("Forecasting")
        release_memory()
        batches = _batches(issued[latest_training == number - 1], unsettled, len(ready_on))
        for table, scored in side_by_side(partial(_as_issued, inputs, forecaster, settings.events, ready_on), batches):
            table.insert(table.columns.get_loc("observed"), "model_version", version)
            tables.append(table)
            scores.append(scored)
    release_memory()
    forecasts, total = pd.concat(tables, ignore_index=True), Scores.join(scores)
    return Backtest(
        forecasts,
        total.skill(),
        total.event_skill(),
        alert_skill(forecasts.drop(columns="observed"), record, settings.events),
        pd.DataFrame(trainings),
        unforecast=sorted(set(ready_on.index) - set(forecasts["station"].unique())),
    )


def _train_once(inputs: Inputs, settings: Settings, day: pd.Timestamp) -> Iterator[tuple[Forecaster, int, str]]:
    forecaster = train_forecaster(replace(inputs, validated=inputs.validated.until(day)), settings)
    if forecaster.is_pretrained:  # It needs no training for a standard target that was first measured later.
        targets = [one for one in inputs.validated.targets if one in forecaster.targets or one.name in STANDARD_TARGETS]
        forecaster = replace(forecaster, targets=tuple(targets))
    yield forecaster, 1, "The only training."


def _replay(inputs: Inputs, settings: Settings, days: pd.DatetimeIndex) -> Iterator[tuple[Forecaster, int, str]]:
    """After each training: the champion, its version, and the gate's reason."""
    champion: Candidate | None = None
    version = 0
    for number, day in enumerate(days, start=1):
        data = TrainingData.of(inputs.validated.until(day), inputs.guidance, settings)
        if champion is not None and champion.facts.fingerprint == data.training_fingerprint(settings):
            yield champion.final.forecaster, version, "There is no new data."
            continue
        candidate, evaluation = challenge(data, settings, champion.numbered(version) if champion else None, Steps())
        verdict = judge_challenger(candidate.numbered(number), evaluation, data)
        stand_in = champion is None and not verdict.passed
        if champion is None or verdict.passed:
            champion, version = candidate, number
        yield champion.final.forecaster, version, verdict.reason + " It is used, for want of another." * stand_in


def _batches(days: pd.DatetimeIndex, unsettled: pd.DatetimeIndex, stations: int) -> Iterator[pd.DatetimeIndex]:
    """Runs of days on which the record was cleaned alike. An unsettled day stands alone."""
    at_once, alone = max(1, STATION_DAYS_AT_ONCE // stations), days.isin(unsettled)
    starts = [day for day in range(len(days)) if day % at_once == 0 or alone[day] or alone[day - 1]]
    return (days[start:stop] for start, stop in pairwise([*starts, len(days)]))


def _as_issued(
    inputs: Inputs, forecaster: Forecaster, events: Mapping[str, Event], ready_on: pd.Series, days: pd.DatetimeIndex
) -> tuple[pd.DataFrame, Scores]:
    """The model's forecasts, and every method's scores. A fault that only later days exposed is still in the record."""
    truth = inputs.validated.record
    truth = truth[truth["date"].between(days[0], days[-1] + forecaster.horizon * DAY)]
    methods = forecaster.methods if inputs.guidance is None else dict.fromkeys([*forecaster.methods, *GUIDED_METHODS])
    by_method = forecaster.forecasts(inputs.validated.until(days[-1]).record, days, inputs.guidance, list(methods))
    forecasts = by_method["model"]
    is_ready = (forecasts["issued"] >= forecasts["station"].map(ready_on).fillna(days[0])).to_numpy()
    # Every method has the same rows, so the observations are looked up once.
    observed = with_observations(forecasts, truth)["observed"].reindex(forecasts.index)
    is_verified = is_ready & observed.notna()
    scores, columns = [], {"observed": observed}
    for method, table in by_method.items():
        scores.append(Scores.of_verified(table.assign(observed=observed)[is_verified], method, events))
        columns["crps" if method == "model" else f"crps_{method}"] = crps(table, observed).round(4)
    return forecasts.assign(**columns)[is_ready], Scores.join(scores)
