"""A fitted model and its baselines. It can only forecast: training returns one, and nothing changes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from . import storage
from .cases import HISTORY_DAYS, gather
from .climate import Climate
from .days import day_numbers, to_dates
from .grid import Grid, guidance_grid, record_grid, station_numbers
from .groundwork import Groundwork, NetworkInputs
from .guidance import ERROR_DAYS
from .learning import Ensemble
from .levels import QUANTILES
from .network import Network, adjusted
from .quantiles import GAUSSIAN, real_values
from .recipe import Recipe
from .targets import Target

CASES_AT_ONCE = 8192
NETWORK_CASES_AT_ONCE = 512


@dataclass(frozen=True)
class Forecaster:
    stations: tuple[str, ...]
    targets: tuple[Target, ...]
    inputs: tuple[str, ...]
    last_day: int
    recipe: Recipe
    observed: Tensor  # (station, target) bool: a station gets no forecast of what it never measured
    groundwork: Groundwork
    baseline_shapes: dict[str, Tensor]
    min_max: Climate | None
    ensemble: Ensemble

    @property
    def horizon(self) -> int:
        return self.recipe.horizon

    @property
    def trained_through(self) -> pd.Timestamp:
        return pd.Timestamp(np.datetime64(self.last_day, "D")).as_unit("us")

    @property
    def history_days(self) -> int:
        """A forecast reads this many days, of which the issue day is the last."""
        return HISTORY_DAYS

    @property
    def guidance_columns(self) -> tuple[str, ...]:
        guide = self.groundwork.guidance
        return (
            tuple(name for name, used in zip(guide.columns, guide.offered.any(0), strict=True) if used) if guide else ()
        )

    @property
    def methods(self) -> tuple[str, ...]:
        guided = ("guidance", "corrected_guidance") if self.groundwork.guidance else ()
        return ("model", "persistence", "climatology", "linear", *guided)

    def save(self, folder: str | Path) -> None:
        storage.write(self, Path(folder))

    @classmethod
    def load(cls, folder: str | Path) -> "Forecaster":
        return storage.read(cls, Path(folder))

    @torch.no_grad()
    def forecast(
        self,
        record: pd.DataFrame,
        issued: Sequence[pd.Timestamp],
        guidance: pd.DataFrame | None = None,
        method: str = "model",
    ) -> pd.DataFrame:
        """Rows by issue day, station, lead and target, for each known station that has a row in the record."""
        if method not in self.methods:
            raise ValueError(f"unknown method {method!r}: this forecaster has {', '.join(self.methods)}")
        days = torch.from_numpy(np.unique(day_numbers(issued)))
        present = np.unique(station_numbers(pd.Series(record["station"].unique()), self.stations))
        stations = torch.from_numpy(present[present >= 0])
        parts = [torch.empty(0, self.horizon, len(self.targets), 1 + len(QUANTILES))]
        if len(days) and len(stations):
            span = int(days[0]) - HISTORY_DAYS + 1, int(days[-1])
            grid = record_grid(record, self.stations, [*(t.name for t in self.targets), *self.inputs], *span)
            for some in torch.split(days, max(1, CASES_AT_ONCE // len(stations))):
                day, station = some.repeat_interleave(len(stations)), stations.repeat(len(some))
                parts.append(self._valid(self._values(method, grid, self._guidance(guidance, some), day, station)))
        return self._table(torch.cat(parts), days, stations)

    @cached_property
    def _network(self) -> Network:
        kept = self.ensemble
        network = Network(self.recipe, kept.members, kept.channels, kept.context, len(self.targets), torch.Generator())
        network.load_state_dict(kept.weights)
        return network.eval()

    def _guidance(self, table: pd.DataFrame | None, days: Tensor) -> Grid | None:
        guide = self.groundwork.guidance
        if guide is None:
            return None
        if table is None or table.empty:
            table = pd.DataFrame({"station": [], "issued": [], "date": []})
        return guidance_grid(
            table, self.stations, guide.columns, int(days[0]) - ERROR_DAYS, int(days[-1]), self.horizon
        )

    def _values(self, method: str, grid: Grid, guidance: Grid | None, day: Tensor, station: Tensor) -> Tensor:
        """(case, lead, target, the mean and then each level)."""
        if method == "model":
            return self._model(grid, guidance, day, station)
        stages = {"linear": {"history"}, "corrected_guidance": set(self.groundwork.stages)}.get(method, set())
        inputs = self.groundwork.inputs(grid, guidance, day, station, 1, only=stages)
        anomalies = GAUSSIAN
        if stages:
            anomalies = inputs.centre[..., None] + inputs.deviation[..., None] * self.baseline_shapes[method]
        values = real_values(inputs.rooted(anomalies), self.groundwork.climate.kinds)
        if method not in ("persistence", "guidance"):
            return values
        point = _last_observed(grid, day, station)[:, None, : len(self.targets)]
        if method == "guidance" and guidance is not None:
            given = guidance.at(day, station)[..., : len(self.targets)]
            point = torch.where(given.isnan(), point, given)
        return torch.where(point.isnan()[..., None], values, point[..., None])

    def _model(self, grid: Grid, guidance: Grid | None, day: Tensor, station: Tensor) -> Tensor:
        window, kept = self.recipe.window, self.ensemble
        if self.min_max is None:
            inputs = self.groundwork.inputs(grid, guidance, day, station, window)
        else:
            cases, _ = gather(grid, self.min_max, day, station, window, self.horizon, len(self.targets))
            inputs = NetworkInputs.plain(cases, window)
        parts = zip(
            *(torch.split(part, NETWORK_CASES_AT_ONCE) for part in (inputs.window, inputs.context)), strict=True
        )
        adjustments = torch.cat(
            [self._network(*(part.expand(kept.members, *part.shape) for part in pair)).mean(0) for pair in parts]
        )
        anomalies = adjusted(adjustments * inputs.trust, inputs.centre, inputs.deviation, kept.shape)
        values = real_values(inputs.rooted(anomalies), (self.min_max or self.groundwork.climate).kinds)
        values[..., 0] *= kept.mean_factor
        return values

    def _valid(self, values: Tensor) -> Tensor:
        """Within each target's bounds, and with the minimum at or below the maximum. Neither disorders quantiles."""
        if self.groundwork.temperatures:
            high, low = (values[:, :, place] for place in self.groundwork.temperatures)
            middle = (low + high) / 2
            low.clamp_(max=middle)
            high.clamp_(min=middle)
        lower, upper = torch.tensor([[target.lower, target.upper] for target in self.targets]).T[..., None]
        return values.clamp(lower, upper)

    def _table(self, values: Tensor, days: Tensor, stations: Tensor) -> pd.DataFrame:
        wanted = self.observed[stations][None, :, None].expand(len(days), -1, self.horizon, -1).numpy()
        day, station, lead, target = wanted.nonzero()
        issued = days.numpy()[day]
        keys = {
            "station": pd.Index(self.stations).take(stations.numpy()[station]),
            "issued": to_dates(issued),
            "date": to_dates(issued + lead + 1),
            "lead": lead + 1,
            "target": pd.Index([t.name for t in self.targets]).take(target),
            "unit": pd.Index([t.unit for t in self.targets]).take(target),
        }
        # Rounding drops the digits that single precision invents, such as the tail of 12.800000190734863.
        numbers = values.flatten(0, 2).numpy()[wanted.ravel()].T.astype(np.float64, order="C")
        numbers.round(5, out=numbers)
        return pd.DataFrame(keys | dict(zip(("mean", *QUANTILES), numbers, strict=True)), copy=False)


def _last_observed(grid: Grid, day: Tensor, station: Tensor) -> Tensor:
    """(case, column), NaN if the history holds nothing."""
    past = grid.between(int(day.min()) - HISTORY_DAYS + 1, int(day.max()))
    row, rows = day - past.first, torch.arange(len(past.values), dtype=torch.int32)[:, None]

    def last(values: Tensor) -> Tensor:
        latest = (~values.isnan() * rows).cummax(0).values[row, station]
        return torch.where(row - latest < HISTORY_DAYS, values[latest, station], torch.nan)

    return torch.stack([last(column) for column in past.values.unbind(-1)], -1)
