"""Numbers, quantities, dates, times and identifiers, in one form however they are spelt."""

import re
from typing import NamedTuple


class Value(NamedTuple):
    """A value in a text. Two spellings of one value have the same `key`."""

    kind: str
    """`number`, `date`, `time`, `code`, or what is measured: `seconds`, `bytes`, `usd`, ..."""
    canonical: float | str
    """A quantity in its kind's base unit; a date as `2024-03-05`, `?` for a part left out."""
    start: int
    end: int
    figure: float | None = None
    """A quantity without its unit: 5 for `5 km`."""
    step: float = 0.0
    """What the last digit written is worth, in the base unit."""

    @property
    def key(self) -> tuple[str, float | str]:
        return self.kind, self.canonical


# Each kind's units, with their size in its base unit.
_UNIT_SIZES: dict[str, dict[str, float]] = {
    "percent": {"% percent pct": 1},
    "usd": {"$ usd dollar": 1, "cent": 0.01},
    "eur": {"€ eur euro": 1},
    "gbp": {"£ gbp": 1},
    "jpy": {"¥ jpy yen": 1},
    "seconds": {
        "ms msec millisecond": 0.001,
        "s sec second": 1,
        "min minute": 60,
        "h hr hour": 3600,
        "day": 86_400,
        "week": 604_800,
    },
    "months": {"month": 1, "yr year": 12, "decade": 120},
    "bytes": {
        "byte": 1,
        "kb kib kilobyte": 1e3,
        "mb mib mi megabyte": 1e6,
        "gb gib gi gigabyte": 1e9,
        "tb tib terabyte": 1e12,
    },
    "metres": {
        "mm millimeter millimetre": 0.001,
        "cm centimeter centimetre": 0.01,
        "meter metre": 1,
        "km kilometer kilometre": 1000,
        "inch inche": 0.0254,
        "ft foot feet": 0.3048,
        "mile": 1609.344,
    },
    "grams": {"mg milligram": 0.001, "g gram": 1, "kg kilogram": 1000, "lb": 453.592},
    "litres": {"ml milliliter millilitre": 0.001, "liter litre": 1},
    "celsius": {"°c celsius": 1},
    "fahrenheit": {"°f fahrenheit": 1},
}
UNITS = {
    name: (kind, size)
    for kind, sizes in _UNIT_SIZES.items()
    for names, size in sizes.items()
    for name in names.split()
}
_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = {word: number for number, word in enumerate(_SMALL.split())} | {
    word: 10 * number for number, word in enumerate(_TENS.split(), 2)
}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9}
_SCALES |= {"trillion": 1e12, "k": 1e3, "m": 1e6, "bn": 1e9, "b": 1e9}
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_SPELT = "|".join(_NUMBER_WORDS)
_UNIT = "|".join(sorted(map(re.escape, UNITS), key=len, reverse=True))
_VALUE = re.compile(
    rf"""(?:(?<![^\W_])|(?<=\dT))(?:
      (?P<iso>\d{{4}}[-/]\d\d?[-/]\d\d?)(?!\d)
    | (?P<slashed>\d\d?/\d\d?/\d{{4}})\b
    | (?:(?P<day_first>{_DAY})(?:st|nd|rd|th)?[ ](?:of[ ])?|
        (?={_MONTH}\.?,?[ ](?:{_DAY}(?!\d|,\d{{3}}\b)|[12]\d{{3}}\b)))
      (?P<month>{_MONTH})(?:\.?[ ](?P<day>{_DAY})(?:st|nd|rd|th)?\b(?!:|,\d{{3}}\b))?
      (?:,?[ ](?P<year>\d{{4}})\b)?
    | (?P<hour>2[0-4]|[01]?\d)(?=:\d|[ ]?[ap]\.?m\b)(?::(?P<minute>[0-5]?\d)(?::\d\d(?:\.\d+)?)?)?
      (?:[ ]?(?P<half>[ap])\.?m\b)?(?!\d)
    | (?P<span>(?-i:\d{{1,4}}[dhm](?:[ ]?\d\d?(?:\.\d{{1,9}})?[hms]){{1,3}}))(?![^\W_])
    | v?(?P<dotted>\d{{1,9}}(?:\.\d{{1,9}}){{2,5}})
    | (?:(?<![^\s(:=])(?P<minus>-))?(?:(?P<currency>[$€£¥]|usd|eur|gbp)[ ]?|v)?
      (?:(?P<digits>(?:\d{{1,3}}(?:,\d{{3}}){{1,6}}|\d{{1,18}})(?:\.\d{{1,18}})?)(?:st|nd|rd|th|x)?
        |(?P<spelt>(?:{_SPELT})(?:[- ](?:{_SPELT}))?|a(?=[ ](?:dozen|hundred|thousand|million)))\b)
      (?P<scale>[ ](?:dozen|hundred|thousand|[mb]illion|trillion)|k|bn|(?-i:M|B)
        |(?(currency)m|(?!)))?
      (?:[- ]?(?:degrees[ ])?(?P<unit>{_UNIT}|per[ ]cent|(?<=\d)(?-i:T))s?)?(?![^\W_]|\.\d)
    )|(?<![^\W_])(?P<code>(?=[a-z]{{0,40}}\d)[^\W_]+)""",
    re.IGNORECASE | re.VERBOSE,
)
# Where a value can start: far cheaper to search for than the value itself.
_HINT = re.compile(
    rf"[$€£¥]|-(?=[$€£¥\d])|(?<!\d)\d|\b(?=[a-z])(?:[a-z]{{1,40}}(?=\d)|usd|eur|gbp|a(?= [dhtm])"
    rf"|{'|'.join(sorted({word[:3] for word in _NUMBER_WORDS}))}|{_MONTHS.replace(' ', '|')})",
    re.IGNORECASE,
)
_UNIT_IN_KEY = re.compile(rf"(?<!per)[_( ]({_UNIT})s?[\"')]{{0,2}} ?[:=] ?[\"']?$", re.IGNORECASE)


def values(text: str) -> list[Value]:
    """Every value of a text, in order."""
    found, end = [], 0
    for hint in _HINT.finditer(text):
        if hint.start() >= end and (match := _VALUE.match(text, hint.start())):
            found.append(Value(*_read(match)))
            end = match.end()
    return found


def _read(match: re.Match[str]) -> tuple[str, float | str, int, int, float | None, float]:
    if match["digits"] or match["spelt"]:
        return _quantity(match)
    if match["span"]:
        parts = [(float(n), _SECONDS[unit]) for n, unit in re.findall(r"([\d.]+)(\w)", match[0])]
        return "seconds", sum(n * size for n, size in parts), *match.span(), None, parts[-1][1]
    if match["hour"]:
        hour = int(match["hour"])
        if match["half"]:
            hour = hour % 12 + (12 if match["half"] in "pP" else 0)
        kind, canonical = "time", f"{hour % 24:02}:{int(match['minute'] or 0):02}"
    elif code := match["code"] or match["dotted"]:
        kind, canonical = "code", code.lower()
    else:
        kind, canonical = "date", "-".join(f"{int(n):02}" if n else "?" for n in _date(match))
    return kind, canonical, *match.span(), None, 0.0


def _date(match: re.Match[str]) -> list[str]:
    if match["iso"]:
        return re.split("[-/]", match["iso"])
    if match["slashed"]:
        month, day, year = match["slashed"].split("/")
        return [year, month, day] if int(month) <= 12 else [year, day, month]
    month = str(_MONTHS.find(match["month"][:3].casefold()) // 4 + 1)
    return [match["year"], month, match["day_first"] or match["day"]]


def _quantity(match: re.Match[str]) -> tuple[str, float, int, int, float, float]:
    digits = (match["digits"] or "").replace(",", "")
    spelt = (match["spelt"] or "").lower().replace("-", " ").split()
    figure = float(digits or sum(_NUMBER_WORDS.get(word, 1) for word in spelt))
    scale = _SCALES.get((match["scale"] or "").strip().lower(), 1)
    figure *= -scale if match["minus"] else scale
    unit = match["currency"] or match["unit"] or ""
    start, end = match.span()
    before = match.string[max(0, start - 20) : start]
    if not unit and (":" in before or "=" in before) and (key := _UNIT_IN_KEY.search(before)):
        unit = key[1]  # As in `latency_ms: 120`.
    if unit in ("G", "T"):  # As `df -h` writes them.
        unit += "B"
    kind, size = UNITS.get(unit.lower().replace(" ", ""), ("number", 1))
    step = 10.0 ** -len(digits.partition(".")[2]) * scale * size
    return kind, round(figure * size, 9), start, end, round(figure, 9), step
