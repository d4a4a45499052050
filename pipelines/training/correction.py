"""Teaching the pretrained corrector one record's feed: its stations' quirks, and the columns that are its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd
import torch
from torch import Tensor, nn

from raincheck.models.batch import Batch
from raincheck.models.guidance.corrector import Corrector, regression_forecast
from raincheck.models.guidance.guide import Guide
from raincheck.models.guidance.runs import KEYS, GuidanceRows
from raincheck.models.history import History
from raincheck.models.pretrained import shipped
from raincheck.models.quantiles import anomaly_loss
from raincheck.models.targets import Target
from raincheck.models.weights import Weights, loaded, weights_of
from raincheck.pipelines.training.examples import FOLDS, Examples, anomalies_ahead, sample_examples
from raincheck.pipelines.training.learning import LEAD_DECAY
from raincheck.pipelines.training.threads import side_by_side

# With fewer issue days, the running sums learn all that there is to learn.
LEAST_DAYS = 45
MOST_CASES = 40_000
EFFECT_WIDTH = 8
EPOCHS, EPOCH_ROWS, JUDGED_ROWS = 10, 130_000, 30_000
LEARNING_RATE, WEIGHT_DECAY = 2e-3, 0.3
# So often the feed's own columns, or the station's name, are hidden. It then copes when they are missing.
HIDDEN = 0.05


@dataclass(frozen=True)
class CorrectorCases(Batch):
    """A row is one lead of one case."""

    features: Tensor
    station: Tensor
    history: Tensor
    regression: Tensor
    truth: Tensor
    floor: Tensor
    weight: Tensor  # (row, target): zero where the corrector has no say, or nothing was observed
    fold: Tensor


def fit_guide(
    guidance: pd.DataFrame | None,
    history: History,
    targets: Sequence[Target],
    window: int,
    horizon: int,
    from_history: Callable[[Examples], Tensor],
    members: int,
    seed: int,
) -> Guide:
    """With no `members`, the pretrained corrector stays as it is."""
    guide, stations = Guide((shipped().corrector,)), history.observations.stations
    if guidance is None or guidance.empty:
        return guide
    table, last = (
        GuidanceRows.of(guidance, stations, history.targets, history.prior.transform),
        int(history.observations.day.max()),
    )
    usable = (table.issued <= last) & (table.lead <= horizon)
    if not usable.any():
        return guide
    columns = tuple(name for name in guidance.columns.drop(list(KEYS)) if guidance[name].notna().any())
    guide = replace(guide, sums=guide.evidence(table, history, torch.tensor([last]), horizon)[1], columns=columns)
    if not members or len(table.issued[usable].unique()) < LEAST_DAYS:
        return guide

    cases = (table.issued * len(stations) + table.station)[usable].unique()
    examples = sample_examples(
        history, targets, window, horizon, (cases % len(stations), cases // len(stations)), MOST_CASES
    )
    if len(examples.inputs.day.unique()) < LEAST_DAYS:
        return guide
    guide = _with_own_columns(guide, table, history, targets)
    leads = _leads(guide, guidance, history, examples, from_history(examples))
    if len(leads.fold.unique()) < FOLDS:
        return guide
    fine_tune = partial(_fine_tuned, leads, len(stations), 3 * len(guide.others), seed)
    correctors, effects = zip(*side_by_side(fine_tune, range(FOLDS - members, FOLDS)), strict=True)
    return replace(guide, correctors=correctors, station_effects=effects)


def _with_own_columns(guide: Guide, table: GuidanceRows, history: History, targets: Sequence[Target]) -> Guide:
    given = {name: values[values.isfinite()] for name, values in table.others.items()}
    others: dict[str, tuple[float, ...]] = {
        name: (float(each.mean()), float(each.std()))
        for name, each in given.items()
        if len(each) > 1 and each.std() > 0
    }
    places = [history.targets.index(target.name) for target in targets]
    direct = [place for place in places if any(both[:, place, 0].isfinite().any() for both in table.forecasts.values())]
    return replace(guide, others=others, indirect=tuple(place for place in places if others and place not in direct))


def _leads(
    guide: Guide, guidance: pd.DataFrame, history: History, examples: Examples, forecast: Tensor
) -> CorrectorCases:
    inputs, horizon = examples.inputs, forecast.shape[1]
    (days, row), (stations, column) = (
        each.unique(return_inverse=True) for each in (inputs.day, examples.answers.station)
    )
    sampled = replace(history, observations=history.observations.only(stations))
    table = GuidanceRows.of(guidance, sampled.observations.stations, history.targets, history.prior.transform)
    evidence = guide.evidence(table, sampled, days, horizon)[0][row, column]
    feed = guide.feed_columns(table, stations, days, horizon)[row, column]
    # The season's effect can be learned only from a feed that has been through all of them.
    features = guide.features(evidence, feed, inputs, forecast, seasonal=int(days[-1] - days[0]) > 330)
    truth = anomalies_ahead(examples, history)
    weight = (guide.applies(evidence, feed) & truth.isfinite()) / torch.arange(1, horizon + 1)[:, None] ** LEAD_DECAY
    station, fold = (each[:, None].expand(-1, horizon) for each in (feed.station, examples.answers.fold))
    regression = regression_forecast(evidence, forecast)
    return CorrectorCases(features, station, forecast, regression, truth.nan_to_num(), inputs.floor, weight, fold)[
        weight.any(-1)
    ]


def _fine_tuned(
    leads: CorrectorCases, stations: int, own_columns: int, seed: int, held_out: int
) -> tuple[Weights, Tensor]:
    """The corrector and the stations' effects of the epoch that does best on the fold that it doesn't learn from."""
    random = torch.Generator().manual_seed(seed * FOLDS + held_out)
    learned, held = (leads.fold != held_out).nonzero()[:, 0], (leads.fold == held_out).nonzero()[:, 0]
    judged = leads[held[torch.randperm(len(held), generator=random)[:JUDGED_ROWS]]]
    corrector = loaded(Corrector(leads.features.shape[1] + EFFECT_WIDTH, leads.truth.shape[1]), shipped().corrector)
    taught = torch.zeros(stations + 1, 1).index_fill_(0, leads.station.unique(), 1)
    effects = nn.Parameter(0.5 * torch.randn(stations + 1, EFFECT_WIDTH, generator=random) * taught)
    optimiser = torch.optim.AdamW([*corrector.parameters(), effects], weight_decay=WEIGHT_DECAY, fused=True)

    def loss(rows: CorrectorCases) -> Tensor:
        features = torch.cat([rows.features, effects[rows.station]], 1)
        losses = anomaly_loss(corrector.forward(features, rows.history, rows.regression), rows.truth, rows.floor)
        return (losses * rows.weight).sum() / rows.weight.sum()

    def hidden(rows: CorrectorCases) -> CorrectorCases:
        nameless, bare = torch.rand(2, len(rows), generator=random) < HIDDEN
        if own_columns:  # They come last: the values, and then the flags that they are missing.
            rows.features[bare, -2 * own_columns :] = torch.tensor([0.0, 1.0]).repeat_interleave(own_columns)
        return replace(rows, station=rows.station.masked_fill(nameless, -1))

    with torch.no_grad():
        best = float(loss(judged)), weights_of(corrector), effects.detach().clone()
    batch_size = min(512, max(64, len(learned) // 100))
    for epoch in range(EPOCHS):
        batches = learned[torch.randperm(len(learned), generator=random)[:EPOCH_ROWS]].split(batch_size)
        for step, batch in enumerate(batches):
            remaining = 1 - (epoch + step / len(batches)) / EPOCHS
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * remaining * (batch_size / 512) ** 0.75
            optimiser.zero_grad()
            loss(hidden(leads.take(batch))).backward()
            optimiser.step()
        with torch.no_grad():
            if (score := float(loss(judged))) < best[0]:
                best = score, weights_of(corrector), effects.detach().clone()
    return best[1:]
