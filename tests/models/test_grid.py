import numpy as np
import pandas as pd
import pytest
import torch

from raincheck.models.days import day_numbers
from raincheck.models.grid import Observations
from raincheck.models.targets import Target
from raincheck.pipelines.training.examples import history_of
from tests.weather import synthetic_record

COLUMNS = ["temp_max", "wind"]
ORDERS = {
    "by station": lambda record: record.sort_values(["station", "date"]),
    "backwards": lambda record: record.sort_values(["station", "date"], ascending=False),
    "by date": lambda record: record.sort_values("date"),
    "shuffled": lambda record: record,
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("seed", range(4))
def test_any_stations_and_days_of_a_record_in_any_order_are_laid_out_as_pandas_would(order, seed):
    random = np.random.default_rng(seed)
    record = ORDERS[order](synthetic_record(6, days=40).sample(frac=0.7, random_state=seed))
    observations = Observations.of(record, COLUMNS)
    chosen = random.permutation(6)[: random.integers(1, 7)]
    dates = pd.date_range(record["date"].min() + pd.Timedelta(days=random.integers(-5, 20)), periods=30)

    grid = observations.grid(COLUMNS, *day_numbers(dates)[[0, -1]].tolist(), torch.from_numpy(chosen))
    cells = pd.MultiIndex.from_product([dates, np.sort(record["station"].unique())[chosen]])
    expected = record.set_index(["date", "station"])[COLUMNS].reindex(cells)
    np.testing.assert_array_equal(grid.flatten(0, 1), expected.to_numpy(np.float32))
    assert observations.first_days().tolist() == day_numbers(record.groupby("station")["date"].min()).tolist()


def test_the_prior_of_a_target_that_one_station_measures_does_not_depend_on_the_order_of_rows():
    record = synthetic_record(3, days=200)
    record["soil"] = record["temp_min"].where(record["station"] == "s02")
    by_station, shuffled = (
        history_of(rows, [Target("soil", "°C", -50, 60)]).prior
        for rows in (record, record.sample(frac=1, random_state=0))
    )
    assert by_station.mean[-1, 0, 0] == pytest.approx(record["soil"].mean(), abs=1e-3)
    assert torch.equal(by_station.mean, shuffled.mean)
