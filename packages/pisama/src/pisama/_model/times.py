"""Times as logs spell them."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date, datetime, timezone
from functools import cached_property

from pisama._model.patterns import LazyPattern

UNTIMED = datetime.fromtimestamp(0, timezone.utc)
"""The start time of a span whose format records none."""

_YEAR_FIRST = LazyPattern(
    r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[T ]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?)?"
    r" ?(?:Z|UTC|GMT|([+-]\d\d):?(\d\d)?)?",
    re.IGNORECASE,
)
_YEAR_LAST = LazyPattern(r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)(?![\d/])")
_QUOTED_YEAR_LAST = LazyPattern(r'"(\d\d?)[/-](\d\d?)[/-](\d{4}|\d\d)(?=["T ,])')
# The parser would fill in from today whatever a text lacks, so it must state a whole date.
_WHOLE_DATE = LazyPattern(
    r"\d{4}[-/.]\d\d?[-/.]\d|\d{8}T\d"
    r"|\b\d\d?\.?[ -][A-Za-z]{3,9}\.?,?[ -]\d\d|\b[A-Za-z]{3,9}\.? +\d\d?(?:\w\w)?\b.* \d{4}"
)
_ZONE_NOISE = LazyPattern(r"(?:GMT|UTC)(?=[+-])| ?\([^()]*\)$| ?\[[^\[\]]*\]$")
_LONGEST_TIME = 80
_MONTHS = 12
_HOUR = 3600
_RFC_2822_ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6}
_RFC_2822_ZONES |= {"PST": -8, "PDT": -7}
_FIX = "write times as 2026-02-03T09:14:00Z"


class LogTimes:
    """What the times of one log have in common, and what was doubtful about them."""

    def __init__(self, texts: Callable[[], Iterable[str]]) -> None:
        """`texts` gives the log's JSON. It is read only if a date could be meant in two ways."""
        self._texts = texts
        self.problems: dict[str, str] = {}
        """The first problem of each kind."""

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = _LOG.set(self)
        try:
            yield
        finally:
            _LOG.reset(token)

    def is_day_first(self, example: str) -> bool:
        day_first, is_certain = self._order
        if not is_certain:
            chosen = "day" if day_first else "month"
            said = f"`{example}` may have the day or the month first, and is read {chosen} first"
            self.problems.setdefault("order", f"{said}; {_FIX}")
        return day_first

    def note_unread(self, text: str) -> None:
        said = f"`{text[:_LONGEST_TIME]}` is not read as a time, and some rules need times"
        self.problems.setdefault("unread", f"{said}; {_FIX}")

    @cached_property
    def _order(self) -> tuple[bool, bool]:
        """Whether days come first, and whether the log proves it. Else the shorter run wins."""
        dates = {found for text in self._texts() for found in _QUOTED_YEAR_LAST.findall(text)}
        day_first = _days_covered((year, month, day) for day, month, year in dates)
        month_first = _days_covered((year, month, day) for month, day, year in dates)
        if day_first is None or month_first is None:
            return month_first is None, day_first != month_first
        return day_first < month_first, False


_LOG: ContextVar[LogTimes | None] = ContextVar("log_times", default=None)


def now() -> datetime:
    """The present time, in UTC."""
    return datetime.now(timezone.utc)


def parse_time(value: object) -> datetime | None:
    """Read a date, or seconds to nanoseconds since 1970. No zone means UTC.

    A date such as 03/02/2026 is read only as part of a log, whose other dates show the order.
    """
    try:
        if isinstance(value, str):
            value = _from_text(value.strip())
        if isinstance(value, datetime):
            return value if value.tzinfo else value.replace(tzinfo=timezone.utc)
        if isinstance(value, int | float) and not isinstance(value, bool):
            unit = next(unit for unit in (1, 1e3, 1e6, 1e9) if value / unit < 1e11)
            return datetime.fromtimestamp(value / unit, timezone.utc)
    except (ValueError, OverflowError, OSError, StopIteration):
        if isinstance(value, str) and value.strip() and (log := _LOG.get()):
            log.note_unread(value)
    return None


def _from_text(text: str) -> datetime | float:
    # Before Python 3.11, `fromisoformat` takes only its own spelling.
    if not (match := _YEAR_FIRST.fullmatch(text)):
        return _from_any_spelling(text)
    year, month, day, hour, minute, second, fraction, zone, zone_minutes = match.groups("0")
    offset = "+00" if zone == "0" else zone
    return datetime.fromisoformat(
        f"{year}-{month:0>2}-{day:0>2}T{hour:0>2}:{minute:0>2}:{second:0>2}.{fraction:0<6.6}"
        f"{offset}:{zone_minutes:0>2}"
    )


def _from_any_spelling(text: str) -> datetime | float:
    numeric = _YEAR_LAST.match(text)
    if len(text) > _LONGEST_TIME or not (numeric or _WHOLE_DATE.search(text)):
        return float(text)
    from dateutil import parser

    day_first = bool(numeric and _is_day_first(numeric))
    # It would read `GMT+1` as POSIX does, an hour behind, and zone names as this machine's.
    moment = parser.parse(_ZONE_NOISE.sub("", text), dayfirst=day_first, tzinfos=_zone)
    moment.utcoffset()  # Raises for an offset of more than a day.
    return moment


def _is_day_first(numeric: re.Match[str]) -> bool:
    first, separator, second = int(numeric[1]), numeric[2], int(numeric[3])
    if separator == "." or max(first, second) > _MONTHS or first == second:
        return second <= _MONTHS
    if log := _LOG.get():
        return log.is_day_first(numeric.string)
    raise ValueError("the day or the month may be first")


def _zone(name: str | None, offset: int | None) -> int:
    return _RFC_2822_ZONES.get(name or "", 0) * _HOUR if offset is None else offset


def _days_covered(dates: Iterable[tuple[str, str, str]]) -> int | None:
    """None if one of the dates does not exist."""
    try:
        days = [date(int(f"20{year}"[-4:]), int(month), int(day)) for year, month, day in dates]
    except ValueError:
        return None
    return (max(days) - min(days)).days if days else 0
