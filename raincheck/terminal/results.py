"""Trainings, forecasts and backtests."""

from __future__ import annotations

from typing import TYPE_CHECKING

from raincheck.pipelines.inputs import Inputs
from raincheck.pipelines.reporting.summaries import Forecasted, Trained
from raincheck.pipelines.reporting.tables import brier_table, events_table, forecast_table, skill_table
from raincheck.pipelines.wording import some
from raincheck.terminal.display import Display
from raincheck.terminal.quality import show_inputs

if TYPE_CHECKING:
    from raincheck.pipelines.training.backtest import Backtest

STATIONS_SHOWN = 3
SKILL = "vs: the share of that baseline's error (CRPS) that is saved."


def show_result(display: Display, result: Inputs | Trained | Forecasted) -> None:
    if isinstance(result, Inputs):
        show_inputs(display, result)
    elif isinstance(result, Trained):
        display.table(skill_table(result.skill), f"On unseen days from {result.facts.holdout_from}. {SKILL}")
        display.say()
        for shift in result.facts.shifts[-STATIONS_SHOWN:]:
            display.say(f"Earlier days were adjusted: {shift}.")
        display.say(str(result), "bold green" if result.decision.outcome == "promoted" else "bold")
    else:
        _show_forecast(display, result)


def _show_forecast(display: Display, result: Forecasted) -> None:
    forecast, events = result.bulletin.forecast, result.bulletin.events
    display.say()
    display.say(str(result), "bold")
    for warning in result.bulletin.heading.alerts:
        display.warn(warning)
    stations = forecast["station"].unique()
    for station in stations[:STATIONS_SHOWN]:
        place = f" at {station}" * (len(stations) > 1)
        display.table(forecast_table(forecast[forecast["station"] == station]), f"Median and 80% band{place}")
        if len(chances := events[events["station"] == station]):
            display.table(events_table(chances), f"Chances{place}")
    display.say()
    if len(stations) > STATIONS_SHOWN:
        display.say(f"The files have all {len(stations):,} stations.")
    display.wrote(*(result.folder / name for name in ("latest.csv", "latest.png", "events.csv")))


def show_backtest(display: Display, result: Backtest) -> None:
    if len(result.trainings) > 1:
        trainings = result.trainings.assign(
            trained_on=result.trainings["trained_on"].dt.date,
            promoted=result.trainings["promoted"].map({True: "yes", False: "no"}),
        )
        display.table(trainings.set_axis(["Version", "Trained on", "Promoted", "Why"], axis="columns"), words=4)
    issued = result.forecasts["issued"]
    display.table(skill_table(result.skill), f"Issued {issued.min():%Y-%m-%d} to {issued.max():%Y-%m-%d}. {SKILL}")
    if len(result.event_skill):
        display.table(brier_table(result.event_skill), "Events on day 1, against climatology")
    display.say()
    if result.unforecast:
        display.warn(f"No forecast, for want of training days: {some(result.unforecast, ', ')}.")
