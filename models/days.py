"""Dates as whole numbers, on which the calendar is plain arithmetic."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Numbers = NDArray[np.int64]


def day_numbers(dates: Sequence[pd.Timestamp] | pd.Series) -> Numbers:
    """Days since 1970."""
    return np.asarray(pd.DatetimeIndex(dates), "datetime64[D]").view(np.int64)


def to_dates(days: Numbers) -> NDArray[np.datetime64]:
    return days.astype("datetime64[D]").astype("datetime64[us]")
