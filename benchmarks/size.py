"""Time and memory at size: python -m benchmarks.size SUITE SCRATCH [train | forecast | age ...]"""

import shutil
import sys
from datetime import timedelta
from pathlib import Path

import pandas as pd

import raincheck
from benchmarks.networks import write_network
from benchmarks.usage import RAINCHECK, timed
from raincheck.pipelines.files import write_table
from raincheck.pipelines.job import Job


def compare(work, small, large):
    print(f"| {work} | {small} | {large} | {large.seconds / small.seconds:.2f} |", flush=True)


def train(suite, scratch):
    files = [write_network(suite, count, 20, scratch / f"train-{count}" / "w.csv") for count in (100, 1000)]
    results = [timed([*RAINCHECK, "train", file], file.parent) for file in files]
    compare("`train`, 20 years, 100 and 1,000 stations", *results)


def forecast(suite, scratch):
    """An ordinary morning: yesterday's forecast is in the archive, and is verified."""
    trainings, forecasts = [], []
    for count in (1000, 10_000):
        file = write_network(suite, count, 2, scratch / f"forecast-{count}" / "w.csv")
        rows = pd.read_csv(file)
        write_table(earlier := file.with_name("earlier.csv"), rows[rows["date"] < rows["date"].max()])
        trainings.append(timed([*RAINCHECK, "train", earlier], file.parent))
        timed([*RAINCHECK, "forecast", earlier], file.parent)
        forecasts.append(timed([*RAINCHECK, "forecast", file], file.parent))
    compare("`train`, 2 years, 1,000 and 10,000 stations", *trainings)
    compare("`forecast`, 2 years, 1,000 and 10,000 stations", *forecasts)


def age(suite, scratch):
    """The old workspace is the new one, with its version and its forecast repeated."""
    from raincheck.pipelines.registry.history import move_champion
    from raincheck.pipelines.registry.store import Registry
    from raincheck.pipelines.scoring.archive import Archive
    from raincheck.pipelines.scoring.verification import verify

    file = write_network(suite, 20, 5, scratch / "new" / "w.csv")
    timed([*RAINCHECK, "run", file, "--trials", "0"], file.parent)
    job = Job.open(shutil.copytree(file.parent, scratch / "old"))
    registry, archive = Registry(job), Archive.of(job)
    first = registry.version(1)
    for number in range(2, 501):
        registry.client.create_model_version(
            registry.name, first.source, first.run_id, first.tags, description=first.description
        )
        if number % 13 == 0:
            move_champion(registry, registry.aliased("champion"), number, "gate", first.tags["reason"])
    tables = [pd.read_parquet(folder) for folder in (archive.forecasts, archive.baselines)]
    for days in map(timedelta, range(1, 3 * 365)):
        archive.add(*(table.assign(issued=table["issued"] - days, date=table["date"] - days) for table in tables))
        registry.client.set_terminated(registry.start_run("forecasts", "copy").info.run_id)
    verify(archive, raincheck.validate(file, quiet=True).record, 7, job.settings.events)
    for command in ("status", "report"):
        new, old = (
            min((timed([*RAINCHECK, command], scratch / name) for _ in range(3)), key=lambda usage: usage.seconds)
            for name in ("new", "old")
        )
        compare(f"`{command}`, new and with 500 versions and 3 years of archive", new, old)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (train, forecast, age)}
    print("| Work | Small | Large | Ratio of times |\n|---|---|---|---|")
    for name in sys.argv[3:] or parts:
        parts[name](Path(sys.argv[1]), Path(sys.argv[2]).resolve())
