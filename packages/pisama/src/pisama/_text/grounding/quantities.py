"""When a source's value bears out a claimed one."""

import math
from collections.abc import Sequence
from itertools import permutations

from pisama._text.grounding import lexicon
from pisama._text.values import Value
from pisama._text.words import stem, stems, vocabulary

_MONEY = ("usd", "eur", "gbp", "jpy")
_SUMS = vocabulary("total totals totaling totalling of all ran combined together altogether sum")
_DIFFERENCES = vocabulary("by more fewer less left remaining remain increase decrease rose fell")
_BELOW_ZERO = stems(
    """minus negative below under less fewer lower down fall drop decline decrease reduce reduction
    shrink cut dip slip slide plunge lose loss deficit debt debit owe overdrawn overdraft short
    spend pay charge withdraw withdrawal refund discount off save cost purchase"""
)
_MOST_OPERANDS = 12


def bears_out(given: Value, claimed: Value, lead: Sequence[str] = ()) -> bool:
    """Whether it is the same value, perhaps rounded, or within a bound such as `over 90%`."""
    if isinstance(given.canonical, str) or isinstance(claimed.canonical, str):
        return _same_label(given, claimed)
    if given.kind == claimed.kind:
        readings = [given.canonical]
    elif "number" in (given.kind, claimed.kind) and given.figure is not None:
        unit = claimed.canonical / claimed.figure if claimed.figure else 1
        readings = [given.figure * unit]
        if given.kind == "number" and claimed.kind in ("bytes", "seconds"):
            readings.append(given.canonical)  # Tools count in the base unit.
    else:
        return False
    if claimed.kind == "percent" and given.kind == "number" and 0 < given.canonical <= 1:
        readings.append(given.canonical * 100)
    if claimed.kind in _MONEY and claimed.step < 1 == given.step:
        readings.append(given.canonical / 100)  # Payment services count in cents.
    if claimed.kind == "bytes" and given.step != claimed.step:
        readings += [given.canonical / 1.024**power for power in (1, 2, 3)]
    return any(_close(reading, claimed, lead) for reading in readings)


def loses_sign(given: Value, claimed: Value, said: frozenset[str]) -> bool:
    """Whether a negative measure is given as positive, with no word that stands for the sign."""
    is_measure = {given.kind, claimed.kind} != {"number"}
    flipped = is_measure and (given.figure or 0) < 0 < (claimed.figure or 0)
    return flipped and _BELOW_ZERO.isdisjoint(map(stem, said))


def _close(given: float, claimed: Value, lead: Sequence[str]) -> bool:
    amount = float(claimed.canonical)
    gap = abs(given) - amount if amount > 0 else given - amount
    if bound := next((lexicon.BOUNDS[word] for word in lead if word in lexicon.BOUNDS), 0):
        return 0 <= gap * bound <= abs(amount) * (1 if claimed.kind != "number" else 0.5)
    slack = 0.1 * abs(amount) if lexicon.ROUGH.intersection(lead) else 0
    return abs(gap) <= max(slack, min(claimed.step / 2, 0.1 * abs(amount))) + 1e-9


def _same_label(given: Value, claimed: Value) -> bool:
    ours, theirs = str(claimed.canonical), str(given.canonical)
    if given.kind == claimed.kind == "date":
        parts = zip(ours.split("-"), theirs.split("-"), strict=True)
        return all(one == other or "?" in (one, other) for one, other in parts)
    if given.kind == claimed.kind:
        return ours == theirs or (len(ours) >= 7 and theirs.startswith(ours) and "." not in ours)
    if claimed.kind == "number":  # A year, a day, an hour, or the start of a version.
        whole = ours.removesuffix(".0")
        if given.kind == "code":
            return theirs.startswith(f"{whole}.")
        return whole.zfill(2) in (theirs.split("-")[::2] if given.kind == "date" else [theirs[:2]])
    return False


def could_follow(claimed: Value, given: Sequence[Value]) -> bool:
    """Whether it is a sum, a difference or a share, however the clause words it."""
    return follows(claimed, given, _SUMS | _DIFFERENCES)


def follows(claimed: Value, given: Sequence[Value], said: frozenset[str]) -> bool:
    """Whether a clause that speaks of a total, a difference or a share has worked it out."""
    amounts = [each.canonical for each in given if not isinstance(each.canonical, str)]
    if isinstance(claimed.canonical, str) or len(amounts) > _MOST_OPERANDS:
        return False
    results = []
    for one, other in permutations(amounts, 2):
        if claimed.kind == "percent" and other and one + other:
            shares = (one / other, one / (one + other), abs(one - other) / other)
            results += [100 * share for share in shares]
        if said & _SUMS:
            results.append(one + other)
        if said & _DIFFERENCES:
            results.append(one - other)
    if said & _SUMS:
        for kind in {"number", claimed.kind}:
            results.append(math.fsum(float(each.canonical) for each in given if each.kind == kind))
    return any(_close(result, claimed, ()) for result in results)
