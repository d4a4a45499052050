"""Tell from a table's headers which column is which."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from raincheck.models.targets import STANDARD_TARGETS
from raincheck.pipelines.reading.providers import (
    KEYS,
    LONG_KEYS,
    QUANTITIES,
    ColumnSpec,
    Flag,
    Provider,
    general,
    provider_of,
)
from raincheck.pipelines.reading.units import RATES, UNITS, squash, unit_named
from raincheck.pipelines.settings.reading import Column

_BRACKETS = re.compile(r"[(\[{]([^()\[\]{}]*)[)\]}]")
_CLUTTER = re.compile(r"<br>|\((?:LGR|SEN) S/N:[^)]*\)?")  # Weather Underground's line ends, HOBOware's serial numbers
_RESERVED = set(KEYS) - set(LONG_KEYS)
_BY_NUMBER = re.compile(r"column ([1-9]\d{0,3})")
_NOT_A_MEASUREMENT = re.compile(
    r"""(.*_)?(id|ids|no|nr|number|code|index|idx|row|flag|flags|qflag|qc|quality|attributes|source|version|count
    |lat|lon|lng|long|latitude|longitude|elev|elevation|alt|altitude|easting|northing|zip|zipcode|postcode|wmo|wban
    |date|time|timestamp|epoch|year|quarter|season|month|week|weekday|dayofweek|doy|day|hour|minute|second|lead)(_\d+)?
    |(unnamed|station|site|flag|qc|quality|level|day_of|week_of|is)(_.*)?|x|y|z|n|height|record|""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Header:
    text: str
    name: str  # in snake case, without brackets
    key: str  # squashed, without brackets
    long_key: str  # squashed, with the brackets that hold no unit, as in "Temperature (max)"
    unit: str | None
    remark: str  # what is in those other brackets


@dataclass(frozen=True)
class MappedColumn:
    """A column of the table, and what is known of it."""

    position: int
    header: Header
    meaning: ColumnSpec
    unit: str | None = None  # as the header states it; it may be one that we don't know
    setting: Column | None = None
    rival: int | None = None  # the position of another column that fits just as well


@dataclass(frozen=True)
class TableLayout:
    headers: tuple[Header, ...]
    provider: Provider
    keys: dict[str, MappedColumn]
    measurements: dict[str, MappedColumn]
    own: bool  # raincheck's own names, which stand for its own units

    @property
    def dated(self) -> bool:
        return "date" in self.keys or "year" in self.keys

    @property
    def date_setting(self) -> Column:
        """What `[columns]` says of the date, if anything."""
        return (self.keys.get("date") or self.keys["year"]).setting or Column(header="")

    @property
    def has_own_days(self) -> bool:
        """Its rows cover parts of a day, which are put together at hours of the provider's choosing."""
        return any(match.meaning.day_ends != 24 for match in self.measurements.values())

    @property
    def understood(self) -> int:
        """How many headers are understood: 0 without something to read."""
        found = [
            name
            for name, match in (self.keys | self.measurements).items()
            if match.rival is None and not (match.setting and _BY_NUMBER.fullmatch(match.setting.header))
        ]
        return sum(name in (*KEYS, *QUANTITIES) for name in found) if self.measurements or "value" in self.keys else 0

    @property
    def score(self) -> int:
        """How well the header reads: 0 without a date and something to read."""
        return 1 + self.understood if self.dated and (self.measurements or "value" in self.keys) else 0

    def without(self, names: Collection[str]) -> "TableLayout":
        kept = {name: match for name, match in self.measurements.items() if name not in names}
        return replace(self, measurements=kept)

    def unread(self) -> list[int]:
        """The positions of the columns that were not recognised. Our own layout keeps them as further measurements."""
        matches = (self.keys | self.measurements).values()
        used = {match.position for match in matches if match.meaning.header or match.setting}
        return [position for position in range(len(self.headers)) if position not in used]

    def label(self, position: int) -> str:
        """What `[columns]` calls a column, in quotes: its header, or its number if that doesn't single it out."""
        text = self.headers[position].text
        alone = text and len(text) <= 120 and sum(header.text == text for header in self.headers) == 1
        return quoted(text if alone else f"column {position + 1}")

    def position_of(self, pattern: str) -> int | None:
        return next((at for at, header in enumerate(self.headers) if re.fullmatch(pattern, header.key)), None)

    def flag_columns(self, name: str) -> Iterator[tuple[int, Flag]]:
        """Where several columns of codes have the same header, each judges the measurement before it."""
        match = self.measurements[name]
        positions = [*range(match.position + 1, len(self.headers)), *range(match.position)]
        for flag in dict.fromkeys([*self.provider.flags, *general().flags]):
            pattern = flag.header.replace("{}", re.escape(match.header.key))
            found = next((each for each in positions if re.fullmatch(pattern, self.headers[each].key)), None)
            if found is not None and flag.only in (None, name):
                yield found, flag


@lru_cache(maxsize=8192)
def parse_header(text: str) -> Header:
    plain = unicodedata.normalize("NFKC", _CLUTTER.sub("", text[:200])).strip()
    first, _, rest = plain.partition(" ")
    # As in METER's "°C Air Temperature". A bare "In" or "T" opens a name.
    if rest and re.search("[°/]|^mm$", first) and unit_named(first):
        plain = f"{rest} ({first})"
    inside = _BRACKETS.findall(plain)
    bare = _BRACKETS.sub(" ", plain)
    long = _BRACKETS.sub(lambda found: "" if unit_named(found[1]) else found[1], plain)
    words = re.split(r"[\W_]+|(?<=[a-z]{2})(?=[A-Z][a-z])", bare)
    return Header(
        text=text.strip(),
        name="_".join(filter(None, map(squash, words))),
        key=squash(bare),
        long_key=squash(long),
        unit=next(filter(None, map(unit_named, inside)), None),
        remark=next((each for each in inside if squash(each) and not unit_named(each)), ""),
    )


def find_layout(texts: Sequence[str], named: Mapping[str, Column], provider: Provider | None = None) -> TableLayout:
    """The user's [columns] come first, then the provider's names, then the general ones."""
    return _find_layout(tuple(texts), tuple(named.items()), provider)


@lru_cache(maxsize=256)
def _find_layout(
    texts: tuple[str, ...], named: tuple[tuple[str, Column], ...], provider: Provider | None
) -> TableLayout:
    headers = tuple(map(parse_header, texts))
    # No provider writes our names, whatever stands beside them.
    if any(header.text in ("temp_max", "temp_min") for header in headers):
        provider = general()
    provider = provider or provider_of([header.key for header in headers], [header.long_key for header in headers])
    found: dict[str, MappedColumn] = {}
    for name, setting in named:
        if match := _named_match(name, setting, headers, provider):
            found[name] = match
    ignored = {name for name, setting in named if not setting.header}
    specs = provider.columns | general().columns | provider.columns
    for name in specs:
        taken = {match.position for match in found.values()}
        if name not in (*found, *ignored, *LONG_KEYS) and (match := _best_match(name, specs[name], headers, taken)):
            found[name] = match
    keys = _date_keys({name: match for name, match in found.items() if name in KEYS and name not in LONG_KEYS})
    measurements = {name: found[name] for name in (*QUANTITIES, *found) if name in found and name not in KEYS}
    long = {name: found.get(name) or _best_match(name, specs[name], headers, set()) for name in LONG_KEYS}
    if not measurements and ignored.isdisjoint(LONG_KEYS) and long["variable"] and long["value"]:
        keys = {name: match for name, match in keys.items() if match.position != long["variable"].position}
        return TableLayout(headers, provider, keys | {"variable": long["variable"], "value": long["value"]}, {}, False)
    own = provider is general() and _has_own_names(keys, measurements)
    if own:
        kept = {name: match for name, match in measurements.items() if name in STANDARD_TARGETS or match.setting}
        used = [*kept.values(), *(match for name, match in found.items() if name in KEYS)]
        others = other_columns(headers, used)
        measurements = kept | {name: match for name, match in others.items() if name not in (*kept, *ignored)}
    return TableLayout(headers, provider, keys, measurements, own)


def guidance_layout(texts: Sequence[str]) -> TableLayout:
    """In a guidance table every column keeps its own name, so only our names for the targets are looked for."""
    headers = tuple(map(parse_header, texts))
    keys = find_layout(texts, {}).keys
    targets: dict[str, MappedColumn] = {}
    for name in STANDARD_TARGETS:
        if match := _best_match(name, [ColumnSpec(header=squash(name))], headers, set()):
            targets[name] = match
    others = other_columns(headers, [*keys.values(), *targets.values()])
    return TableLayout(headers, general(), keys, targets | others | targets, own=True)


def other_columns(headers: Sequence[Header], used: Sequence[MappedColumn]) -> dict[str, MappedColumn]:
    """The columns that may hold further measurements, under their own names."""
    taken = {match.position for match in used}
    return {
        header.name: MappedColumn(position, header, ColumnSpec(header=""), header.unit or header.remark or None)
        for position, header in enumerate(headers)
        if position not in taken and header.name not in _RESERVED and not _NOT_A_MEASUREMENT.fullmatch(header.name)
    }


def quoted(text: str) -> str:
    """A file's text for a message: short, on one line, with control characters escaped as TOML reads them."""
    printable = "".join(each if each.isprintable() or each.isspace() else "?" for each in text[:120])
    return json.dumps(printable, ensure_ascii=False)


def _named_match(name: str, setting: Column, headers: Sequence[Header], provider: Provider) -> MappedColumn | None:
    wanted = parse_header(setting.header)
    exact = [position for position, header in enumerate(headers) if header.text == wanted.text]
    loose = [
        position
        for position, header in enumerate(headers)
        if wanted.long_key in (header.key, header.long_key) and wanted.unit in (None, header.unit) and wanted.key
    ]
    number = _BY_NUMBER.fullmatch(setting.header)
    numbered = [int(number[1]) - 1] if number and int(number[1]) <= len(headers) else []
    if not setting.header or not (positions := exact or loose or numbered):
        return None
    header = headers[positions[0]]
    # Naming a column doesn't discard what is known about it, such as the provider's missing codes.
    known = _best_match(name, provider.columns.get(name, general().columns.get(name, ())), [header], set())
    meaning = known.meaning.model_copy(update={"repeats": False}) if known else ColumnSpec(header="")
    rival = positions[1] if positions[1:] else None
    return MappedColumn(positions[0], header, meaning, known.unit if known else header.unit, setting, rival)


def _best_match(
    name: str, meanings: Sequence[ColumnSpec], headers: Sequence[Header], taken: set[int]
) -> MappedColumn | None:
    base = QUANTITIES[name].unit if name in QUANTITIES else ""
    for meaning in meanings:
        fits = [
            MappedColumn(position, header, meaning, unit or None)
            for position, header in enumerate(headers)
            if position not in taken and (unit := _fit(header, meaning.header, base)) is not None
        ]
        # A remark that we don't understand, as in "Temp (inside)", loses to a header without one.
        fits = [match for match in fits if match.unit is None or match.unit in UNITS] or fits
        fits = [match for match in fits if match.unit not in RATES] or fits
        if fits:
            first, *others = fits
            # The same measurement in two stated units is no rivalry.
            rivals = [other for other in others if other.unit == first.unit or not (other.unit and first.unit)]
            return replace(first, rival=rivals[0].position) if rivals else first
    return None


@lru_cache(maxsize=65536)
def _fit(header: Header, pattern: str, base: str) -> str | None:
    """None if the header doesn't fit, and otherwise the unit that it states, or "" for none."""
    if base and header.unit and UNITS[header.unit].base != base:
        return None
    for key, remark in ((header.long_key, ""), (header.key, header.remark)):
        for stem, suffix in _stems(key, base):
            if re.fullmatch(pattern, stem):
                return header.unit or suffix or (remark if base else "")
    return None


@lru_cache(maxsize=8192)
def _stems(key: str, base: str) -> list[tuple[str, str]]:
    """The key whole, and without a unit at its end or before a statistic, as in "rain_mm" or "AirTF_Max"."""
    stems = [(key, "")]
    statistic = re.search("(?:tot|sum|avg|mean|max|min|swvt)$", key)
    for bare, tail in [(key, ""), *([(key[: statistic.start()], statistic[0])] if statistic else [])] if base else ():
        endings = ((bare[:cut], unit_named(bare[cut:])) for cut in range(max(1, len(bare) - 24), len(bare)))
        # A last K is not kelvin: TXK is a name of its own.
        stems += [(stem + tail, unit) for stem, unit in endings if unit and unit != "K" and UNITS[unit].base == base]
    return stems


def _date_keys(keys: dict[str, MappedColumn]) -> dict[str, MappedColumn]:
    """Keep one way to the date: a column, year with month and day, or year with day of year."""
    calendar = ("year", "month", "day", "day_of_year")
    by_parts = next((parts for parts in (calendar[:3], calendar[::3]) if set(parts) <= set(keys)), ())
    if "date" in keys and not (by_parts and keys[by_parts[0]].setting):
        wanted: tuple[str, ...] = ("date",)
    elif by_parts:
        wanted = by_parts
    else:
        wanted = ("date",)
        if whole := next((name for name in ("day", "time") if name in keys), None):
            keys["date"] = keys.pop(whole)
    return {name: match for name, match in keys.items() if name in wanted or name not in ("date", *calendar)}


def _has_own_names(keys: dict[str, MappedColumn], measurements: dict[str, MappedColumn]) -> bool:
    found = {name: match for name, match in measurements.items() if not match.setting}
    if "temp_mean" in found and not {"temp_max", "temp_min"} & set(found):
        return False  # a logger's file, whose "precipitation" and "wind" are in units of its own
    targets = [name for name in found if name in STANDARD_TARGETS]
    if not targets:  # a file of other measurements, to be joined with the targets' files
        return not measurements and "date" in keys and keys["date"].header.name == "date"
    ours = {name for name in targets if re.fullmatch(name + "(_.*)?" * bool(found[name].unit), found[name].header.name)}
    # Anybody may write "wind", but "temp_max" is ours even beside a "Rain (mm)".
    return all(name in ours or (found[name].unit and ours & {"temp_max", "temp_min"}) for name in targets)
