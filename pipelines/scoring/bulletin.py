"""What one scoring run publishes."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import pandas as pd
from pydantic import BaseModel

from raincheck.pipelines.files import Location, read_table, write_table, write_whole
from raincheck.pipelines.validation.report import QualityReport
from raincheck.pipelines.wording import some


class Heading(BaseModel, frozen=True):
    issued: date
    version: int
    data_through: date
    stations: int
    skipped: dict[str, str]  # the reason, by station
    warnings: tuple[str, ...]
    drift: dict[str, str] = {}  # in words, by a key that stays the same while the cause lasts

    @property
    def alerts(self) -> list[str]:
        skipped = some(f"{station} ({why})" for station, why in self.skipped.items())
        drift = some(self.drift.values(), " ")
        return [*self.warnings, *filter(None, [skipped and f"Skipped: {skipped}.", drift and f"Drift: {drift}"])]

    @classmethod
    def load(cls, folder: Location) -> Self | None:
        file = folder / "heading.json"
        return cls.model_validate_json(file.read_bytes()) if file.exists() else None


@dataclass(frozen=True)
class Bulletin:
    heading: Heading
    forecast: pd.DataFrame
    events: pd.DataFrame
    recent: pd.DataFrame  # the record's last weeks, to draw the forecast against
    quality: QualityReport

    def save(self, folder: Location) -> None:
        """Kept for `status`, `report` and the next run. The heading goes last, as the sign that the rest is there."""
        for name in ("forecast", "events", "recent"):
            write_table(folder / f"{name}.parquet", getattr(self, name))
        write_whole(folder / "quality.json", self.quality.to_json().encode())
        write_whole(folder / "heading.json", self.heading.model_dump_json().encode())

    @classmethod
    def load(cls, folder: Location) -> Self | None:
        heading = Heading.load(folder)
        if heading is None:
            return None
        forecast, events, recent = (read_table(folder / f"{name}.parquet") for name in ("forecast", "events", "recent"))
        return cls(
            heading, forecast, events, recent, QualityReport.from_json((folder / "quality.json").read_bytes().decode())
        )
