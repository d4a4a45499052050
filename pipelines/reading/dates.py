"""Read dates and times in any spelling that leaves no doubt."""

import datetime
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from raincheck.pipelines.errors import DataRefusedError, SettingsError
from raincheck.pipelines.reading.layout import quoted
from raincheck.pipelines.reading.numbers import distinct
from raincheck.pipelines.reading.units import squash
from raincheck.pipelines.settings.reading import DateOrder

Times = NDArray[np.datetime64]
DAY = 86_400  # seconds
_PAD = "_"  # before a field that can't be the day: a short year that is known as one, or a month given by name
_MAX_SPELLINGS = 300_000  # more than there are days in the calendar that we accept

# English, German, French, Spanish, Portuguese, Italian and Dutch.
_MONTHS = [
    re.compile(pattern)
    for pattern in (
        "jan|ene|gen", "feb|fev", "mar|mrz|maa|mrt", "apr|avr|abr", "may|mai|mag|mei", "jun|juin|giu",
        "jul|juil|lug", "aug|aou|ago", "sep|set", "oct|okt|out|ott", "nov", "dec|dez|dic",
    )
]  # fmt: skip
_FILLER = re.compile(
    "(mon|tue|wed|thu|fri|sat|sun|die|mit|don|fre|sam|son|lun|mer|jeu|ven|dim|mie|jue|vie|sab|dom)[a-z]{0,7}"
    "|mo|di|mi|do|fr|sa|so|st|nd|rd|th|er|of|de|at|t|[年月日火水木金土년월일]|日?(周|星期).|"
)
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]\.?m\.?)?(?: ?[a-z]{1,4})?(?: ?[-+]\d\d(?::?\d\d)?)?"
_IN_UTC = r"(?i)\d ?(z|utc|gmt)( \d{4})?$|:\d\d(\.\d+)? ?(utc|gmt)?\+00(:?00)?$"
_CLOCK_FIELDS = re.compile(
    r"(\d{1,2})(?:[:h.](\d\d)(?::(\d\d)(?:[.,]\d+)?)?)?"  # hour, minute, second
    r" ?(?:([ap])(?:\.?m\.?|\b))? ?[a-z]{0,4} ?(?:([-+]\d\d):?(\d\d)?)?"  # am or pm, the zone's name, its offset
)


class DateOrderError(DataRefusedError):
    """No row of the file tells the day from the month. Another file of the same source may."""


@dataclass(frozen=True)
class Stamps:
    times: Times  # as the file's clock showed them, in seconds; NaT where unreadable
    offsets: NDArray[np.int16] | None = None  # minutes ahead of UTC, where stated
    order: DateOrder | None = None  # where the spelling left a choice
    utc: bool = False  # the clock is that of UTC, which says nothing of the station's own


def read_stamps(
    cells: dict[str, pa.ChunkedArray], order: DateOrder | None, year: int, name: str, spelling: str | None = None
) -> Stamps:
    """`cells` has a date or its parts, and perhaps a time or its parts. `year` is the present one."""
    clock = cells.get("time", cells.get("hour"))
    if "date" in cells and spelling:
        stamps = _read_as_spelled(cells["date"], spelling)
    elif "date" in cells:
        stamps = _read_column(cells["date"], order, year, name, clock)
    elif "day_of_year" in cells:
        days = pc.utf8_lpad(_whole(cells["day_of_year"]), 3, "0")
        stamps = _read_column(pc.binary_join_element_wise(_whole(cells["year"]), days, ""), None, year, name)
    else:
        parts = [_whole(cells[part]) for part in ("year", "month", "day")]
        stamps = _read_column(pc.binary_join_element_wise(*parts, "-"), "ymd", year, name)
    if clock is None or (stamps.times > (days := stamps.times.astype("datetime64[D]"))).any():
        return stamps
    if "minute" in cells and "time" not in cells:
        clock = pc.binary_join_element_wise(_whole(clock), pc.utf8_lpad(_whole(cells["minute"]), 2, "0"), ":")
    seconds, offsets = _read_clocks(clock)
    if np.isnat(seconds).all():
        return stamps
    # A row without a time is still a day's row, unless the other rows are hours.
    dated = days[~np.isnat(days)]
    if 2 * len(np.unique(dated)) > len(dated):
        seconds[np.isnat(seconds)] = np.timedelta64(0, "s")
    return Stamps(days + seconds, offsets, stamps.order, offsets is None and _in_utc(distinct(clock)[0]))


def _in_utc(texts: pa.Array) -> bool:
    return bool(2 * pc.match_substring_regex(texts, _IN_UTC).true_count > len(texts))


def _read_as_spelled(cells: pa.ChunkedArray, spelling: str) -> Stamps:
    texts, rows = distinct(_whole(cells))
    try:
        times = pd.to_datetime(texts.to_pandas(), format=spelling, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise SettingsError(f"columns.date.format: {error}.") from None
    return Stamps(times.dt.tz_localize(None).to_numpy("datetime64[s]")[rows], utc="%z" in spelling.lower())


def _whole(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    texts, rows = distinct(cells)
    return pa.chunked_array([pc.replace_substring_regex(texts, r"[.,]0*$", "").take(rows)])


def _read_column(
    cells: pa.ChunkedArray, order: DateOrder | None, year: int, name: str, clocks: pa.ChunkedArray | None = None
) -> Stamps:
    if pa.types.is_timestamp(cells.type):
        return Stamps(cells.to_numpy().astype("datetime64[s]"))
    texts, rows = distinct(cells.cast(pa.int64(), safe=False) if _all_whole(cells) else cells)
    utc = _in_utc(texts[:1000])
    with suppress(pa.ArrowInvalid):  # ISO dates and times, in one call
        iso = pc.replace_substring_regex(texts, r"(\.\d+)?(Z|\+00:00)$", "") if utc else texts
        return Stamps(iso.cast(pa.timestamp("s")).to_numpy(zero_copy_only=False)[rows], utc=utc)
    texts = pc.replace_substring_regex(pc.utf8_lower(pc.utf8_normalize(texts, "NFKC")), r"^(\d+)[.,]0*$", r"\1")
    if counted := _read_counts(texts):
        return Stamps(counted.times[rows], utc=counted.utc)
    texts = pc.replace_substring_regex(texts, r"^(\d+[-/.]\w+[-/.]\d+) (\d\d)(\d\d) ?(?:utc|gmt|z)?$", r"\1 \2:\3")
    texts = pc.replace_substring_regex(texts, r"^((?:18|19|20)\d{6})t?(\d\d):?(\d\d)(?:\d\dz?)?$", r"\1 \2:\3")
    texts = pc.replace_substring_regex(texts, r"^((?:18|19|20)\d{6}|\d{4}-\d\d-\d\d)[t ]?(\d\d)$", r"\1 \2:00")
    split = pc.extract_regex(texts, rf"(?s)^(?P<before>.*?)(?:(?P<clock>{_CLOCK})(?P<after>.*))?$")
    day_texts = pc.binary_join_element_wise(split.field("before"), split.field("after"), " ")
    logged = len((split.field("clock") if clocks is None else clocks).unique()) > 3
    days, order = _read_days(pa.chunked_array([day_texts]), order, year, name, logged)
    seconds, offsets = _read_clocks(pa.chunked_array([split.field("clock")]))
    seconds[pc.equal(split.field("clock"), "").to_numpy(zero_copy_only=False)] = np.timedelta64(0, "s")
    return Stamps((days + seconds)[rows], None if offsets is None else offsets[rows], order, utc and offsets is None)


def _all_whole(cells: pa.ChunkedArray) -> bool:
    return pa.types.is_floating(cells.type) and bool(pc.all(pc.equal(cells, pc.floor(cells))).as_py())


def _read_counts(texts: pa.Array) -> Stamps | None:
    """A spreadsheet's serial days, or seconds or milliseconds since 1970, if that is what most cells are."""
    counts = (
        (r"^[1-7]\d{4}([.,]\d+)?$", DAY, np.datetime64("1899-12-30", "s")),
        (r"^(\d|1[0-8])\d{8}$", 1, np.datetime64(0, "s")),
        (r"^([3-9]|1\d)\d{11}$", 0.001, np.datetime64(0, "s")),
    )
    for pattern, seconds, start in counts:
        fits = pc.match_substring_regex(texts, pattern)
        if 2 * fits.true_count > pc.match_substring_regex(texts, r"\d").true_count:
            numbers = pc.replace_substring(pc.if_else(fits, texts, "nan"), ",", ".").cast(pa.float64()).to_numpy()
            return Stamps(start + (numbers * seconds).round().astype("timedelta64[s]"), utc=seconds != DAY)
    return None


def _read_days(
    cells: pa.ChunkedArray, order: DateOrder | None, year: int, name: str, logged: bool
) -> tuple[Times, DateOrder | None]:
    """`logged` says that the rows come at many times of day, and so on one day after another."""
    texts, rows = distinct(cells)
    if len(texts) > _MAX_SPELLINGS:
        raise DataRefusedError(f"The date column of {name} doesn't hold dates. It begins {quoted(texts[0].as_py())}.")
    spellings = texts.to_pylist()
    fields = [_fields(text[:80]) for text in spellings]
    unsure = [(text, each) for text, each in zip(spellings, fields, strict=True) if each and len(each[0]) <= 2]
    order = _settle_order(unsure, order, year, name, logged) if unsure else None
    days = [_date(each, order if order and len(each[0]) <= 2 else "ymd", year) if each else None for each in fields]
    return np.array(days, "datetime64[D]")[rows], order


def _fields(text: str) -> list[str] | None:
    """Three numbers. A first one of four digits makes them year, month and day; otherwise the order is open."""
    numbers = re.findall("[0-9]+", text)
    words = [squash(word) for word in re.findall(r"[^\W\d_]+", unicodedata.normalize("NFC", text))]
    months = [number for word in words for number, month in enumerate(_MONTHS, 1) if month.match(word)]
    if len(months) + sum(bool(_FILLER.fullmatch(word)) for word in words) < len(words):
        return None
    if len(numbers) == 2 and months:
        (first, last), month = numbers, str(months[-1])
        if len(first) == 4:
            return [first, month, last]
        if len(last) == 4 or re.search(r"\d\W+\d+\W*$", text):  # the month's name comes before both numbers
            return [last.rjust(4, _PAD), month, first]
        return [first, _PAD + month, last]
    if len(numbers) == 1 and len(digits := numbers[0]) == 8:
        year_last = digits[4:6] in ("19", "20")
        return [digits[:2], digits[2:4], digits[4:]] if year_last else [digits[:4], digits[4:6], digits[6:]]
    if len(numbers) == 1 and len(digits) == 7:
        day = str(np.datetime64(digits[:4], "D") + int(digits[4:]) - 1)
        return day.split("-") if day.startswith(digits[:4]) else None
    return numbers if len(numbers) == 3 else None


def _date(fields: list[str], order: DateOrder, this_year: int) -> datetime.date | None:
    year, month, day = (fields[order.index(part)] for part in "ymd")
    year, month = year.lstrip(_PAD), month.lstrip(_PAD)
    if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2 or _PAD in day:
        return None
    # A year of two digits is the latest such year, next year included for the sake of forecasts.
    full_year = int(year) if len(year) == 4 else this_year + 1 - (this_year + 1 - int(year)) % 100
    try:
        return datetime.date(full_year, int(month), int(day))
    except ValueError:
        return None


def _settle_order(
    unsure: list[tuple[str, list[str]]], stated: DateOrder | None, year: int, name: str, logged: bool
) -> DateOrder:
    readings = {order: [_date(fields, order, year) for _, fields in unsure] for order in get_args(DateOrder)}
    readable = {order: {place for place, day in enumerate(days) if day} for order, days in readings.items()}
    most = max(map(len, readable.values()))
    if stated and len(readable[stated]) == most:
        return stated
    spans = {order: np.ptp([day.toordinal() for day in days if day] or [0]) for order, days in readings.items()}
    orders: list[DateOrder] = [order for order in readings if 2 * len(readable[order]) > most] or ["dmy"]
    unbroken = [order for order in orders if len(readable[order]) == most and spans[order] < 2 * most]
    if logged and len(unbroken) == 1:
        return unbroken[0]
    # With the year at the wrong end of 24/01/31, a month's days are strewn over decades.
    year_last = min((spans[order] for order in orders if order != "ymd"), default=np.inf)
    if "ymd" in orders and 10 * spans["ymd"] < year_last:
        orders = ["ymd"]
    elif "ymd" not in orders or spans["ymd"] > 10 * year_last:
        orders = ["dmy", "mdy"]
    best, *others = sorted(orders, key=lambda order: -len(readable[order]))
    for other in others:
        for_best, for_other = readable[best] - readable[other], readable[other] - readable[best]
        if for_other and 20 * len(for_other) >= len(for_best):  # more than a slip of the finger
            raise DataRefusedError(
                f"{name} mixes day-first and month-first dates: {quoted(unsure[min(for_best)][0])} and "
                f"{quoted(unsure[min(for_other)][0])}. Save it with dates like 2024-01-31."
            )
        differ = [place for place in sorted(readable[best]) if readings[best][place] != readings[other][place]]
        if differ and not for_best:
            raise DateOrderError(
                f"No row of {name} tells the day from the month: {quoted(unsure[differ[0]][0])} may be "
                f"{readings[best][differ[0]]} or {readings[other][differ[0]]}. "
                f'Set date_order = "{best}" or date_order = "{other}" in raincheck.toml.'
            )
    return best


def _read_clocks(cells: pa.ChunkedArray) -> tuple[NDArray[np.timedelta64], NDArray[np.int16] | None]:
    """Seconds since midnight, and minutes ahead of UTC."""
    distinct_texts, rows = distinct(cells)
    texts = [unicodedata.normalize("NFKC", text[:60]).lower() for text in distinct_texts.to_pylist()]
    texts = [re.sub(r"(?<=\d) ?(utc|gmt|z|hrs?)$", "", text) for text in texts]
    in_digits = {text for text in texts if re.fullmatch(r"\d{1,4}", text)}
    if 2 * len(in_digits) > len(set(texts) - {""}) and any(len(text) > 2 for text in in_digits):
        texts = [f"{text[:-2] or 0}:{text[-2:]:0>2}" if text in in_digits else text for text in texts]  # 930 is 9:30
    clocks = np.array([_clock(text) for text in texts], float).reshape(-1, 2)
    offsets = clocks[:, 1].astype(np.int16)
    return clocks[:, 0].astype("timedelta64[s]")[rows], offsets[rows] if offsets.any() else None


def _clock(text: str) -> tuple[float, int]:
    if re.fullmatch(r"0[.,]\d{3,}|0[.,][1-9]\d?", text):  # a spreadsheet's fraction of a day
        return round(float(text.replace(",", ".")) * DAY), 0
    if not (found := _CLOCK_FIELDS.fullmatch(re.sub(r"^\d{4}-\d\d-\d\d[t ]|\.0$", "", text))):
        return np.nan, 0
    hour, minute, second, offset_hours, offset_minutes = (int(found[group] or 0) for group in (1, 2, 3, 5, 6))
    if found[4]:
        hour = hour % 12 + 12 * (found[4] == "p")
    seconds = 3600 * hour + 60 * minute + second
    if seconds > DAY or minute > 59:
        return np.nan, 0
    # 24:00 ends its day and doesn't begin the next.
    return min(seconds, DAY - 1), 60 * offset_hours + (-offset_minutes if offset_hours < 0 else offset_minutes)
