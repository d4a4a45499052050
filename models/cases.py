"""A case is one station on one issue day. This gathers what was known then, and nothing later."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import torch
from torch import Tensor

from .climate import Climate
from .grid import Grid

HISTORY_DAYS = 365
MEAN_SPANS = (7, 30, 90, HISTORY_DAYS)
SHORTEST_GATHER = 30
CELLS_AT_ONCE = 500_000
# The share of an anomaly that is expected to outlast one unobserved day.
DAILY_MEMORY = 0.6


@dataclass(frozen=True)
class Rows:
    """Tensors that share a first axis of cases."""

    def __getitem__(self, rows: Tensor | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(torch.cat([getattr(part, field.name) for part in parts]) for field in fields(cls)))


@dataclass(frozen=True)
class Cases(Rows):
    day: Tensor  # (case,)
    station: Tensor  # (case,)
    recent: Tensor  # (case, day, column) anomalies, ending on the issue day; a gap holds a fading memory
    freshness: Tensor  # (case, column): 1 if observed on the issue day, falling toward 0 through a gap
    means: Tensor  # (case, span, column) mean anomalies
    novelty: Tensor  # (case, target)
    normal: Tensor  # (case, lead, target)
    spread: Tensor  # (case, lead, target)
    floor: Tensor  # (case, lead, target)


def gather(
    grid: Grid, climate: Climate, day: Tensor, station: Tensor, window: int, horizon: int, targets: int
) -> tuple[Cases, Grid]:
    """The cases, and the anomalies of every station from which they were read."""
    past = grid.between(int(day.min()) - HISTORY_DAYS + 1, int(day.max()))
    anomalies, days_at_once = torch.empty_like(past.values), max(1, CELLS_AT_ONCE // past.values[0].numel())
    for days, values, part in zip(
        *(torch.split(t, days_at_once) for t in (past.days, past.values, anomalies)), strict=True
    ):
        part.copy_(climate.anomalies(values, *climate.at(days)))
    row, place = (day - past.first)[:, None], station[:, None]

    means = torch.stack([_running_means(column, row, place) for column in anomalies.unbind(-1)], -1)
    recent = anomalies[row + torch.arange(1 - max(window, SHORTEST_GATHER), 1), place]
    filled, freshness = _fill_gaps(recent, means[:, 1])
    normal, spread = climate.at(torch.arange(int(day.min()) + 1, int(day.max()) + horizon + 1))
    ahead = (day - day.min())[:, None] + torch.arange(horizon)
    normal, spread = normal[ahead, place, :targets], spread[ahead, place, :targets]
    novelty = climate.novelty(past.days)[row[:, 0], :targets]
    cases = Cases(day, station, filled, freshness, means, novelty, normal, spread, climate.floor(normal, spread))
    return cases, Grid(past.first, anomalies)


def _running_means(anomalies: Tensor, row: Tensor, place: Tensor) -> Tensor:
    """(case, span) means of (day, station) anomalies. A span that is mostly gaps is drawn toward zero."""
    spans = torch.tensor(MEAN_SPANS)

    def totals(values: Tensor, precision: torch.dtype) -> Tensor:
        running = torch.zeros(len(values) + 1, *values.shape[1:], dtype=precision)
        running[1:].copy_(values).nan_to_num_().cumsum_(0)
        return running[row + 1, place] - running[row + 1 - spans, place]

    counts = totals(~anomalies.isnan(), torch.short)
    return totals(anomalies, torch.double).float() / counts.clamp(min=0.5 * spans)


def _fill_gaps(recent: Tensor, usual: Tensor) -> tuple[Tensor, Tensor]:
    """Through a gap, the last anomaly fades toward the `usual` one of late."""
    steps = torch.arange(1, recent.shape[1] + 1)[:, None]
    latest = (~recent.isnan() * steps).cummax(1).values
    memory = torch.where(latest > 0, DAILY_MEMORY ** (steps - latest), 0)
    last = recent.nan_to_num().gather(1, (latest - 1).clamp(min=0))
    return torch.lerp(usual[:, None].expand_as(last), last, memory), memory[:, -1].square()
