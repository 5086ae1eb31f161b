"""What an entailment model is shown of the sources, and how it is asked."""

import time
from numbers import Real

from pisama._text.grounding.comparison import Comparison
from pisama._text.grounding.passages import Passage
from pisama._text.nli.loading import Entailment

ENTAILED = 0.5
"""From this chance on, a claim counts as supported."""
_PREMISE_WORDS = 85
_TIME_TO_SPARE = 2


class TimedModel:
    """Asks a model for as long as one more answer will surely come before the deadline."""

    def __init__(self, model: Entailment, deadline: float) -> None:
        self._model, self._deadline, self._slowest = model, deadline, 0.0

    def __call__(self, shown: list[Passage], claim: str) -> float | None:
        started = time.monotonic()
        if started + _TIME_TO_SPARE * self._slowest > self._deadline:
            return None
        chance = self._model(" ".join(passage.text for passage in shown), claim)
        self._slowest = max(self._slowest, time.monotonic() - started)
        if not (isinstance(chance, Real) and 0 <= chance <= 1):
            raise ValueError(f"entailment must return a number from 0 to 1, not {chance!r}")
        return float(chance)


def premise(claim: Comparison) -> list[Passage]:
    """The passages that together have most of a claim, in the order of the sources.

    There are none for a claim about JSON, on which the rules do better than the model.
    """
    index = claim.index
    if not claim.nearest or claim.nearest[0].source in index.json_sources:
        return []
    if index.length <= _PREMISE_WORDS:
        return index.passages
    chosen: list[Passage] = []
    wanted, candidates = set(claim.keys), list(claim.nearest)

    def gain(passage: Passage) -> float:
        return sum(map(index.rarity, sorted(wanted & passage.concepts)))

    while candidates and gain(best := max(candidates, key=gain)):
        candidates.remove(best)
        if _has_room(chosen, best):
            chosen.append(best)
            wanted -= best.concepts
    # The sentence before often names what the next one calls "it".
    before = [index.passages[each.order - 1] for each in chosen[:1] if each.order]
    for passage in [*before, *candidates]:
        if passage not in chosen and _has_room(chosen, passage):
            chosen.append(passage)
    return sorted(chosen, key=lambda passage: passage.order)


def _has_room(chosen: list[Passage], passage: Passage) -> bool:
    return not chosen or sum(len(each.words) for each in [*chosen, passage]) <= _PREMISE_WORDS
