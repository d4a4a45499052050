"""How many injected faults validation catches and how soon, how many good values it flags, and how its cost grows.

python -m benchmarks.quality faults FILE...   # records, as CSV
python -m benchmarks.quality scale            # 1 to 10 million rows, each in a fresh process
"""

import argparse
import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from raincheck.expectations.limits import TEMPERATURES, WORLD_RECORDS
from raincheck.expectations.neighbours import NeighbourCheck
from raincheck.expectations.series import Array
from raincheck.models.days import day_numbers
from raincheck.pipelines.validation.screening import screen
from tests.readings import validate
from tests.weather import synthetic_record

EVERY = tuple(WORLD_RECORDS)
INJECTIONS = 60  # at least this many of each fault go into each record
RECENT_DAYS = 7  # a forecast is spoiled if a faulty value is still unmasked among this many of its latest days

Spoiler = Callable[[Array, float], Array | float]  # from the true values and a random sign


@dataclass(frozen=True)
class Fault:
    kind: str
    size: str
    columns: tuple[str, ...]
    days: int | None  # None lasts to the end of the record
    spoil: Spoiler | None = None
    lag: int = 0  # without `spoil`, the values are copied from this many rows before
    together: bool = False  # in all its columns at once, and not in one of them
    network: bool = False
    months: tuple[int, ...] = ()  # in which it may start; by default, any


def _offset(size: float) -> Spoiler:
    return lambda values, sign: values + sign * size


def _converted(factor: float, shift: float = 0) -> Spoiler:
    return lambda values, sign: (values * factor + shift).round(2)


def _stuck(values: Array, sign: float) -> float:
    return float(np.nan_to_num(values[0], nan=5))


FAULTS = [
    Fault("Missing code", "−9999 or 999.9", EVERY, 1, lambda values, sign: 999.9 if sign > 0 else -9999),
    Fault("World record", "60 °C or −95 °C", TEMPERATURES, 1, lambda values, sign: 60 if sign > 0 else -95),
    Fault("Stuck sensor", "temperature or wind, 14 days", (*TEMPERATURES, "wind"), 14, _stuck),
    Fault("Stuck sensor", "rain at 2.5 mm, 14 days", ("precipitation",), 14, lambda *_: 2.5),
    Fault("Copied month", "30 whole rows, from the month before", EVERY, 30, lag=30, together=True),
    Fault("Copied month", "one temperature or wind, from the year before", (*TEMPERATURES, "wind"), 30, lag=365),
    Fault("Copied year", "whole rows, from the year before", EVERY, 365, lag=365, together=True),
    Fault("Spike", "±30 °C, one day", TEMPERATURES, 1, _offset(30)),
    Fault("Outlier", "±35 °C, three days", TEMPERATURES, 3, _offset(35)),
    Fault("Outlier", "800 mm of rain", ("precipitation",), 1, lambda *_: 800),
    Fault("Outlier", "1,500 mm of rain", ("precipitation",), 1, lambda *_: 1500),
    Fault("Outlier", "60 m/s of wind", ("wind",), 1, lambda *_: 60),
    Fault("Zeros for missing", "whole rows, three days", EVERY, 3, lambda *_: 0, together=True),
    Fault("Zeros for missing", "wind, 14 days", ("wind",), 14, lambda *_: 0),
    Fault("Change of units", "to °F, for 90 days", TEMPERATURES, 90, _converted(1.8, 32), together=True),
    Fault(
        "Change of units",
        "to °F in January, for 90 days",
        TEMPERATURES,
        90,
        _converted(1.8, 32),
        together=True,
        months=(1,),
    ),
    Fault("Change of units", "to °F, for good", TEMPERATURES, None, _converted(1.8, 32), together=True),
    Fault("Change of units", "to tenths of °C, for good", TEMPERATURES, None, _converted(10), together=True),
    Fault("Change of units", "to km/h, for good", ("wind",), None, _converted(3.6)),
    Fault("Change of units", "to mph, for good", ("wind",), None, _converted(2.237)),
    Fault("Change of units", "to tenths of mm, for good", ("precipitation",), None, _converted(10)),
    Fault("Change of units", "to inches, for good", ("precipitation",), None, _converted(1 / 25.4)),
    Fault("Neighbours", "±15 °C, one day", TEMPERATURES, 1, _offset(15), network=True),
    Fault("Near the limit", "spike of ±20 °C", TEMPERATURES, 1, _offset(20)),
    Fault("Near the limit", "±10 °C against neighbours", TEMPERATURES, 1, _offset(10), network=True),
    Fault("Near the limit", "stuck for 10 days", (*TEMPERATURES, "wind"), 10, _stuck),
    Fault("Near the limit", "rain of zero for a year", ("precipitation",), 365, lambda *_: 0),
    Fault("Near the limit", "a year of rain alone copied", ("precipitation",), 365, lag=365),
]


def inject(record: pd.DataFrame, fault: Fault, random: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Spoil each station once, after its first year. Returns the record, and which of its cells the fault covers."""
    values = {name: record[name].to_numpy(copy=True) for name in fault.columns if name in record}
    covered = {name: np.zeros(len(record), bool) for name in record.columns[2:]}
    month = record["date"].dt.month.to_numpy()
    for rows in record.groupby("station").indices.values():
        if fault.days is None:  # the last 25% to 45% of the record
            days = slice(int(len(rows) * random.uniform(0.55, 0.75)), len(rows))
        else:
            first = np.searchsorted(record["date"].to_numpy()[rows], record["date"][rows[0]] + pd.Timedelta(days=365))
            starts = np.arange(max(first, fault.lag), len(rows) - fault.days - 1)
            start = random.choice(starts[np.isin(month[rows[starts]], fault.months or range(1, 13))])
            days = slice(start, start + fault.days)
        for name in values if fault.together else [random.choice(list(values))]:
            station = values[name][rows[0] : rows[-1] + 1]
            if fault.spoil is None:
                station[days] = station[days.start - fault.lag : days.stop - fault.lag]
            else:
                station[days] = fault.spoil(station[days], random.choice([-1, 1]))
            covered[name][rows[days]] = True
    return record.assign(**values), pd.DataFrame(covered)


class Measured(NamedTuple):
    caught: float  # the share masked, of the values that the fault changed
    wrongly: float  # the same, of the values outside it
    spoiled: list[int]  # forecasts, for each injection


def days_unmasked(record: pd.DataFrame, neighbours: bool = True) -> pd.DataFrame:
    """For each cell, the days until a check masks it: 0 on its own day, and infinite for never."""
    station, day = pd.factorize(record["station"])[0].astype(np.int32), day_numbers(record["date"]).astype(np.int32)
    left_out = [] if neighbours else [(NeighbourCheck, name) for name in TEMPERATURES]
    flags = screen(station, day, record, WORLD_RECORDS, observed=True, passed=left_out).flags
    delays = {name: np.full(len(record), np.inf) for name in record.columns[2:]}
    for name, own in flags.groupby("column"):
        delays[name][own["row"]] = own["known_on"] - day[own["row"]]
    return pd.DataFrame(delays)


def spoiled_forecasts(record: pd.DataFrame, changed: pd.DataFrame, delays: pd.DataFrame) -> list[int]:
    """By station: the issue days on which a `changed` cell was among the recent days, and not yet masked."""
    faulty = changed.any(axis="columns")
    lasts = delays[faulty].where(changed[faulty], 0).max(axis="columns").clip(upper=RECENT_DAYS)
    stations, day = record["station"][faulty], day_numbers(record["date"][faulty])
    spoiled_until = (day + lasts).groupby(stations).cummax()
    newly = spoiled_until - np.fmax(day, spoiled_until.groupby(stations).shift())
    return newly.groupby(stations).sum().astype(int).tolist()


def measure(record: pd.DataFrame, fault: Fault) -> Measured:
    stations = record["station"].nunique()
    if stations == 1:  # Its copies must not vouch for each other, so they are not checked as neighbours.
        record = pd.concat([record.assign(station=number) for number in range(INJECTIONS)], ignore_index=True)
    random, counts, spoiled = np.random.default_rng(0), np.zeros(4), []
    for _ in range(-(-INJECTIONS // record["station"].nunique())):
        faulty, covered = inject(record, fault, random)
        values, delays = faulty.iloc[:, 2:], days_unmasked(faulty, neighbours=stations > 1)
        masked = delays < np.inf
        changed, untouched = values.notna() & (values != record.iloc[:, 2:]), values.notna() & ~covered
        counts += [cells.to_numpy().sum() for cells in (changed & masked, changed, untouched & masked, untouched)]
        spoiled += spoiled_forecasts(faulty, changed, delays)
    return Measured(counts[0] / counts[1], counts[2] / counts[3], spoiled)


def applies(fault: Fault, record: pd.DataFrame) -> bool:
    long_enough = record.groupby("station").size().min() > fault.lag + (fault.days or 0) + 1
    has_neighbours = record["station"].nunique() > 3
    in_season = not fault.months or record["date"].dt.month.isin(fault.months).any()
    return (
        long_enough
        and in_season
        and any(name in record for name in fault.columns)
        and (has_neighbours or not fault.network)
    )


def fault_table(files: list[Path], only: str) -> None:
    records = {}
    for path in files:
        table = pd.read_csv(path, dtype={"station": str})
        table = table.assign(station=table.get("station", "station"), date=pd.to_datetime(table["date"]))
        table = table[["station", "date", *(name for name in EVERY if name in table)]]
        records[path.name.split(".")[0]] = table.sort_values(["station", "date"], ignore_index=True)

    def show(*cells: str) -> None:
        print(f"| {' | '.join(cells)} |", flush=True)

    results = {
        fault: {name: measure(record, fault) for name, record in records.items() if applies(fault, record)}
        for fault in FAULTS
        if only in f"{fault.kind} {fault.size}"
    }

    def show_faults(cell: Callable[[Measured], str]) -> None:
        show("Fault", "Size", *records)
        show("---", "---", *["--:"] * len(records))
        for fault, found in results.items():
            show(fault.kind, fault.size, *(cell(found[name]) if name in found else "" for name in records))

    print("Forecasts spoiled before the fault is masked: the median, and the worst\n")
    show_faults(lambda one: f"{np.median(one.spoiled):.0f}" + f" ({max(one.spoiled):,})" * (len(set(one.spoiled)) > 1))
    print("\nValues masked in the end\n")
    show_faults(lambda one: f"{one.caught:.1%}")
    clean = (len(validate(record).report.flags) / record.iloc[:, 2:].count().sum() for record in records.values())
    worst = (max((found[name].wrongly for found in results.values() if name in found), default=0) for name in records)
    show("Untouched values flagged", "with no fault injected", *(f"{share:.3%}" for share in clean))
    show("Untouched values flagged", "beside the worst fault", *(f"{share:.3%}" for share in worst))


def cost(stations: int, days: int) -> tuple[float, float, float]:
    """Wall and CPU seconds, and the process's peak memory in MB, which includes the record and the libraries."""
    parts = (
        synthetic_record(100, days, "2000-01-01", seed).assign(station=lambda part, n=seed: f"{n:03}" + part["station"])
        for seed in range(stations // 100)
    )
    record = pd.concat(parts, ignore_index=True)
    wall, cpu = time.perf_counter(), time.process_time()
    assert validate(record).report.rows == stations * days
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return time.perf_counter() - wall, time.process_time() - cpu, peak


def scale_table() -> None:
    print("| Stations × days | Rows | Seconds | CPU seconds | CPU µs a row | Peak MB |\n|---|--:|--:|--:|--:|--:|")
    for stations, days in [(1000, 1000), (10_000, 1000), (1000, 10_000)]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            wall, cpu, peak = pool.submit(cost, stations, days).result()
        rows = stations * days
        figures = f"{rows:,} | {wall:.1f} | {cpu:.1f} | {1e6 * cpu / rows:.2f} | {peak:,.0f}"
        print(f"| {stations:,} × {days:,} | {figures} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("scale")
    faults = commands.add_parser("faults")
    faults.add_argument("files", type=Path, nargs="+")
    faults.add_argument("--only", default="", help="part of a fault's kind or size")
    arguments = parser.parse_args()
    scale_table() if arguments.command == "scale" else fault_table(arguments.files, arguments.only)
