import pandas as pd
import pytest
import torch

from raincheck.models.climate import Climate, Kinds
from raincheck.models.days import day_numbers
from raincheck.models.grid import record_grid
from tests.forecasters import TARGETS, fitted, scored
from tests.weather import synthetic_record


def grid_of(record):
    first, last = day_numbers([record.date.min(), record.date.max()])
    grid = record_grid(record, sorted(set(record.station)), [target.name for target in TARGETS], first, last)
    return grid, Kinds.of(grid.values, torch.tensor([False, False, True, True]))


def test_held_out_days_leave_no_trace():
    grid, kinds = grid_of(synthetic_record(2))
    held_out = torch.arange(730) >= 600
    before = Climate.fit(grid, kinds, held_out)
    grid.values[held_out] += 5
    after = Climate.fit(grid, kinds, held_out)
    assert torch.equal(before.level, after.level)
    assert torch.equal(before.size, after.size)


def test_only_seasons_that_training_never_saw_are_novel():
    record = synthetic_record(days=1460)
    climate = Climate.fit(*grid_of(record[record.date.dt.month.isin([6, 7, 8])]))
    july, january = climate.novelty(torch.from_numpy(day_numbers(pd.to_datetime(["2024-07-15", "2024-01-15"]))))
    assert july.max() < 0.2
    assert january.min() > 0.6


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.name)
def test_climatology_is_in_real_units(target):
    record = synthetic_record(days=3000)
    forecast = fitted(record, targets=[target], epochs=0).forecast(record, record.date[::7], method="climatology")
    table = scored(forecast, record)
    departures = table.observed - table["mean"]
    assert abs(departures.mean()) < 0.1 * departures.std()
    assert (table.observed > table.q90).mean() == pytest.approx(0.1, abs=0.03)


def test_a_station_that_starts_late_borrows_the_networks_seasons():
    record = synthetic_record(4, days=1095)
    record = record[(record.station != "s00") | (record.date >= "2022-10-01")]
    forecast = fitted(record, epochs=0).forecast(record, [pd.Timestamp("2023-07-14")], method="climatology")
    normals = forecast.query("target == 'temp_max' and lead == 1")["mean"]
    assert abs(normals.iloc[0] - normals.iloc[1:].mean()) < 3
