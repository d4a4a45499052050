import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from raincheck.models.levels import QUANTILES
from raincheck.pipelines.judging.events import event_probabilities, probability_below
from raincheck.pipelines.judging.metrics import LEVELS, below_quantiles, with_observations
from raincheck.pipelines.judging.scores import Scores
from raincheck.pipelines.settings.events import Event
from tests.weather import synthetic_record
from tests.workspaces import normal_forecast

RECORD = synthetic_record(stations=2, days=300)
FORECAST = normal_forecast(RECORD, RECORD["date"], spread=2.0)
EVENTS = {"mild": Event(target="temp_max", at_least=15), "cool": Event(target="temp_max", below=15)}


def test_metrics_agree_with_the_scores_package():
    import xarray as xr
    from scores import continuous, probability

    record = RECORD.assign(temp_max=RECORD["temp_max"].mask(RECORD.index % 5 == 0))
    table = FORECAST.assign(mean=FORECAST["mean"] + 0.3)
    rows = table.merge(record, on=["station", "date"]).dropna(subset="temp_max")
    column = {name: xr.DataArray(rows[name].to_numpy()) for name in ("temp_max", "mean", *QUANTILES)}
    observed = column["temp_max"]
    pinball = [continuous.quantile_score(column[f"q{k}0"], observed, k / 10) for k in range(1, 10)]
    interval = continuous.quantile_interval_score(column["q10"], column["q90"], observed, 0.1, 0.9, preserve_dims="all")
    chance = xr.DataArray(event_probabilities(rows, {"mild": EVENTS["mild"]})["probability"].to_numpy())

    scores = Scores.of(table, "model", record, {"mild": EVENTS["mild"]})
    ours = scores.means([]).iloc[0]
    assert ours["cases"] == len(rows)
    assert ours["mae"] == pytest.approx(float(continuous.mae(column["q50"], observed)))
    assert ours["mse"] == pytest.approx(float(continuous.mse(column["mean"], observed)))
    assert ours["crps"] == pytest.approx(2 * np.mean(pinball))
    assert ours["coverage"] == pytest.approx(
        float((interval.overprediction_penalty + interval.underprediction_penalty == 0).mean())
    )
    brier = probability.brier_score(chance, (observed >= 15).astype(float))
    assert scores.events["brier"].sum() / len(rows) == pytest.approx(float(brier))


def test_scores_of_parts_add_up_to_the_scores_of_the_whole():
    parts = Scores.join(Scores.of(part, "model", RECORD, EVENTS) for part in (FORECAST[:999], FORECAST[999:]))
    pd.testing.assert_frame_equal(parts.means(), Scores.of(FORECAST, "model", RECORD, EVENTS).means())


def test_a_calibrated_rain_forecast_looks_calibrated_despite_dry_days():
    observed = np.maximum(norm.ppf(np.linspace(0.001, 0.999, 999)), 0)
    cases = pd.DataFrame(
        {"observed": observed, "mean": 0.4} | dict(zip(QUANTILES, np.maximum(norm.ppf(LEVELS), 0), strict=True))
    )
    assert below_quantiles(cases).mean().to_numpy() == pytest.approx(LEVELS, abs=0.06)


def test_a_forecast_is_never_verified_against_another_station_or_target():
    assert with_observations(FORECAST.assign(station="elsewhere"), RECORD).empty
    assert with_observations(FORECAST, RECORD.drop(columns="temp_max")).empty


def test_skill_is_the_share_of_error_saved():
    vague = normal_forecast(RECORD, RECORD["date"], spread=4.0)
    scores = Scores.join(
        [Scores.of(FORECAST, "model", RECORD, EVENTS), Scores.of(vague, "climatology", RECORD, EVENTS)]
    )
    assert scores.headline() == pytest.approx({"skill_vs_climatology": 0.5, "coverage_80": 0.8}, abs=0.02)
    assert (scores.event_skill()["brier_skill"] > 0).all()


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.integers(-20, 20), min_size=11, max_size=11), st.floats(-40, 40), st.floats(0, 10))
def test_probabilities_are_consistent_with_the_quantiles(values, threshold, step):
    quantiles = np.sort(values)[None].astype(float)
    (below,), (below_higher,) = (probability_below(quantiles, limit) for limit in (threshold, threshold + step))
    assert 0 <= below <= below_higher + 1e-12 <= 1 + 1e-12
    assert all(below >= level - 1e-12 for level in LEVELS[quantiles[0] < threshold])
    assert all(below <= level + 1e-12 for level in LEVELS[quantiles[0] >= threshold])


def test_probabilities_match_a_normal_distribution():
    thresholds = np.linspace(-3, 3, 25)
    ours = [probability_below(norm.ppf(LEVELS)[None], threshold)[0] for threshold in thresholds]
    assert ours == pytest.approx(norm.cdf(thresholds), abs=0.01)


def test_no_scores_and_one_day_of_them_can_be_summed_up():
    for rows, cases in [(FORECAST[:0], []), (FORECAST[:1], [1])]:
        parts = [Scores.of(rows, "model", RECORD, EVENTS), Scores.of(FORECAST[9:10], "climatology", RECORD, EVENTS)]
        for scores in (parts[0], Scores.join(parts)):
            assert scores.skill()["cases"].tolist() == cases
            assert np.isnan(scores.headline().get("skill_vs_climatology", np.nan))
            assert len(scores.event_skill()) == len(scores.reliability()) == len(EVENTS) * len(cases)
            assert scores.station_skill()["skill"].count() <= len(cases)
