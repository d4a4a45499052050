"""What is normal at a station through the year, estimated on each issue day from whatever history there is by then.

Each target has two seasonal curves: its level, and the size of its day-to-day changes or, if it is censored, its share
of wet days. A curve is a Bayesian regression on yearly harmonics. The prior comes from many stations, so a week of
record gives a usable curve, and years of it give the station's own.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.special import ndtri

from .batch import Batch
from .running import decay, running_sums
from .targets import STANDARD_TARGETS
from .transform import Transform

YEAR = 365.2425
HARMONICS = 3
TERMS = 1 + 2 * HARMONICS
# In days. Climates and instruments drift, so even the curves forget. The others weigh the recent means.
HALF_LIFE = 10 * YEAR
RECENT_HALF_LIVES = (10.0, 40.0, 160.0)
# Days close together are alike, so a day tells a curve less than an independent draw would. These multiply the mean
# square of a series to give the noise that the regression assumes.
LEVEL_NOISE, AMOUNT_NOISE, SIZE_NOISE = 8.0, 2.5, 2.0
# A station's own mean squares and correlations start as if they rested on so many days of the prior's.
PRIOR_DAYS, SPREAD_PRIOR_DAYS, CORRELATION_PRIOR_DAYS = 4.0, 60.0, 30.0
USUAL_SPREAD = 1.5  # the standard deviation of anomalies, over the mean size of a day-to-day change
LAGS = 2
# For a target of the user's own: how far the constant and each harmonic may stray, in its standard deviations.
CUSTOM_TERMS = (1.0, 0.6, 0.1, 0.05)


def harmonics(days: Tensor, count: int = HARMONICS) -> Tensor:
    """(..., 1 + 2 × count): a constant, then the sine and cosine of each yearly harmonic."""
    angle = (days.double() / YEAR % 1).float()[..., None] * (2 * math.pi) * torch.arange(1, count + 1)
    return torch.cat([torch.ones(*days.shape, 1), torch.stack([angle.sin(), angle.cos()], -1).flatten(-2)], -1)


def _products() -> Tensor:
    """(wave, term × term). Two harmonics multiply to a sum of others, so 13 sums hold a Gram matrix of 49."""
    days = torch.linspace(0, YEAR, 65)[:-1]
    terms, waves = harmonics(days), harmonics(days, 2 * HARMONICS)
    exact = waves.T @ (terms[:, :, None] * terms[:, None]).flatten(1) / waves.square().sum(0)[:, None]
    return (2 * exact).round() / 2


PRODUCTS = _products()


@dataclass(frozen=True)
class Prior:
    """What is expected of a station before its first day. The curves are the level, and then the size."""

    transform: Transform
    mean: Tensor  # (target, curve, term)
    precision: Tensor  # (target, curve, term, term)
    mean_square: Tensor  # (target, curve)

    def with_target(self, values: Tensor) -> "Prior":
        """One more target, of which all that is known is its (day, station) values in training."""
        transform = self.transform.with_target(values[values.isfinite()])
        series, _ = _daily_series(values[..., None], Transform(transform.rooted[-1:], transform.censored[-1:]))
        series = series[:, 0].mT.flatten(0, 1)
        level, size = series.nanmean(0).nan_to_num(1)
        mean = torch.stack([level, size.clamp(min=1e-3)])[:, None] * torch.eye(TERMS)[0]
        scale = torch.stack([(series[:, 0] - level).square().nanmean().sqrt().nan_to_num(), size / 2]).clamp(min=1e-3)
        deviations = scale[:, None] * torch.tensor(CUSTOM_TERMS).repeat_interleave(2)[1:]
        return Prior(
            transform,
            torch.cat([self.mean, mean[None]]),
            torch.cat([self.precision, torch.diag_embed(deviations**-2)[None]]),
            torch.cat([self.mean_square, series.square().nanmean(0).nan_to_num(1).clamp(min=1e-6)[None]]),
        )


@dataclass(frozen=True)
class Statistics(Batch):
    """Running sums over a station's past, from which its climate is solved. Each starts with a row's axes."""

    days: Tensor  # (target, curve, wave): of the harmonics, over the days observed
    values: Tensor  # (target, curve, term): of value × harmonic
    squares: Tensor  # (target, curve)
    recent_days: Tensor  # (target, curve, half-life, term)
    recent_values: Tensor  # (target, curve, half-life)
    comovement: Tensor  # (target, lag, standard target): of a change × another's change, `lag` days before

    @classmethod
    def of(cls, values: Tensor, transform: Transform, first_day: int, rows: Tensor, skip: int = 0) -> "Statistics":
        """(row, station, ...), from (day, station, target) values on consecutive days, less the first `skip`."""
        series, changes = _daily_series(values, transform)
        waves = harmonics(first_day + torch.arange(len(values)), 2 * HARMONICS)
        waves[:skip] = 0
        terms, ones, recent = waves[:, :TERMS], waves[:, :1], torch.tensor(RECENT_HALF_LIVES)

        def sums(values: Tensor, lasting: Tensor, lately: Tensor) -> tuple[Tensor, Tensor]:
            """With the first weights at the long half-life, and with the others at each of the recent ones."""
            weights = torch.cat([lasting, lately.repeat(1, len(recent))], 1)
            half_lives = torch.cat([torch.full_like(lasting[0], HALF_LIFE), recent.repeat_interleave(lately.shape[1])])
            both = running_sums(values, weights, half_lives, rows).movedim(-2, 1)
            return both[..., : lasting.shape[1]], both[..., lasting.shape[1] :]

        # 1 unless NaN. A comparison that writes floats is several times faster than one that writes booleans.
        days, recent_days = sums(torch.eq(series, series, out=torch.empty_like(series)), waves, terms)
        totals, recent_values = sums(series.nan_to_num_(), terms, ones)
        squares, _ = sums(series.square_(), ones, ones[:, :0])
        standard = changes[:, : len(STANDARD_TARGETS)]
        lagged = torch.stack([standard, torch.cat([standard[:1] * 0, standard[:-1]])], 1)
        comovement, _ = sums(changes[:, :, None, None] * lagged[:, None], ones, ones[:, :0])
        recent_days = recent_days.unflatten(-1, (-1, TERMS))
        return cls(days, totals, squares[..., 0], recent_days, recent_values, comovement[..., 0])

    @classmethod
    def zeros(cls, rows: int, stations: int, targets: int) -> "Statistics":
        empty = cls.of(torch.full((1, 1, targets), torch.nan), Transform.plain(targets), 0, torch.tensor([0]))
        return empty.map(lambda sums: sums.new_zeros(rows, stations, *sums.shape[2:]))

    def aged(self, age: Tensor) -> "Statistics":
        """(age, station, ...): what is left of (station, ...) sums after so many days."""
        lasting = decay(age, torch.tensor([HALF_LIFE])).view(-1, 1, 1, 1, 1)
        recent = decay(age, torch.tensor(RECENT_HALF_LIVES)).view(len(age), 1, 1, 1, -1)
        return Statistics(
            self.days * lasting,
            self.values * lasting,
            self.squares * lasting[..., 0],
            self.recent_days * recent[..., None],
            self.recent_values * recent,
            self.comovement * lasting,
        )

    @property
    def count(self) -> Tensor:
        """(..., target): days observed, of which old ones count in part."""
        return self.days[..., 0, 0]

    @property
    def gram(self) -> Tensor:
        return torch.unflatten(self.days @ PRODUCTS, -1, (TERMS, TERMS))


def _daily_series(values: Tensor, transform: Transform) -> tuple[Tensor, Tensor]:
    """What the curves fit (day, target, curve, station), and the changes (day, target, station), 0 where missing."""
    level = transform.root(values).mT.contiguous()
    changes = level.diff(dim=0, prepend=level[:1] * torch.nan)
    series = torch.stack([level, changes.abs()], 2)
    series[:, transform.censored, 1] = level[:, transform.censored].ceil_().clamp_(max=1)
    return series, changes.nan_to_num_()


@dataclass(frozen=True)
class Climate:
    """Of each station on each issue day. Tensors start with (day, station)."""

    prior: Prior
    curves: Tensor  # (target, curve, term)
    spread_ratio: Tensor  # (target,): the standard deviation of anomalies, over the size of a day-to-day change

    @classmethod
    def of(cls, sums: Statistics, prior: Prior) -> "Climate":
        count, gram = sums.days[..., 0], sums.gram
        mean_square = (sums.squares + PRIOR_DAYS * prior.mean_square) / (count + PRIOR_DAYS)
        level, size = mean_square.unbind(-1)
        level_noise = torch.where(prior.transform.censored, AMOUNT_NOISE * level, LEVEL_NOISE * size)
        noise = torch.stack([level_noise, SIZE_NOISE * size], -1).maximum(0.01 * prior.mean_square[:, 1:])
        departure = sums.values - (gram * prior.mean[..., None, :]).sum(-1)
        curves = prior.mean + torch.linalg.solve(
            torch.addcmul(gram, noise[..., None, None], prior.precision), departure
        )

        fit = curves[..., 0, :]
        explained = (fit * (2 * sums.values[..., 0, :] - (gram[..., 0, :, :] * fit[..., None, :]).sum(-1))).sum(-1)
        unexplained = (sums.squares[..., 0] - explained).clamp(min=0)
        usual_change = (sums.values[..., 1, 0] + PRIOR_DAYS * prior.mean[:, 1, 0]) / (count[..., 1] + PRIOR_DAYS)
        ratio = (unexplained / usual_change.square() + SPREAD_PRIOR_DAYS * USUAL_SPREAD**2) / (
            sums.count + SPREAD_PRIOR_DAYS
        )
        return cls(prior, curves, ratio.sqrt().clamp(0.7, 8))

    def curves_at(self, days: Tensor) -> tuple[Tensor, Tensor]:
        """The level and the size (day, station, date, target), at (day, date) day numbers."""
        values = (self.curves.flatten(1, 3) @ harmonics(days).mT).unflatten(1, self.curves.shape[1:4])
        level, size = values.permute(3, 0, 1, 4, 2)
        least = (0.3 * self.curves[..., 1, 0]).maximum(0.03 * self.prior.mean[:, 1, 0])
        return level, size.maximum(least[:, :, None])

    def distribution(self, level: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
        """The normal and the spread of the modelled variable, from the results of `curves_at`."""
        normal, spread = level.clone(), size * self.spread_ratio[:, :, None]
        for target in self.prior.transform.censored.nonzero()[:, 0].tolist():
            # The censored normal variable that is wet as often, and by as much.
            wet, (usual_level, usual_wet) = size[..., target].clamp(max=0.98), self.prior.mean[target, :, 0]
            amount = (level[..., target].clamp(min=0) + 0.1 * usual_level) / (wet + 0.1 * usual_wet)
            edge = ndtri(wet)
            spread[..., target] = amount / (edge + density(edge) / wet)
            normal[..., target] = edge * spread[..., target]
        return normal, spread


def density(z: Tensor) -> Tensor:
    """Of the standard normal distribution."""
    return torch.exp(-z * z / 2) / math.sqrt(2 * math.pi)
