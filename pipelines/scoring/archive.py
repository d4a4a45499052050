"""Every forecast that was published. Files are only ever added."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import pandas as pd
from upath import UPath

from raincheck.pipelines.files import read_in_parts, read_table, write_table
from raincheck.pipelines.job import Job


@dataclass(frozen=True)
class Archive:
    """A file is named ISSUED_N_vVERSION.parquet, where N counts that issue day's publications."""

    forecasts: UPath
    checks: UPath  # what raincheck keeps for itself

    @classmethod
    def of(cls, job: Job) -> "Archive":
        return cls(job.forecasts / "archive" / job.settings.name, job.forecasts / "verification" / job.settings.name)

    @property
    def baselines(self) -> UPath:
        return self.checks / "baselines"

    @property
    def live_scores(self) -> UPath:
        return self.checks / "scores"

    @property
    def last_bulletin(self) -> UPath:
        return self.checks / "last"

    def files(self) -> dict[pd.Timestamp, list[str]]:
        """By issue day, in the order of publication."""
        by_day = defaultdict(list)
        for name in sorted(file.name for file in self.forecasts.glob("[0-9]*.parquet")):
            by_day[pd.Timestamp(name[:10])].append(name)
        return by_day

    def add(self, forecast: pd.DataFrame, baselines: pd.DataFrame) -> None:
        """The stations that this version has not yet forecast from this issue day."""
        issued, version = forecast["issued"].iloc[0], forecast["model_version"].iloc[0]
        earlier = self.files().get(issued, [])
        for name in earlier:
            if name.endswith(f"_v{version}.parquet"):
                forecast = forecast[~forecast["station"].isin(read_table(self.forecasts / name)["station"].unique())]
        if len(forecast):
            name = f"{issued:%Y-%m-%d}_{len(earlier) + 1:03}_v{version}.parquet"
            write_table(self.baselines / name, baselines[baselines["station"].isin(forecast["station"].unique())])
            write_table(self.forecasts / name, forecast)

    def first_published(self, names: list[str]) -> Iterator[pd.DataFrame]:
        """From one issue day's files, a part at a time: each station's first forecast and baselines, by `method`."""
        seen: set[str] = set()
        for name in names:
            earlier = set(seen)
            model = (part.assign(method="model") for part in read_in_parts(self.forecasts / name))
            for part in chain(model, read_in_parts(self.baselines / name)):
                seen.update(part["station"].unique())
                yield part[~part["station"].isin(earlier)]
