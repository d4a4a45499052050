from datetime import timedelta

import pandas as pd
import pytest

from raincheck.pipelines.job import Job
from raincheck.pipelines.scoring.archive import Archive
from raincheck.pipelines.scoring.verification import verify
from tests.weather import synthetic_record
from tests.workspaces import normal_forecast

RECORD = synthetic_record(stations=2, days=40)
DAY = pd.Timestamp("2020-01-10")


@pytest.fixture
def archive(tmp_path):
    return Archive.of(Job.open(tmp_path))


def publish(archive, day=DAY, version=1, record=RECORD, bias=0.0):
    forecast = normal_forecast(record, [day], spread=0.001, bias=bias)
    archive.add(forecast.assign(model_version=version), normal_forecast(record, [day]).assign(method="climatology"))


def live(archive, record=RECORD):
    return verify(archive, record, 7, {}).skill().iloc[0]


def test_a_repeat_adds_nothing_and_changes_nothing(archive):
    publish(archive)
    before = {file: file.read_bytes() for file in archive.forecasts.iterdir()}
    publish(archive, bias=5)
    assert {file: file.read_bytes() for file in archive.forecasts.iterdir()} == before


def test_live_skill_uses_each_stations_first_forecast(archive):
    publish(archive, record=RECORD[RECORD["station"] == "s00"])
    assert live(archive)["cases"] == 7
    publish(archive, version=2, bias=4)
    assert len(pd.read_parquet(archive.forecasts)) == 21
    assert live(archive)[["cases", "mae_day1"]].tolist() == pytest.approx([14, 2], abs=0.01)


def test_nothing_is_verified_before_the_weather_happens(archive):
    publish(archive)
    assert verify(archive, RECORD[RECORD["date"] <= DAY], 7, {}) is None


def test_late_observations_count_once(archive):
    for offset in range(3):
        publish(archive, DAY + timedelta(days=offset))
    assert live(archive, RECORD[RECORD["station"] == "s00"])["cases"] == 21
    assert live(archive)["cases"] == live(archive)["cases"] == 42


def test_a_feed_of_recent_days_only_keeps_earlier_scores(archive):
    publish(archive)
    assert live(archive)["cases"] == live(archive, RECORD[RECORD["date"] > "2020-01-15"])["cases"] == 14


def test_an_archive_read_in_parts_gives_the_same_scores(archive, tmp_path, monkeypatch):
    other = Archive.of(Job.open(tmp_path / "other"))
    for each in (archive, other):
        publish(each, record=RECORD[RECORD["station"] == "s00"])
        publish(each, version=2, bias=4)
    whole = verify(archive, RECORD, 7, {}).days
    monkeypatch.setattr("raincheck.pipelines.files.PARQUET_GROUP_ROWS", 5)
    monkeypatch.setattr("raincheck.pipelines.scoring.verification.ROWS_AT_ONCE", 4)
    in_parts = verify(other, RECORD, 7, {}).days
    pd.testing.assert_frame_equal(*(days.set_index(["method", "lead"]).sort_index() for days in (whole, in_parts)))
