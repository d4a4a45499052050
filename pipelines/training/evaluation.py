"""Scoring a challenger on days that it has not seen, beside the baselines and the champion."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd

from raincheck.pipelines.judging.contender import Contender, Facts, shortfalls
from raincheck.pipelines.judging.metrics import crps, with_observations
from raincheck.pipelines.judging.scores import Scores
from raincheck.pipelines.judging.verdict import CORRECTED, UNGUIDED, Duel, Verdict, duel_of, judge
from raincheck.pipelines.progress import report_progress
from raincheck.pipelines.settings.events import Event
from raincheck.pipelines.training.data import TrainingData
from raincheck.pipelines.validation.validate import Validated

DAY = timedelta(days=1)
# Past this, forecasts are issued on every few days only, though often enough to verify on every day.
STATION_DAYS = 20_000
# A call to a forecaster reads years of history, so there are as few as memory allows.
STATION_DAYS_AT_ONCE = 20_000
# The times that the record is brought up to date with faults that came to light late. Each costs another call.
RECLEANINGS = 2


@dataclass(frozen=True)
class Evaluation:
    scores: Scores
    sample: pd.DataFrame  # to draw: the day-1 forecasts of the station that reported most, with `observed`
    baselines: dict[str, Duel]
    champion: Contender | None
    against_champion: Duel | None  # on the cases that both forecast, on days that neither saw in fitting or tuning
    guided_days: int  # the issue days that had guidance


def evaluate(
    challenger: Contender, data: TrainingData, events: Mapping[str, Event], champion: Contender | None = None
) -> Evaluation:
    report_progress("Evaluating")
    facts = challenger.facts
    truth = data.record[data.record["date"] >= pd.Timestamp(facts.holdout_from)]
    station = truth.groupby("station")[facts.target_names].count().sum(axis="columns").idxmax()
    issued = _issue_days(facts, data)
    guided = issued[:0] if data.guidance is None else issued[issued.isin(data.guidance["issued"].unique())]
    # Then the scores are mostly of forecasts without it, and would hide the harm that it might do.
    guidance_is_new = data.guidance is not None and data.guidance["issued"].min() > issued[0]

    is_comparable = champion is not None and _overlap(champion.facts, facts)

    def duel(table: pd.DataFrame, rival: pd.DataFrame) -> Duel:
        ours = table[table["issued"].isin(rival["issued"].unique())]
        return duel_of(_crps_by_case(ours, truth), _crps_by_case(rival, truth), facts.scales)

    scores: list[Scores] = []
    samples, with_champion, with_unguided = [], [], []
    for record, days in _batches(data.validated, issued, len(facts.stations)):
        tables = challenger.holdout_forecasts(record, list(days), data.guidance)
        table = tables["model"]
        # Joined as they come, so that each station has one row, not one a batch.
        scores = [Scores.join([*scores, *(Scores.of(tables.pop(name), name, truth, events) for name in list(tables))])]
        samples.append(table[(table["station"] == station) & (table["lead"] == 1)])
        if champion is not None and is_comparable:
            fit, first = _unseen_by(champion.facts, facts)
            if unseen := list(days[days >= pd.Timestamp(first - DAY)]):
                with_champion.append(duel(table, champion.forecast(record, unseen, data.guidance, fit, "model")))
        if guidance_is_new and (with_guidance := list(days.intersection(guided))):
            with_unguided.append(duel(table, challenger.forecast(record, with_guidance, None, "holdout", "model")))

    baselines = _baseline_duels(scores[0], guided, facts) | {UNGUIDED: Duel.join(with_unguided)}
    return Evaluation(
        scores=scores[0],
        sample=with_observations(pd.concat(samples, ignore_index=True), truth),
        baselines={name: duel for name, duel in baselines.items() if duel.days},
        champion=champion,
        against_champion=Duel.join(with_champion) if is_comparable else None,
        guided_days=len(guided),
    )


def judge_challenger(
    challenger: Contender, evaluation: Evaluation, data: TrainingData, outdated: Sequence[str] = ()
) -> Verdict:
    """`outdated` adds reasons why the champion need only be matched, to those that its facts give."""
    facts, champion = challenger.facts, evaluation.champion
    if not evaluation.baselines and not facts.pretrained:
        return Verdict(False, "Nothing that it forecasts was observed both before and in the holdout.")
    if champion is None:
        return judge(evaluation.baselines, None, pretrained=facts.pretrained)
    return judge(
        evaluation.baselines,
        evaluation.against_champion,
        [*outdated, *shortfalls(champion.facts, facts, len(data.days))],
        pretrained=facts.pretrained,
        champion_is_judged=champion.facts.is_judged,
    )


def _issue_days(facts: Facts, data: TrainingData) -> pd.DatetimeIndex:
    """The eves of the holdout's days."""
    issued = data.days[data.days >= pd.Timestamp(facts.holdout_from)] - DAY
    return issued[:: max(1, min(facts.horizon, math.ceil(len(issued) * len(facts.stations) / STATION_DAYS)))]


def _overlap(champion: Facts, challenger: Facts) -> bool:
    """Otherwise the champion has nothing to say about this record, and counts as none."""
    has_stations = champion.any_station or not set(champion.stations).isdisjoint(challenger.stations)
    return has_stations and not set(champion.target_names).isdisjoint(challenger.target_names)


def _unseen_by(champion: Facts, challenger: Facts) -> tuple[str, date]:
    """The champion's fit that is compared, and the first day that neither it nor the challenger has seen."""
    if champion.trained_through < challenger.holdout_from:
        return "final", challenger.holdout_from
    return "holdout", max(challenger.holdout_from, champion.holdout_from)


def _crps_by_case(forecast: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    verified = with_observations(forecast, truth)
    return verified[["station", "issued", "lead", "target"]].assign(crps=crps(verified, verified["observed"]))


def _baseline_duels(scores: Scores, guided: pd.DatetimeIndex, facts: Facts) -> dict[str, Duel]:
    """Those made from guidance are met only on the days that had some."""
    days = scores.days
    with_guidance = days[days["issued"].isin(guided)]
    rivals = [
        ("persistence", "persistence", days),
        ("climatology", "climatology", days),
        ("guidance", "guidance", with_guidance),
        (CORRECTED, "corrected_guidance", with_guidance),
    ]
    model = days[days["method"] == "model"]
    return {name: duel_of(model, rows[rows["method"] == method], facts.scales) for name, method, rows in rivals}


def _batches(
    validated: Validated, issued: pd.DatetimeIndex, stations: int
) -> Iterator[tuple[pd.DataFrame, pd.DatetimeIndex]]:
    """Runs of issue days, each with a record that owes nothing to hindsight on any of them.

    A value that only later days exposed is put back. It goes again from the first run that starts after its exposure,
    and runs start on the days that exposed the most.
    """
    flags = validated.report.flags
    late = flags[(flags["known_on"] > flags["date"]) & (flags["known_on"] > issued[0])]
    exposures = late["known_on"][late["known_on"] <= issued[-1]].value_counts().index[:RECLEANINGS]
    at_once = max(1, STATION_DAYS_AT_ONCE // stations)
    starts = np.union1d(issued.searchsorted(exposures), np.arange(0, len(issued), at_once))
    for start, stop in zip(starts, [*starts[1:], len(issued)], strict=True):
        days = issued[start:stop]
        unexposed = late[(late["known_on"] > days[0]) & (late["date"] <= days[-1])]
        yield _with_values(validated.record, unexposed, validated.set_aside), days


def _with_values(record: pd.DataFrame, flags: pd.DataFrame, set_aside: pd.DataFrame) -> pd.DataFrame:
    """The record with these flagged values in their places, except in columns that are set aside."""
    if flags.empty:
        return record
    recent = record.loc[record["date"] >= flags["date"].min(), ["station", "date"]]
    flags = flags.merge(recent.reset_index(names="row"))
    restored = {}
    for column, cells in flags.groupby("column"):
        aside = set_aside.loc[set_aside["column"] == column, "station"]
        if column in record and "" not in aside.to_numpy():
            cells = cells[~cells["station"].isin(aside)]
            restored[column] = record[column].copy()
            restored[column].loc[cells["row"]] = cells["value"].to_numpy(record[column].dtype)
    return record.assign(**restored)
