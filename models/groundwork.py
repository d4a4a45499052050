"""Everything that is fitted before the network: the climate and the linear path. It makes the network's inputs."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from . import linear
from .cases import Cases, Rows, gather
from .climate import Climate, harmonics
from .grid import Grid
from .guidance import Guidance
from .linear import Estimate, Evidence, Stage
from .neighbours import Neighbours


@dataclass(frozen=True)
class NetworkInputs(Rows):
    """What the network reads, and the forecast that it adjusts."""

    window: Tensor  # (case, day, channel)
    context: Tensor  # (case, feature)
    trust: Tensor  # (case, 1, 1, 1): scales the adjustments, since the network has seen few days like one after a gap
    centre: Tensor  # (case, lead, target), like all that follow
    deviation: Tensor
    normal: Tensor
    spread: Tensor
    floor: Tensor

    @classmethod
    def plain(cls, cases: Cases, window: int) -> "NetworkInputs":
        """The window alone, with nothing to start from."""
        nothing = torch.zeros_like(cases.normal)
        days = cases.recent[:, -window:]
        trust = torch.ones(len(cases), 1, 1, 1)
        return cls(days, nothing[:, 0, :0], trust, nothing, nothing + 1, cases.normal, cases.spread, cases.floor)

    def rooted(self, anomalies: Tensor) -> Tensor:
        """(..., lead, target, level) anomalies on the scale of the rooted values."""
        return self.normal[..., None] + self.spread[..., None] * anomalies


@dataclass(frozen=True)
class Sources:
    """What is known of some cases beyond their own past. Each is a pair: features, and how much is known."""

    outlook: tuple[Tensor, Tensor] | None
    guidance: tuple[Tensor, Tensor] | None


Step = Callable[[str, Estimate, Evidence], Estimate]


def _channels(cases: Cases, window: int, pair: tuple[int, ...]) -> Tensor:
    """(case, day, channel): anomalies, changes, dry days, the season and the daily range of temperature."""
    recent, targets = cases.recent[:, -window - 1 :], cases.normal.shape[-1]
    change = recent.diff(dim=1, prepend=recent[:, :1])[:, -window:]
    recent = recent[:, -window:]
    dry = recent[..., :targets] <= cases.floor[:, :1]
    season = harmonics(cases.day, 1)[:, None].expand(-1, window, -1)
    channels = [recent, 1.5 * change, 1.5 * dry, season]
    if pair:
        usual_range = -cases.normal[:, :1, pair].diff()
        excess = -(recent[..., pair] * cases.spread[:, :1, pair]).diff()
        channels.append((3 * excess / usual_range.clamp(min=1)).clamp(-6, 6))
    return torch.cat(channels, -1)


def run_stages(cases: Cases, sources: Sources, step: Step, window: int, pair: tuple[int, ...]) -> NetworkInputs:
    """Take each source in turn. Fitting and forecasting differ only in `step`."""
    extras = []
    estimate = first = step("history", Estimate.prior(cases), linear.history_evidence(cases))
    if measurements := list(range(cases.normal.shape[-1], cases.recent.shape[-1])):
        estimate = step("measurements", estimate, linear.measurement_evidence(cases, estimate, measurements))
    if sources.outlook is not None:
        outlook, known = sources.outlook
        estimate = step("neighbours", estimate, linear.neighbour_evidence(cases, estimate, outlook, known))
        extras += [outlook[:, 0] * known[:, None]]
    if sources.guidance is not None:
        features, known = sources.guidance
        estimate = step("guidance", estimate, linear.guidance_evidence(cases, estimate, features, known))
        extras += [features[:, 0] * known[:, 0].amax(-1, keepdim=True), 1 - known.mean(-1)]

    days = _channels(cases, window, pair)
    context = [
        days[:, -1],
        cases.means[:, :2].flatten(1),
        estimate.centre[:, :2].flatten(1),
        2 * (estimate.centre - first.centre)[:, :2].flatten(1),
        cases.floor[:, 0] * (cases.floor[:, 0].abs() < 3),
        *extras,
    ]
    deviation = estimate.variance.sqrt()
    trust = cases.freshness.mean(1).square().view(-1, 1, 1, 1)
    return NetworkInputs(
        days, torch.cat(context, 1), trust, estimate.centre, deviation, cases.normal, cases.spread, cases.floor
    )


@dataclass(frozen=True)
class Groundwork:
    climate: Climate
    neighbours: Neighbours | None
    guidance: Guidance | None
    stages: dict[str, Stage]
    temperatures: tuple[int, ...]

    def inputs(
        self, grid: Grid, guidance: Grid | None, day: Tensor, station: Tensor, window: int, only: set[str] | None = None
    ) -> NetworkInputs:
        """NetworkInputs of the given cases, from all stages or `only` some."""
        horizon, targets = self.stages["history"].explained.shape
        cases, anomalies = gather(grid, self.climate, day, station, window, horizon, targets)
        used = set(self.stages) if only is None else only
        outlook = guided = None
        if self.neighbours is not None and "neighbours" in used:
            row = day - anomalies.first
            outlook = self.neighbours.outlook(anomalies.values[..., :targets], anomalies.days, row, station)
        if self.guidance is not None and guidance is not None and "guidance" in used:
            guided = self.guidance.features(guidance, grid, cases)

        def step(name: str, before: Estimate, evidence: Evidence) -> Estimate:
            return self.stages[name].apply(before, evidence) if name in used else before

        return run_stages(cases, Sources(outlook, guided), step, window, self.temperatures)
