"""Words that rank or compare, and the column of a table that each one speaks of."""

from typing import NamedTuple

from pisama._text.grounding.reading import Clause
from pisama._text.grounding.tables import Column, Table, keys_of
from pisama._text.words import vocabulary, words


class Degree(NamedTuple):
    word: str
    direction: int
    """1 for the upper end of the scale, and -1 for the lower."""
    scale: str

    @property
    def is_general(self) -> bool:
        return self.scale in ("amount", "size")


class _Scale(NamedTuple):
    upper: str
    lower: str
    kinds: str = ""
    """The kinds of value that are on it."""
    names: str = ""
    """Words in the names of its columns."""


_SCALES = {
    "amount": _Scale(
        "most more highest higher greatest greater maximum top busiest busier",
        "least less fewest fewer lowest lower minimum",
    ),
    "size": _Scale("largest larger biggest bigger", "smallest smaller", names="size bytes"),
    "price": _Scale(
        "expensive priciest pricier costliest costlier dearest",
        "cheapest cheaper affordable",
        kinds="usd eur gbp jpy",
        names="price cost fare fee amount total usd eur gbp",
    ),
    "duration": _Scale(
        "slowest slower longest longer",
        "fastest faster quickest quicker shortest shorter",
        kinds="seconds",
        names="duration latency elapsed ms seconds minutes hours p50 p90 p95 p99",
    ),
    "date": _Scale(
        "newest newer latest later recent recently",
        "oldest older earliest earlier soonest",
        kinds="date time",
    ),
    "age": _Scale("", "", names="age uptime"),
    "merit": _Scale("best better", "worst worse", names="rating score stars accuracy coverage"),
    "heat": _Scale(
        "warmest warmer hottest hotter",
        "coldest colder coolest cooler",
        kinds="celsius fahrenheit",
        names="temperature high",
    ),
    "weight": _Scale("heaviest heavier", "lightest lighter", kinds="grams", names="weight kg"),
    "distance": _Scale(
        "farthest farther furthest", "nearest nearer closest closer", "metres", "distance km miles"
    ),
}
_DEGREES = {
    word: Degree(word, direction, name)
    for name, scale in _SCALES.items()
    for direction, listed in ((1, scale.upper), (-1, scale.lower))
    for word in listed.split()
}
_NEED_MOST = vocabulary("expensive affordable recent recently")
WORDS = frozenset(_DEGREES) - _NEED_MOST


def degree_in(clause: Clause) -> Degree | None:
    """The clause's word of degree. "Least expensive" is one, and "at least" is none."""
    said = ["", *words(clause.text), ""]
    for before, word, after in zip(said, said[1:], said[2:], strict=False):
        if word not in WORDS or before == "at":
            continue
        degree = _DEGREES[word]
        if after in _NEED_MOST:
            adjective = _DEGREES[after]
            return Degree(
                f"{word} {after}", degree.direction * adjective.direction, adjective.scale
            )
        if word != "most" or before == "the":  # "Most tests pass" ranks nothing.
            return degree
    return None


def measured_in(degree: Degree, table: Table) -> Degree:
    """Without dates, the oldest is that of the greatest age."""
    if degree.scale != "date" or any(each.kind in ("date", "time") for each in table.columns):
        return degree
    return Degree(degree.word, -degree.direction, "age")


def column_for(degree: Degree, clause: Clause, table: Table) -> Column | None:
    """The one column that the clause can mean."""
    scale, is_date = _SCALES[degree.scale], degree.scale == "date"
    columns = [each for each in table.columns if (each.kind in ("date", "time")) == is_date]
    named = [each for each in columns if each.is_named_by(clause.keys)]
    on_scale = [
        each
        for each in columns
        if each.kind in scale.kinds.split() or each.is_named_by(keys_of(scale.names))
    ]
    days = [each for each in on_scale if each.kind == "date"]
    both = [each for each in named if each in on_scale]
    if degree.is_general:
        candidates = both or named or on_scale or columns
    else:
        candidates = both or days or on_scale
    return candidates[0] if len(candidates) == 1 else None
