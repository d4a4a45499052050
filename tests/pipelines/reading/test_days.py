import numpy as np
import pandas as pd
import pytest

from raincheck.pipelines.errors import DataRefusedError


def logger(start="2024-01-01", days=12, step="h", zone=None, seed=0):
    random = np.random.default_rng(seed)
    times = pd.date_range(start, pd.Timestamp(start) + pd.Timedelta(days=days), freq=step, tz=zone, inclusive="left")
    rain = random.integers(1, 9, len(times)) * (random.random(len(times)) < 0.15) / 2
    columns = {"Temp (°C)": random.normal(10, 3, len(times)).round(1), "Rain (mm)": rain, "Wind (m/s)": 3.0}
    return pd.DataFrame(columns, times.rename("time"))


def daily_rain(rows):
    return rows["Rain (mm)"].groupby(rows.index.date).sum().tolist()


@pytest.mark.parametrize("start", ["2024-03-29", "2024-10-25"])
@pytest.mark.parametrize("spelling", ["%Y-%m-%dT%H:%M%z", "%Y-%m-%d %H:%M"])
@pytest.mark.parametrize("step", ["h", "10min"])
def test_days_of_23_and_25_hours(read, start, spelling, step):
    rows = logger(start, 4, step, "Europe/Berlin").assign(**{"Rain (mm)": 0.5})
    record = read(rows.to_csv(date_format=spelling)).record
    assert record["precipitation"].tolist() == daily_rain(rows)
    assert record["temp_max"].tolist() == rows["Temp (°C)"].groupby(rows.index.date).max().tolist()


def test_a_day_with_too_few_readings_is_missing(read):
    rows = logger(days=3)
    reading = read(rows.drop(rows.index[[*range(3, 15), 30, 31]]).to_csv())
    assert reading.record["temp_max"].isna().tolist() == [True, False, False]
    assert reading.record["precipitation"].isna().tolist() == [True, True, False]
    assert set(reading.flagged["reason"]) == {"too few readings in the day"}


@pytest.mark.parametrize("garbled", ["??", "05#0", "n/a"])
def test_one_garbled_time_costs_only_its_own_row(read, garbled):
    rows = logger(days=3)
    table = rows.assign(Date=rows.index.date, Time=rows.index.strftime("%H%M"))
    table.loc[rows.index[5], "Time"] = garbled
    reading = read(table.to_csv(index=False))
    kept = rows.drop(rows.index[5])
    assert reading.record["temp_max"].tolist() == kept["Temp (°C)"].groupby(kept.index.date).max().tolist()
    assert reading.record["precipitation"].tolist() == daily_rain(kept)


def test_sparse_temperatures_give_no_extremes(read):
    with pytest.raises(DataRefusedError, match="enough readings"):
        read(logger(step="12h")[["Temp (°C)"]].to_csv())


def test_a_wild_reading_does_not_hide_in_a_mean(read):
    rows = logger(days=1)
    rows.iloc[5, 2] = -9
    assert read(rows.to_csv()).record["wind"].item() == 3


def test_repeated_rows_count_once_and_days_may_straddle_files(read):
    rows = logger()
    assert read(pd.concat([rows, rows[20:90]]).to_csv()).record["precipitation"].tolist() == daily_rain(rows)
    files = {"data.csv": rows[:100].to_csv(), "b.csv": rows[90:-1].to_csv(), "c.csv": rows[-1:].to_csv()}
    assert read(files).record["precipitation"].tolist() == daily_rain(rows)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("step", ["h", "10min"])
@pytest.mark.parametrize("reset", ["midnight", "after midnight", "9 am", "never"])
def test_a_running_total_is_not_summed(read, reset, step, seed):
    rows = logger(step=step, seed=seed)
    lag = {"midnight": "0s", "after midnight": "1s", "9 am": "9h", "never": "0s"}[reset]
    if reset == "9 am":  # rain at the moment of a reset that no calendar fixes can't be told from a correction
        rows.loc[rows.index.hour == 9, "Rain (mm)"] = 0
    periods = np.zeros(len(rows)) if reset == "never" else (rows.index - pd.Timedelta(lag)).date
    reading = read(rows.assign(**{"Rain (mm)": rows["Rain (mm)"].groupby(periods).cumsum()}).to_csv())
    assert reading.record["precipitation"].tolist()[1:] == daily_rain(rows)[1:]
    assert "running total" in reading.columns[2].note


def test_a_total_survives_a_dropout_and_a_gap(read):
    rows = logger()
    total = rows.assign(**{"Rain (mm)": 300 + rows["Rain (mm)"].cumsum()})
    total.iloc[36, 1] = 0
    rain = read(total.drop(total.index[72:144]).to_csv()).record["precipitation"].tolist()
    assert rain[1] == daily_rain(rows)[1]
    assert rain[3] <= daily_rain(rows)[6]


def test_a_running_total_in_daily_rows(read):
    rain = logger(days=90, step="D")["Rain (mm)"]
    record = read((rain.cumsum() + 40).to_csv()).record
    assert record["precipitation"].tolist() == pytest.approx([np.nan, *rain[1:]], nan_ok=True)


def test_doubtful_rain_is_asked_about(read):
    rows = logger(days=2).assign(**{"Rain (mm)": 0.0})
    rows.iloc[21:24, 1] = [1, 2, 3]
    with pytest.raises(DataRefusedError, match="running_total"):
        read(rows.to_csv())
    for running, total in ((True, 3), (False, 6)):
        columns = {"precipitation": {"header": "Rain (mm)", "running_total": running}}
        assert read(rows.to_csv(), columns=columns).record["precipitation"].tolist() == [total, 0]
