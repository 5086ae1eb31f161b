"""Claims that have the source's verb, but another time or force, as "did" for "will"."""

from collections.abc import Iterator
from typing import Literal

from pisama._text.grounding.comparison import Comparison
from pisama._text.grounding.reading import Clause, Term
from pisama._text.words import vocabulary

Mood = Literal["done", "to come", "allowed", "required"]

_MODALS: dict[str, Mood] = {
    **dict.fromkeys(vocabulary("will would shall"), "to come"),
    **dict.fromkeys(vocabulary("may might can could"), "allowed"),
    **dict.fromkeys(vocabulary("must should"), "required"),
}
_PRESENT = vocabulary("is are be being")
_NOUN_MARKS = vocabulary("a an the of")
_AT_ODDS = [{"done", "to come"}, {"allowed", "required"}, {"done", "required"}]


def other_mood(claim: Comparison, clause: Clause) -> Iterator[str]:
    if not claim.facts:
        return
    passage, _ = claim.home(clause)
    for term in clause.terms:
        if term.value or not (ours := _mood(term)):
            continue
        uses = (each for given in passage.clauses for each in given.terms if each.stem == term.stem)
        theirs = {_mood(each) for each in uses if not (term.negated and each.negated)}
        if theirs and all({ours, each} in _AT_ODDS for each in theirs):
            yield f"the source does not have {term.text!r} as {ours}"


def _mood(term: Term) -> Mood | None:
    if not _NOUN_MARKS.isdisjoint(term.lead):
        return None
    if modal := next((_MODALS[word] for word in term.lead if word in _MODALS), None):
        return modal
    if is_past(term):
        return "done" if _PRESENT.isdisjoint(term.lead) else None
    return "to come" if term.lead[-1:] == ("to",) and term.text.islower() else None


def is_past(term: Term) -> bool:
    """By its form alone. An irregular verb does not start with its stem."""
    word = term.text.lower()
    is_irregular = not word.startswith(term.stem[:-1]) and not word.endswith(("s", "ing"))
    return word.isalpha() and (is_irregular or (word.endswith("ed") and not word.endswith("eed")))
