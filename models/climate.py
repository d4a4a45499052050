"""What is normal at each station through the year, and the anomalies that this defines.

An anomaly is roughly a standard normal variable for every column. Amounts, such as wind and rain, are taken as square
roots first. An amount that is often zero is censored: a dry day means that its anomaly lay somewhere below a floor.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.special import ndtr, ndtri

from .grid import Grid

YEAR = 365.2425
# Ridge penalties, in days of evidence, on the mean and each yearly harmonic. A short record gets a smoother cycle.
LEVEL_PENALTIES = (0.01, 4.0, 150.0, 800.0, 2500.0)
SIZE_PENALTIES = (3.0, 100.0, 400.0, 2000.0, 8000.0)
FEWEST_DAYS = 20
# The variance of the fitted level at which a season counts as half novel.
HALF_NOVEL = 0.05
# Climates and instruments drift, so a day's weight halves in this many years.
HALF_LIFE = 6
NO_FLOOR = -1e3
WILDEST_ANOMALY = 8.0


def harmonics(days: Tensor, count: int) -> Tensor:
    """(day, 2 × count): the sine and cosine of each yearly harmonic."""
    angle = (days.double() / YEAR % 1).float()[:, None] * (2 * math.pi) * torch.arange(1, count + 1)
    return torch.stack([angle.sin(), angle.cos()], -1).flatten(1)


def _basis(days: Tensor) -> Tensor:
    return torch.cat([torch.ones(len(days), 1), harmonics(days, len(LEVEL_PENALTIES) - 1)], 1)


def _density(z: Tensor) -> Tensor:
    return torch.exp(-z * z / 2) / math.sqrt(2 * math.pi)


@dataclass(frozen=True)
class Kinds:
    """How each column is treated."""

    rooted: Tensor  # (column,) bool
    censored: Tensor  # (column,) bool, only where rooted

    @classmethod
    def of(cls, values: Tensor, from_zero: Tensor) -> "Kinds":
        """Judge from (day, station, column) values. `from_zero` marks the columns whose lower bound may be zero."""
        values = values.flatten(0, 1)
        mean = values.nanmean(0)
        skewed = mean <= 3.5 * (values - mean).square().nanmean(0).sqrt()
        rooted = from_zero & skewed & ~(values < 0).any(0)
        return cls(rooted, rooted & ((values == 0).sum(0) > 0.02 * (values >= 0).sum(0)))

    def root(self, values: Tensor) -> Tensor:
        """The last axis holds the first columns, or all of them."""
        return torch.where(self.rooted[: values.shape[-1]], values.clamp(min=0).sqrt_(), values)

    def unroot(self, values: Tensor) -> Tensor:
        """(..., target, level) back in real units."""
        return torch.where(self.rooted[: values.shape[-2], None], values.clamp(min=0).square_(), values)


@dataclass(frozen=True)
class Climate:
    """Two seasonal curves for each station and column.

    They are the mean and the mean absolute deviation or, if censored, the share of wet days and their mean amount.
    """

    kinds: Kinds
    level: Tensor  # (basis, station, column)
    size: Tensor  # (basis, station, column)
    doubt: Tensor  # (column, basis, basis): the covariance of a typical station's level, for daily noise of 1

    @classmethod
    def fit(cls, grid: Grid, kinds: Kinds, held_out: Tensor | None = None) -> "Climate":
        """Learn from the days not `held_out`. A series that would be left with next to nothing keeps all its days."""
        basis, levels, sizes, doubts = _basis(grid.days), [], [], []
        for column, values in enumerate(grid.values.unbind(-1)):
            values = values.sqrt() if kinds.rooted[column] else values.contiguous()
            used = ~values.isnan()
            if held_out is not None:
                kept = used & ~held_out[:, None]
                used = torch.where(kept.count_nonzero(0) >= FEWEST_DAYS, kept, used)
            doubts.append(_doubt(basis, used))
            if kinds.censored[column]:
                levels.append(_seasonal_curve(basis, (values > 0).float(), used, LEVEL_PENALTIES))
                sizes.append(_seasonal_curve(basis, values.square(), used & (values > 0), SIZE_PENALTIES))
            else:
                levels.append(_seasonal_curve(basis, values, used, LEVEL_PENALTIES))
                sizes.append(_seasonal_curve(basis, (values - basis @ levels[-1]).abs(), used, SIZE_PENALTIES))
        return cls(kinds, torch.stack(levels, -1), torch.stack(sizes, -1), torch.stack(doubts))

    @classmethod
    def min_max(cls, grid: Grid) -> "Climate":
        """A climate without seasons, whose anomalies run from 0 at a column's least value to 1 at its greatest."""
        _, stations, columns = grid.values.shape
        least = grid.values.nan_to_num(torch.inf).amin((0, 1)).nan_to_num(posinf=0)
        greatest = grid.values.nan_to_num(-torch.inf).amax((0, 1)).nan_to_num(neginf=1)
        level, size = torch.zeros(2, 2 * len(LEVEL_PENALTIES) - 1, stations, columns)
        level[0], size[0] = least, (greatest - least) / math.sqrt(math.pi / 2)
        plain = torch.zeros(columns, dtype=torch.bool)
        return cls(Kinds(plain, plain), level, size, torch.zeros(columns, len(level), len(level)))

    def at(self, days: Tensor) -> tuple[Tensor, Tensor]:
        """The normal and the spread, each (day, station, column), of the rooted values before any censoring."""
        basis = _basis(days)
        normal = torch.tensordot(basis, self.level, 1)
        size = torch.tensordot(basis, self.size, 1).clamp_(min=(0.4 * self.size[0]).clamp(min=1e-4))
        spread = size * math.sqrt(math.pi / 2)
        for column in self.kinds.censored.nonzero()[:, 0].tolist():
            wet = normal[..., column].clamp(min=(0.15 * self.level[0, :, column]).clamp(min=0.002)).clamp(max=0.995)
            # The censored normal variable that is wet as often, and whose square then has the same mean.
            edge = ndtri(wet)
            spread[..., column] = (size[..., column] / (edge**2 + 1 + edge * _density(edge) / wet)).sqrt()
            normal[..., column] = edge * spread[..., column]
        return normal, spread

    def novelty(self, days: Tensor) -> Tensor:
        """(day, column): near 0 in a season that training saw often, and near 1 in one that it never saw."""
        basis = _basis(days)
        variance = ((basis @ self.doubt) * basis).sum(-1).T
        return variance / (variance + HALF_NOVEL)

    def anomalies(self, values: Tensor, normal: Tensor, spread: Tensor) -> Tensor:
        """The last axis holds columns. A dry day gets the mean anomaly of dry days."""
        anomalies = self.kinds.root(values).sub_(normal).div_(spread)
        for column in self.kinds.censored[: values.shape[-1]].nonzero()[:, 0].tolist():
            floor = anomalies[..., column].contiguous()
            anomalies[..., column] = torch.where(values[..., column] <= 0, -_density(floor) / ndtr(floor), floor)
        return anomalies.clamp_(-WILDEST_ANOMALY, WILDEST_ANOMALY)

    def floor(self, normal: Tensor, spread: Tensor) -> Tensor:
        """The anomaly of zero, for amounts."""
        return torch.where(self.kinds.rooted[: normal.shape[-1]], -normal / spread, NO_FLOOR)


def _penalty(penalties: tuple[float, ...]) -> Tensor:
    return torch.tensor(penalties, dtype=torch.float64).repeat_interleave(2)[1:]


def _doubt(basis: Tensor, used: Tensor) -> Tensor:
    share = used.count_nonzero(1)[:, None] / used.any(0).sum().clamp(min=1)
    covariance: Tensor = torch.linalg.inv((basis * share).T @ basis + _penalty(LEVEL_PENALTIES).diag())
    return covariance.float()


def _seasonal_curve(basis: Tensor, values: Tensor, used: Tensor, penalties: tuple[float, ...]) -> Tensor:
    """(basis, station) coefficients of (day, station) values. Each station is drawn toward the network's curve."""
    size, age = basis.shape[1], torch.arange(len(used)).flip(0) / YEAR
    weights = used * 0.5 ** (age[:, None] / HALF_LIFE)
    # Centring keeps single precision exact enough for a column such as pressure.
    values = torch.where(used, values, 0)
    centre = (values * weights).sum() / weights.sum().clamp(min=1)
    gram = (weights.T @ (basis[:, :, None] * basis[:, None]).flatten(1)).view(-1, size, size).double()
    cross = (((values - centre) * weights).T @ basis).double()
    penalty = _penalty(penalties)
    network = torch.linalg.solve(gram.mean(0) + penalty.diag(), cross.mean(0)) * (1 - 1 / len(gram))
    coefficients = torch.linalg.solve(gram + penalty.diag(), (cross + penalty * network)[..., None])[..., 0]
    coefficients[:, 0] += centre
    curve: Tensor = coefficients.T.float()
    return curve
