"""How far forecasts were from what happened. Errors are in the target's unit, and lower is better."""

import numpy as np
import pandas as pd

from raincheck.models.levels import DECILES, PERCENTS, QUANTILES

LEVELS = np.array(PERCENTS) / 100
EDGES = np.array([0, *(LEVELS[1:] + LEVELS[:-1]) / 2, 1])  # of the probability that each quantile stands for
METRICS = ["crps", "mae", "mse", "coverage"]


def with_observations(forecast: pd.DataFrame, record: pd.DataFrame) -> pd.DataFrame:
    """The forecast's rows that can be verified, with `observed`. A missing observation is never imputed."""
    record = record[record["date"].between(forecast["date"].min(), forecast["date"].max())]
    targets = record.columns.intersection(forecast["target"].unique())
    days = pd.MultiIndex.from_frame(record[["station", "date"]])
    row = days.get_indexer(pd.MultiIndex.from_frame(forecast[["station", "date"]]))
    # What is not found has the index -1, which picks the padding.
    values = np.pad(record[targets].to_numpy(float), (0, 1), constant_values=np.nan)
    observed = values[row, targets.get_indexer(forecast["target"])]
    return forecast.assign(observed=observed)[np.isfinite(observed)]


def crps(forecast: pd.DataFrame, observed: pd.Series) -> pd.Series:
    """Twice the mean pinball loss of the nine deciles (the quantile form of Gneiting and Ranjan 2011)."""
    error = observed.to_numpy(float)[:, None] - forecast[np.array(QUANTILES)[DECILES]].to_numpy(float)
    return pd.Series((np.abs(error).sum(axis=1) + error @ (2 * LEVELS[DECILES] - 1)) / error.shape[1], forecast.index)


def case_errors(verified: pd.DataFrame) -> pd.DataFrame:
    """One row a case, such that a column's mean is the metric it is named for.

    mae: of the median. mse: of the mean, in the unit squared.
    coverage: 1 inside q10 to q90, ends included, so dry days lift it above 80% for rain.
    """
    return pd.DataFrame(
        {
            "cases": 1,
            "crps": crps(verified, verified["observed"]),
            "mae": (verified["observed"] - verified["q50"]).abs(),
            "mse": (verified["observed"] - verified["mean"]) ** 2,
            "coverage": verified["observed"].between(verified["q10"], verified["q90"]).astype(float),
        },
        copy=False,
    )


def below_quantiles(verified: pd.DataFrame) -> pd.DataFrame:
    """q05 to q95: 1 where the observation is below that quantile.

    A tie, as on a dry day, counts by the share of the tied probability that lies below, so a calibrated forecast
    averages the quantile's own level.
    """
    quantiles, observed = verified[QUANTILES].to_numpy(float), verified[["observed"]].to_numpy()
    below, tied = (observed < quantiles).astype(float), observed == quantiles
    case, level = tied.nonzero()
    first, past = ((observed > quantiles).sum(axis=1)[case], (observed >= quantiles).sum(axis=1)[case])
    below[case, level] = (LEVELS[level] - EDGES[first]) / (EDGES[past] - EDGES[first])
    return pd.DataFrame(below, verified.index, QUANTILES, copy=False)
