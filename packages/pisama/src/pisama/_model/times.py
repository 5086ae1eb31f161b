"""Times as logs spell them."""

import re
from datetime import datetime, timezone

UNTIMED = datetime.fromtimestamp(0, timezone.utc)
"""The start time of a span whose format records none."""

_DATE = re.compile(
    r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[T ]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?)?"
    r" ?(?:Z|UTC|GMT|([+-]\d\d):?(\d\d)?)?",
    re.IGNORECASE,
)


def now() -> datetime:
    return datetime.now(timezone.utc)


def parse_time(value: object) -> datetime | None:
    """Read a year-first date, or seconds to nanoseconds since 1970. No zone means UTC."""
    try:
        if isinstance(value, str):
            value = _from_text(value.strip())
        if isinstance(value, datetime):
            return value if value.tzinfo else value.replace(tzinfo=timezone.utc)
        if isinstance(value, int | float) and not isinstance(value, bool):
            unit = next(unit for unit in (1, 1e3, 1e6, 1e9) if value / unit < 1e11)
            return datetime.fromtimestamp(value / unit, timezone.utc)
    except (ValueError, OverflowError, OSError, StopIteration):
        pass
    return None


def _from_text(text: str) -> datetime | float:
    # Before Python 3.11, `fromisoformat` takes only its own spelling.
    if not (match := _DATE.fullmatch(text)):
        return float(text)
    year, month, day, hour, minute, second, fraction, zone, zone_minutes = match.groups("0")
    offset = "+00" if zone == "0" else zone
    return datetime.fromisoformat(
        f"{year}-{month:0>2}-{day:0>2}T{hour:0>2}:{minute:0>2}:{second:0>2}.{fraction:0<6.6}"
        f"{offset}:{zone_minutes:0>2}"
    )
