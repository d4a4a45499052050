from datetime import date

import numpy as np
import pandas as pd
import pytest

from raincheck.models.targets import Target
from raincheck.pipelines.judging.contender import Facts, shortfalls
from raincheck.pipelines.judging.scores import Scores
from raincheck.pipelines.scoring.drift import find_drift
from raincheck.pipelines.validation.shifts import find_shifts, homogenised
from tests.weather import synthetic_record
from tests.workspaces import normal_forecast

RECORD = synthetic_record(stations=8, days=1200)
SINCE = RECORD["date"].max() - pd.Timedelta(days=60)
FACTS = Facts(
    fingerprint="",
    stations=tuple(RECORD["station"].unique()),
    targets=(Target("temp_max", "°C", -90, 60), Target("temp_min", "°C", -90, 60)),
    horizon=7,
    history_days=90,
    inputs=(),
    inputs_offered=(),
    methods=(),
    trained_through=date(2022, 12, 1),
    holdout_from=date(2021, 12, 1),
    scales={"temp_max": 2.0},
    shifts=(),
    day1_error_share={"persistence": 0.5, "climatology": 0.5},
)


def warmed(degrees, stations=("s03",), record=RECORD):
    step = degrees * (record["station"].isin(stations) & (record["date"] >= SINCE))
    return record.assign(temp_max=record["temp_max"] + step, temp_min=record["temp_min"] + step)


@pytest.mark.parametrize("stations", [1, 2, 8])
def test_seasons_are_not_drift(stations):
    record = synthetic_record(stations, days=1200, seed=stations)
    for day in pd.date_range(end=record["date"].max(), periods=12, freq="30D"):
        assert find_shifts(record[record["date"] <= day]) == []


def test_a_moved_sensor_is_blamed_and_its_neighbours_are_not():
    shifts = find_shifts(warmed(4))
    assert {(shift.station, shift.target) for shift in shifts} == {("s03", "temp_max"), ("s03", "temp_min")}
    assert all(abs(shift.size - 4) < 1.5 and abs((shift.since - SINCE.date()).days) < 10 for shift in shifts)


def test_a_shift_is_found_in_a_network_too_large_to_compare_at_once():
    record = synthetic_record(stations=130, days=1200)
    assert {shift.station for shift in find_shifts(warmed(4, record=record))} == {"s03"}


def test_a_warm_spell_everywhere_is_weather():
    assert find_shifts(warmed(4, FACTS.stations)) == []


def test_earlier_days_are_brought_to_the_new_level_in_a_copy():
    record = warmed(4)
    step = (homogenised(record, find_shifts(record))["temp_max"] - RECORD["temp_max"]).groupby(record["station"]).mean()
    assert step.to_numpy() == pytest.approx(4 * (step.index == "s03"), abs=1.5)
    pd.testing.assert_frame_equal(record, warmed(4))


def test_a_shift_is_drift_until_a_champion_has_learned_it():
    record = warmed(4)
    learned = FACTS.model_copy(update={"shifts": tuple(find_shifts(record))})
    assert "temp_max at s03 has shifted by +" in find_drift(FACTS, 1, record, None)["shift s03 temp_max"]
    assert find_drift(learned, 1, record, None) == {}
    assert shortfalls(FACTS, learned) == ["was trained before a sensor shifted"]


@pytest.mark.parametrize(("degrees", "reasons"), [(4.2, []), (5, ["misjudged the size of a sensor's shift"])])
def test_a_better_estimate_of_a_shift_outdates_the_champion_and_raises_no_second_alarm(degrees, reasons):
    early, late = (FACTS.model_copy(update={"shifts": tuple(find_shifts(warmed(each)))}) for each in (4, degrees))
    assert shortfalls(early, late) == reasons
    assert find_drift(early, 1, warmed(degrees), None) == {}


def live_scores(spread, days):
    issued = np.sort(RECORD["date"].unique())[-days - 7 : -7]
    scores = Scores.join(
        Scores.of(normal_forecast(RECORD, issued, spread=size, seed=seed), method, RECORD, {})
        for seed, (method, size) in enumerate({"model": spread, "persistence": 2, "climatology": 2}.items())
    )
    return Scores(scores.days.assign(model_version=1), scores.events.assign(model_version=1), scores.stations)


def test_a_version_is_not_blamed_for_the_forecasts_of_another():
    live = live_scores(3, 60)
    assert ("skill" in find_drift(FACTS, 1, RECORD, live), find_drift(FACTS, 2, RECORD, live)) == (True, {})


def test_a_version_without_a_holdout_has_promised_nothing():
    assert find_drift(FACTS.model_copy(update={"day1_error_share": {}}), 1, RECORD, live_scores(1.6, 60)) == {}


@pytest.mark.parametrize(
    ("spread", "days", "cause"), [(1, 60, None), (3, 20, None), (3, 60, "lost to"), (1.6, 60, "promised")]
)
def test_only_a_sustained_loss_of_skill_is_drift(spread, days, cause):
    live = live_scores(spread, days)
    drift = find_drift(FACTS, 1, RECORD, live)
    assert cause in drift["skill"] if cause else drift == {}


@pytest.mark.parametrize(
    ("change", "reasons"),
    [
        ({"trained_through": date(2023, 3, 1)}, []),
        ({"trained_through": date(2023, 3, 2)}, ["has missed 91 days of the record"]),
        ({"stations": ("s00", "new")}, ["lacks 1 of today's stations"]),
        ({"targets": (Target("wind", "m/s", 0, 75),)}, ["lacks 1 of today's targets"]),
        ({"horizon": 10}, ["lacks 3 of today's leads"]),
        ({"inputs": ("pressure",), "inputs_offered": ("pressure",)}, ["lacks 1 of today's inputs"]),
    ],
)
def test_what_makes_a_champion_out_of_date(change, reasons):
    assert shortfalls(FACTS, FACTS.model_copy(update=change)) == reasons
