"""Verification results, kept as sums so that they add up over days and stay small for any number of stations."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import pandas as pd

from raincheck.models.levels import QUANTILES
from raincheck.models.targets import target_rank
from raincheck.pipelines.files import Location, read_table, write_table
from raincheck.pipelines.judging.events import event_probabilities
from raincheck.pipelines.judging.metrics import METRICS, below_quantiles, case_errors, with_observations
from raincheck.pipelines.settings.events import Event

RELIABILITY_BINS = 10
BY_DAY, BY_BIN, BY_STATION = ["issued", "lead", "target"], ["issued", "lead", "event", "bin"], ["station", "target"]


@dataclass(frozen=True)
class Scores:
    """Each table has `method` ("model" or a baseline), `cases`, and sums over those cases.

    In live scores, `days` and `events` are also by `model_version`.
    """

    days: pd.DataFrame  # by issued, lead and target: the metrics, and the count below each quantile
    events: pd.DataFrame  # by issued, lead, event and bin of probability: probability, occurred and brier
    stations: pd.DataFrame  # by station and target: the metrics

    @classmethod
    def of(cls, forecast: pd.DataFrame, method: str, record: pd.DataFrame, events: Mapping[str, Event]) -> Self:
        return cls.of_verified(with_observations(forecast, record), method, events)

    @classmethod
    def of_verified(cls, verified: pd.DataFrame, method: str, events: Mapping[str, Event]) -> Self:
        errors = pd.concat([case_errors(verified), below_quantiles(verified)], axis="columns")
        days = errors.groupby([verified[key] for key in BY_DAY]).sum()
        stations = errors[["cases", *METRICS]].groupby([verified[key] for key in BY_STATION]).sum()

        chances = event_probabilities(verified, events if method in ("model", "climatology") else {})
        probability, occurred = chances["probability"], chances.get("occurred", chances["probability"]).astype(float)
        chances = chances[["issued", "lead", "event", "probability"]].assign(
            bin=(probability * RELIABILITY_BINS).astype(int).clip(upper=RELIABILITY_BINS - 1),
            cases=1,
            occurred=occurred,
            brier=(probability - occurred) ** 2,
        )
        by_bin = chances.groupby(BY_BIN).sum()
        return cls(*(table.reset_index().assign(method=method) for table in (days, by_bin, stations)))

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        tables = map(pd.concat, zip(*((part.days, part.events, part.stations) for part in parts), strict=True))
        return cls(
            *(
                table.groupby(["method", *_with_version(table, keys)], as_index=False, sort=False).sum()
                for table, keys in zip(tables, (BY_DAY, BY_BIN, BY_STATION), strict=True)
            )
        )

    def save(self, folder: Location) -> None:
        for field in fields(self):
            table = getattr(self, field.name)
            # Digits that mean nothing don't compress, and every training stores these.
            write_table(folder / f"{field.name}.parquet", table.round(dict.fromkeys(table.select_dtypes("float"), 3)))

    @classmethod
    def load(cls, folder: Location) -> Self:
        return cls(*(read_table(folder / f"{field.name}.parquet") for field in fields(cls)))

    def means(self, by: Sequence[str] = ("target", "lead")) -> pd.DataFrame:
        """By method and `by`: cases, the metrics, and the share of observations below each quantile."""
        return _means(self.days, ["method", *by], [*METRICS, *QUANTILES])

    def skill(self) -> pd.DataFrame:
        """By target: the model's errors, and the share of each baseline's CRPS that it saves over all leads."""
        model = self.means(["target"]).query("method == 'model'").set_index("target")
        first_day = self.means().query("method == 'model' and lead == 1").set_index("target")
        table = model[["cases", "crps", "coverage"]].assign(mae_day1=first_day["mae"], crps_day1=first_day["crps"])
        for baseline in self.baselines:
            table[f"skill_vs_{baseline}"] = _paired_skill(self.days, "crps", baseline, ["target"], BY_DAY)
        return table.sort_index(key=target_order).reset_index()

    def headline(self) -> dict[str, float]:
        """Skill and coverage, averaged over targets. Rain's coverage is left out, since dry days inflate it."""
        skill = self.skill().set_index("target")
        coverage = skill["coverage"].drop("precipitation", errors="ignore").mean()
        return {**skill.filter(like="skill_vs_").mean(), "coverage_80": coverage}

    def since(self, issued: pd.Timestamp) -> Self:
        return replace(
            self, days=self.days[self.days["issued"] >= issued], events=self.events[self.events["issued"] >= issued]
        )

    def of_version(self, version: int) -> Self:
        """Of live scores."""
        days, events = (table[table["model_version"] == version] for table in (self.days, self.events))
        return replace(self, days=days, events=events)

    def station_skill(self) -> pd.DataFrame:
        """By station, worst first: the share of climatology's CRPS that the model saves, averaged over targets."""
        crps = self.stations.pivot(index=["station", "target"], columns="method", values="crps")
        crps = crps.reindex(columns=["model", "climatology"])
        skill = _skill(crps["model"], crps["climatology"]).groupby("station", observed=True).mean()
        return skill.sort_values().rename("skill").reset_index()

    def event_skill(self) -> pd.DataFrame:
        """By event and lead: how often it occurred, the Brier score, and its skill against climatology."""
        by = ["event", "lead"]
        model = _means(self.events[self.events["method"] == "model"], by, ["occurred", "brier"]).set_index(by)
        skill = _paired_skill(self.events, "brier", "climatology", by, ["issued", *by])
        return model.assign(brier_skill=skill.reindex(model.index).where(model["occurred"] > 0)).reset_index()

    def reliability(self) -> pd.DataFrame:
        """By event and bin: the mean probability that the model gave, and how often the event occurred."""
        return _means(self.events[self.events["method"] == "model"], ["event", "bin"], ["probability", "occurred"])

    @property
    def baselines(self) -> list[str]:
        return [method for method in self.days["method"].unique() if method != "model"]


def target_order(names: pd.Index) -> pd.Index:
    return names.map(target_rank)


def _means(sums: pd.DataFrame, by: Sequence[str], columns: list[str]) -> pd.DataFrame:
    totals = sums.groupby(list(by), observed=True)[["cases", *columns]].sum()
    totals[columns] = totals[columns].div(totals["cases"], axis="index")
    return totals.reset_index()


def _with_version(table: pd.DataFrame, keys: list[str]) -> list[str]:
    return [*keys, *table.columns.intersection(["model_version"])]


def _paired_skill(sums: pd.DataFrame, error: str, baseline: str, by: list[str], keys: list[str]) -> pd.Series:
    """On the days that both have: live, a baseline may have come with a later version, or have been deleted."""
    model, theirs = (
        sums[sums["method"] == method].groupby(_with_version(sums, keys), observed=True)[[error, "cases"]].sum()
        for method in ("model", baseline)
    )
    ours = (model[error] / model["cases"]).reindex(theirs.index) * theirs["cases"]
    both = pd.DataFrame({"ours": ours, "theirs": theirs[error]}).dropna().groupby(by, observed=True).sum()
    return _skill(both["ours"], both["theirs"])


def _skill(error: pd.Series, reference: pd.Series) -> pd.Series:
    """Undefined where the reference is perfect, as climatology is in a rainless season."""
    return 1 - error / reference.where(reference > 0)
