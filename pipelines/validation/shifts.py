"""Lasting steps in what a sensor reads, as when it is moved or replaced."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.ndimage import uniform_filter1d

from raincheck.models.days import day_numbers
from raincheck.pipelines.units import DisplayUnits, format_value

Array = NDArray[np.float64]

LOOKBACK_DAYS = 4 * 365
MIN_DAYS_BEFORE = 365  # so that the seasons are known
MIN_DAYS_AFTER = 21
NEWS_DAYS = 120
# Stations are compared within groups of at most this many, which keeps the cost linear in the size of the network.
GROUP_SIZE = 120
# In units of the usual wander of a mean over as many days. A station's other targets need less once one has stepped.
MIN_SIGMAS = 7.0
COMPANION_SIGMAS = 2.5
# In °C, and for wind as the logarithm of a factor. Rain is too erratic for a step to show within months.
# Once one of a station's targets has stepped, the others need half of this.
MIN_SIZE = {"temp_max": 1.2, "temp_min": 1.2, "wind": 0.3}


class Shift(BaseModel, frozen=True):
    station: str
    target: str
    since: date
    size: float

    def is_news(self, known: Iterable["Shift"], today: date) -> bool:
        return (today - self.since).days <= NEWS_DAYS and not any(map(self._is_same_step, known))

    def corrects(self, known: Iterable["Shift"]) -> bool:
        """A size that was first estimated from three weeks can be half of the true one."""
        tolerance = MIN_SIZE[self.target] / 3
        return any(self._is_same_step(other) and abs(other.size - self.size) > tolerance for other in known)

    def describe(self, units: DisplayUnits = "metric") -> str:
        degrees = "+" * (self.size > 0) + format_value(self.size, "°C", units, difference=True)
        size = f"{np.expm1(self.size):+.0%}" if self.target == "wind" else degrees
        return f"{self.target} at {self.station} has shifted by {size} since {self.since}"

    def __str__(self) -> str:
        return self.describe()

    def _is_same_step(self, other: "Shift") -> bool:
        """The estimate of `since` settles as days arrive, so a nearby date will do."""
        is_same_sensor = (other.station, other.target) == (self.station, self.target)
        return is_same_sensor and abs((other.since - self.since).days) <= 60


def find_shifts(record: pd.DataFrame) -> list[Shift]:
    """At most one step a station, in the last four years.

    What is examined is the part of a station's weather that neither the seasons nor the other stations explain. A
    station alone has only its climate to go by, so only a far larger step stands out.
    """
    last = record["date"].max()
    calendar = pd.date_range(max(record["date"].min(), last - pd.Timedelta(days=LOOKBACK_DAYS)), last)
    targets = [target for target in MIN_SIZE if target in record]
    if len(calendar) < MIN_DAYS_BEFORE + MIN_DAYS_AFTER or not targets:
        return []
    stations, values = _on_calendar(record, calendar, targets)
    if not stations:
        return []
    if "wind" in targets:
        wind = values[..., targets.index("wind")]
        np.log(wind.clip(min=0.1), out=wind)
    smallest = np.array([MIN_SIZE[target] for target in targets])
    return [
        Shift(station=stations[group[station]], target=targets[k], since=calendar[day].date(), size=round(size, 2))
        for group in _groups(values[..., 0], np.arange(len(stations)))
        for station, k, day, size in _steps(values[:, group].astype(float), smallest)
    ]


def homogenised(record: pd.DataFrame, shifts: Sequence[Shift]) -> pd.DataFrame:
    """The record as today's sensors would have measured it, so that a model learns their present level."""
    record = record.copy(deep=False)
    for shift in shifts:
        before = (record["station"] == shift.station) & (record["date"] < pd.Timestamp(shift.since))
        old = record.loc[before, shift.target]
        record.loc[before, shift.target] = old * np.exp(shift.size) if shift.target == "wind" else old + shift.size
    return record


def _on_calendar(
    record: pd.DataFrame, calendar: pd.DatetimeIndex, targets: Sequence[str]
) -> tuple[list[str], NDArray[np.float32]]:
    """The stations that have enough days to show a step, and their (days, stations, targets) values.

    Each of those fills a quarter of the calendar or more, so the array's size follows the record's.
    """
    stations = pd.Categorical(record["station"])
    station, names = stations.codes, stations.categories
    day = (day_numbers(record["date"]) - day_numbers(calendar[:1])).astype(np.int32)
    long_enough = np.bincount(station[day >= 0], minlength=len(names)) >= MIN_DAYS_BEFORE + MIN_DAYS_AFTER
    rows = (day >= 0) & long_enough[station]
    cells = day[rows], (np.cumsum(long_enough, dtype=np.int32) - 1)[station[rows]]
    values = np.full((len(calendar), long_enough.sum(), len(targets)), np.nan, np.float32)
    for place, target in enumerate(targets):
        values[*cells, place] = record[target].to_numpy(np.float32)[rows]
    return names[long_enough].tolist(), values


def _groups(values: NDArray[np.float32], stations: NDArray[np.intp]) -> Iterator[NDArray[np.intp]]:
    """Halve the network until the parts are small, by whether a day's change is more like one end's or the other's."""
    if len(stations) <= GROUP_SIZE:
        yield stations
        return
    changes = np.nan_to_num(np.diff(values[-MIN_DAYS_BEFORE:, stations], axis=0))
    one_end = changes[:, (changes.mean(axis=1) @ changes).argmin()]
    other_end = changes[:, (one_end @ changes).argmin()]
    for half in np.array_split(stations[np.argsort((one_end - other_end) @ changes)], 2):
        yield from _groups(values, half)


def _steps(values: Array, smallest: Array) -> Iterator[tuple[int, int, int, float]]:
    """(station, target, first day, size) for each step in values, which is (days, stations, targets).

    A step also shows, fainter, in the stations that lean on it. So the clearest is taken out before looking again.
    """
    days, stations, targets = values.shape
    series = values.reshape(days, -1)
    angle = 2 * np.pi * np.arange(days) / 365.25
    seasons = np.column_stack([np.ones(days), *(wave(k * angle) for k in (1, 2) for wave in (np.sin, np.cos))])
    # Of two stations that part ways, either may be the one that moved.
    weights = _weights_of_others(series, targets) * (stations > 2)
    unexamined = np.ones(stations, bool)
    while True:
        departures = _departures(_without_seasons(series, seasons), weights)
        day = _likeliest_day(departures.reshape(values.shape))
        size, sigmas = (part.reshape(stations, targets) for part in _step(departures, day.repeat(targets), seasons))
        large = np.abs(size) > smallest
        clearness = np.sqrt((sigmas**2 * large).sum(axis=1)) * unexamined
        station = int(clearness.argmax())
        if clearness[station] < MIN_SIGMAS:
            return
        unexamined[station] = False
        for target in np.flatnonzero((sigmas[station] > COMPANION_SIGMAS) & (np.abs(size[station]) > smallest / 2)):
            series[: day[station], station * targets + target] += size[station, target]
            yield station, int(target), int(day[station]), float(size[station, target])


def _weights_of_others(series: Array, targets: int) -> Array:
    """(series, series): a ridge regression of each on all those of the other stations.

    It is learned from departures from a running mean, which a step leaves alone.
    """
    weather = np.nan_to_num(series - _running_mean(series, days=31, least=5))
    covariance = weather.T @ weather
    precision = np.linalg.inv(covariance + np.diag(0.02 * covariance.diagonal() + 1e-6))
    station = np.arange(len(precision)) // targets
    own = station[:, None] == station
    return np.asarray(-(precision * ~own) @ np.linalg.inv(precision * own))


def _departures(anomalies: Array, weights: Array) -> Array:
    """What the other stations don't explain. Their gaps are filled in turn from the rest."""
    expected = np.zeros_like(anomalies)
    for _ in range(4):
        expected = np.where(np.isnan(anomalies), expected, anomalies) @ weights
    return anomalies - expected


def _likeliest_day(departures: Array) -> NDArray[np.intp]:
    """By station: the day that best splits its (days, stations, targets) departures into two levels."""
    after = np.isfinite(departures)[::-1].cumsum(axis=0)[::-1]
    before = after[0] - after
    filled = np.nan_to_num(departures)
    total_after = (filled / (filled.std(axis=0) + 1e-9))[::-1].cumsum(axis=0)[::-1]
    steps = total_after / after.clip(min=1) - (total_after[0] - total_after) / before.clip(min=1)
    # The best split may be too recent to count. It is then left for later, not moved to an earlier day.
    evidence = steps**2 * before * after / after[0].clip(min=1) * (before >= MIN_DAYS_BEFORE)
    return np.asarray(evidence.sum(axis=2).argmax(axis=0))


def _step(departures: Array, day: NDArray[np.intp], seasons: Array) -> tuple[Array, Array]:
    """By series: the step on its day, and that over the usual wander."""
    is_after = np.where(np.isfinite(departures), np.arange(len(departures))[:, None] >= day, np.nan)
    days_after, days_before = np.nansum(is_after, axis=0), np.nansum(1 - is_after, axis=0)
    # The step and the seasons are estimated together, or each would take a part of the other.
    shape, rest = _without_seasons(is_after, seasons), _without_seasons(departures, seasons)
    size = np.nansum(shape * rest, axis=0) / (np.nansum(shape**2, axis=0) + 1e-9)
    monthly = pd.DataFrame(_running_mean(rest - size * shape, days=30, least=15))
    # Stations drift apart slowly, so even a mean over years wanders half as much as a month's.
    wander = monthly.std().to_numpy() * np.sqrt(30 / days_after.clip(min=1)).clip(min=0.5)
    enough = (days_after >= MIN_DAYS_AFTER) & (days_before >= MIN_DAYS_BEFORE)
    return size, np.nan_to_num(np.abs(size) / (wander + 1e-9)) * enough


def _running_mean(values: Array, days: int, least: int) -> Array:
    """Centred, down (days, series) values with gaps. pandas would take the series one at a time."""
    total, share = (
        uniform_filter1d(each, days, axis=0, mode="constant")
        for each in (np.nan_to_num(values), 1.0 - np.isnan(values))
    )
    return np.asarray(total / np.where(np.rint(share * days) >= least, share, np.nan))


def _without_seasons(values: Array, seasons: Array) -> Array:
    """values: (days, series), with gaps. seasons: (days, terms)."""
    terms = seasons.shape[1]
    products = (seasons[:, :, None] * seasons[:, None, :]).reshape(len(seasons), -1)
    gram = (np.isfinite(values).T @ products).reshape(-1, terms, terms) + 1e-6 * np.eye(terms)
    weights = np.linalg.solve(gram, (np.nan_to_num(values).T @ seasons)[..., None])[..., 0]
    return np.asarray(values - seasons @ weights.T)
