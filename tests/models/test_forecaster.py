import json

import numpy as np
import pandas as pd
import pytest

from raincheck.models.forecaster import Forecaster
from tests.forecasters import DAY, NUMBERS, assert_valid, fitted, next_day, noisy_guidance, scored
from tests.weather import synthetic_record

RECORD = synthetic_record(3, days=900)
RECORD["pressure"] = 1013 + RECORD.groupby("station").wind.shift(-1)
GUIDANCE = noisy_guidance(RECORD)
TRAINING = RECORD[RECORD.date < "2021-06-01"]
ISSUED = pd.Timestamp("2021-09-10")
LATER = pd.date_range("2021-06-01", "2022-06-01", freq="5D")
METHODS = ("model", "persistence", "climatology", "linear", "guidance", "corrected_guidance")


@pytest.fixture(scope="module")
def forecaster():
    return fitted(TRAINING, GUIDANCE)


@pytest.fixture(scope="module")
def unguided():
    return fitted(TRAINING.drop(columns="pressure"), neighbours=False)


def scrambled(table, rows):
    numbers = table.select_dtypes("number").columns
    table = table.copy()
    table.loc[rows, numbers] = np.random.default_rng(0).uniform(0, 30, (rows.sum(), len(numbers)))
    return table


def test_the_table_has_a_row_for_each_station_lead_and_target(forecaster):
    table = forecaster.forecast(RECORD, [ISSUED], GUIDANCE)
    assert list(table) == ["station", "issued", "date", "lead", "target", "unit", *NUMBERS]
    assert len(table.drop_duplicates(["station", "lead", "target"])) == len(table) == 3 * 7 * 4
    assert (table.date == ISSUED + table.lead * DAY).all()
    assert forecaster.methods == METHODS
    assert forecaster.trained_through == pd.Timestamp("2021-05-31")
    assert (forecaster.inputs, forecaster.guidance_columns) == (("pressure",), ("temp_max", "temp_min", "cloud"))


@pytest.mark.parametrize(
    "recipe",
    [
        {"trunk": "gru"},
        {"pretrained": False},
        {"trunk": "lstm"},
        {"trunk": "rnn"},
        {"trunk": "feedforward"},
        {"trunk": "gru", "bidirectional": True, "widths": (6, 4)},
        {"trunk": "lstm", "bidirectional": True},
        {"trunk": "rnn", "bidirectional": True},
        {"scaling": "minmax", "loss": "mse", "ensemble": False},
    ],
    ids=str,
)
@pytest.mark.slow
def test_nothing_after_the_issue_day_changes_a_forecast(recipe):
    forecaster = fitted(TRAINING[TRAINING.date >= "2020-08-01"], GUIDANCE, **recipe)
    days = [ISSUED, ISSUED + 3 * DAY]

    def first_day(record, guidance):
        return forecaster.forecast(record, days, guidance).query("issued == @ISSUED")

    honest = first_day(RECORD, GUIDANCE)
    changed = first_day(scrambled(RECORD, RECORD.date > ISSUED), scrambled(GUIDANCE, GUIDANCE.issued > ISSUED))
    pd.testing.assert_frame_equal(honest, changed, check_exact=True)
    assert not honest.equals(first_day(scrambled(RECORD, RECORD.date == ISSUED), GUIDANCE))


@pytest.mark.parametrize("method", METHODS)
def test_a_days_forecast_needs_only_its_own_history(forecaster, method):
    gappy = RECORD.sample(frac=0.8, random_state=0)
    among_many = forecaster.forecast(gappy, pd.date_range(ISSUED - 40 * DAY, ISSUED + 9 * DAY), GUIDANCE, method)
    history = gappy[gappy.date <= ISSUED]
    alone = forecaster.forecast(history, [ISSUED], GUIDANCE[GUIDANCE.issued <= ISSUED], method)
    pd.testing.assert_frame_equal(alone, among_many.query("issued == @ISSUED").reset_index(drop=True), atol=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_forecasts_are_valid_whatever_the_record_holds(forecaster, method):
    wild = RECORD.sample(frac=0.5, random_state=1).assign(temp_max=-40.0, temp_min=45.0, wind=100.0)
    for record in (RECORD, wild, RECORD.head(1), RECORD.drop(columns=["pressure", "temp_min"])):
        assert_valid(forecaster.forecast(record, LATER[:12], GUIDANCE, method))


def test_a_station_that_it_never_saw_gets_the_pretrained_forecast(forecaster):
    record = RECORD[RECORD.station != "s01"].replace({"station": {"s02": "new"}})
    table = forecaster.forecast(record, [ISSUED])
    assert set(table.station) == {"s00", "new"}
    expected = Forecaster.pretrained(forecaster.targets).forecast(record[record.station == "new"], [ISSUED])
    pd.testing.assert_frame_equal(table[table.station == "new"], expected, atol=1e-3)
    assert forecaster.forecast(record[:0], [ISSUED]).empty
    assert forecaster.forecast(record, []).empty


def test_an_unknown_method_is_refused(unguided):
    with pytest.raises(ValueError, match="model, persistence, climatology, linear"):
        unguided.forecast(RECORD, [ISSUED], method="oracle")


def test_persistence_repeats_the_last_observation_and_raw_guidance_is_as_given(forecaster):
    gappy = RECORD[RECORD.date != ISSUED]
    repeated = forecaster.forecast(gappy, [ISSUED], method="persistence").query("target == 'temp_max' and lead == 5")
    assert repeated.q05.tolist() == repeated.q95.tolist() == RECORD[RECORD.date == ISSUED - DAY].temp_max.tolist()
    raw = forecaster.forecast(RECORD, [ISSUED], GUIDANCE, "guidance").query("target == 'temp_min'").merge(GUIDANCE)
    assert len(raw) == 6
    np.testing.assert_allclose(raw.q50, raw.temp_min, atol=1e-4)


def test_the_model_beats_its_baselines_and_its_bands_hold(unguided):
    model = next_day(unguided, RECORD, LATER)
    assert model.crps < 0.85 * next_day(unguided, RECORD, LATER, method="climatology").crps
    assert model.crps < 0.85 * next_day(unguided, RECORD, LATER, method="persistence").crps
    table = scored(unguided.forecast(RECORD, LATER), RECORD)
    assert table[table.target != "precipitation"].groupby("target").inside.mean().between(0.7, 0.9).all()
    assert (table[table.target == "precipitation"].q10 == 0).mean() > 0.9


def test_a_gap_widens_the_bands_as_much_as_it_should(unguided):
    whole = next_day(unguided, RECORD, LATER)
    gappy = next_day(unguided, RECORD[~RECORD.date.isin([*LATER, *(LATER - DAY)])], LATER, truth=RECORD)
    assert gappy.width > 1.15 * whole.width
    assert 0.7 < gappy.inside < 0.9


@pytest.mark.parametrize("recipe", [{}, {"scaling": "minmax", "loss": "mse", "trunk": "feedforward"}], ids=str)
def test_a_saved_forecaster_gives_the_same_forecasts(tmp_path, recipe):
    forecaster = fitted(TRAINING.groupby("station").tail(300), GUIDANCE, **recipe)
    forecaster.save(tmp_path)
    loaded = Forecaster.load(tmp_path)
    assert (loaded.stations, loaded.targets) == (forecaster.stations, forecaster.targets)
    for method in forecaster.methods:
        expected = forecaster.forecast(RECORD, [ISSUED], GUIDANCE, method)
        pd.testing.assert_frame_equal(loaded.forecast(RECORD, [ISSUED], GUIDANCE, method), expected, atol=1e-4)


def test_another_format_and_pickled_arrays_are_refused(tmp_path, unguided):
    unguided.save(tmp_path)
    arrays = dict(np.load(tmp_path / "arrays.npz"))
    np.savez(tmp_path / "arrays.npz", **arrays | {"forecaster/prior/mean": np.array([{}])})
    with pytest.raises(ValueError, match="allow_pickle"):
        Forecaster.load(tmp_path)
    (tmp_path / "forecaster.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ValueError, match="format 99"):
        Forecaster.load(tmp_path)


@pytest.mark.parametrize("method", ["model", "persistence", "climatology", "linear"])
def test_working_a_part_at_a_time_changes_no_forecast(method, monkeypatch):
    record = synthetic_record(3, days=320).sample(frac=0.9, random_state=0)
    forecaster, issued = fitted(record), sorted(record.date.unique())[-4:]
    whole = forecaster.forecast(record, issued, method=method)
    for limit, size in {"history.CELLS": 5, "history.CASES": 7, "quantiles.CASES": 2, "ensemble.CASES": 4}.items():
        monkeypatch.setattr(f"raincheck.models.{limit}_AT_ONCE", size)
    pd.testing.assert_frame_equal(forecaster.forecast(record, issued, method=method), whole, atol=1e-3)
