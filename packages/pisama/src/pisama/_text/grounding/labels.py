"""A value in a tool's output means what its label says. A claim must keep the two together."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from pisama._text.grounding import lexicon
from pisama._text.grounding.comparison import Comparison
from pisama._text.grounding.passages import Passage
from pisama._text.grounding.quantities import bears_out
from pisama._text.grounding.reading import Clause, Term
from pisama._text.grounding.tables import keys_of
from pisama._text.values import UNITS

# Labels that tell nothing that the value does not.
_BLANK = keys_of("value count id name amount total result code date time size")
# Labels that a claim's unit stands for.
_MEASURES = {
    "celsius": keys_of("temperature"),
    "fahrenheit": keys_of("temperature"),
    "seconds": keys_of("latency"),
}


class _Slot(NamedTuple):
    term: Term
    label: frozenset[str]
    passage: Passage

    @property
    def kind(self) -> tuple[str, bool]:
        """A count is no rival of a bare 84.5."""
        assert self.term.value
        kind = self.term.value.kind
        return kind, kind == "number" and self.term.value.step < 1

    def holds(self, term: Term) -> bool:
        given = self.term.value
        return bool(given and term.value and bears_out(given, term.value, term.lead))


def mislabelled(claim: Comparison, clause: Clause) -> Iterator[str]:
    """The source has "17 scanned, 5 modified", and the claim "17 modified"."""
    for term, homes, others in _amounts(claim, clause):
        if "of" not in term.lead and all(_is_outbid(claim, clause, term, h, others) for h in homes):
            yield f"the source has {term.text!r} for something else"


def unlabelled(claim: Comparison, clause: Clause) -> Iterator[str]:
    """The source has `eta: June 14`, and the claim does not say what that day is."""
    for term, homes, others in _amounts(claim, clause):
        if not claim.derived and not any(
            _is_understood(claim, clause, term, home, others) for home in homes
        ):
            yield f"it does not say what {term.text!r} is in the source"


def from_two_fields(claim: Comparison, clause: Clause) -> Iterator[str]:
    """From "reporter Ann, assignee Bo" comes no "assigned to Ann": it takes half of each."""
    said = _said(claim, *claim.clauses)
    passage, _ = claim.home(clause)
    untaken = {term.key for term in clause.terms if _tells(term) or term.value}
    halves: list[str] = []
    while passage.clauses:
        field = max(passage.clauses, key=lambda f: (len(f.keys & untaken), -len(_left(f, said))))
        if not (taken := [term for term in field.terms if term.key in untaken]):
            break
        untaken -= field.keys
        if _left(field, said) and not (field.flag or field.denies or _names(field, passage)):
            halves.append(taken[0].text)
    if len(halves) > 1:
        yield f"the source does not join {halves[0]!r} and {halves[1]!r}"


def _names(field: Clause, record: Passage) -> bool:
    """A record opens with its name, as in `pod: api-7d9`."""
    label, _, value = field.text.rpartition(": ")
    return field is record.clauses[0] and bool(label) and " " not in value


def _left(field: Clause, said: frozenset[str]) -> list[Term]:
    """What a field says beyond the claim, but for a name before its colon."""
    is_named = not field.field.isdisjoint(said)
    return [
        term
        for term in field.terms
        if term.key not in said | _BLANK
        and (term.value or (_tells(term) and term.stem not in lexicon.LIGHT))
        and (is_named or term.key not in field.field)
    ]


def _amounts(claim: Comparison, clause: Clause) -> Iterator[tuple[Term, list[_Slot], list[_Slot]]]:
    """Each amount, its places in the source, and those of amounts that the claim lacks."""
    slots = [slot for passage, given in claim.facts for slot in _slots(passage, given)]
    others = [slot for slot in slots if not any(map(slot.holds, claim.terms))]
    for term in clause.terms:
        if _is_amount(term, clause) and (homes := [slot for slot in slots if slot.holds(term)]):
            yield term, homes, others


def _is_outbid(
    claim: Comparison, clause: Clause, term: Term, home: _Slot, others: list[_Slot]
) -> bool:
    """The claim has the label or the unit of another value, and not all of this one's label."""
    assert term.value
    label, said = home.label - _BLANK, _said(claim, clause)
    if label and label <= _said(claim, *claim.clauses):
        return False
    has_other_unit = term.value.kind != home.kind[0] and label.isdisjoint(said)
    if has_other_unit and any(other.kind[0] == term.value.kind for other in others):
        return True
    return any(
        (each.label & said) - home.label - _BLANK for each in others if each.kind == home.kind
    )


def _is_understood(
    claim: Comparison, clause: Clause, term: Term, home: _Slot, others: list[_Slot]
) -> bool:
    """The claim has a word of the label, or can mean no other value and gives no other label."""
    assert term.value
    label = home.label - _BLANK
    said = _said(claim, *claim.clauses) | _MEASURES.get(term.value.kind, frozenset())
    if not label or label & said or home.kind[0] == "code":
        return True
    at = clause.terms.index(term)
    names = [each for each in clause.terms[at + 1 : at + 2] if not each.lead]
    if lexicon.BE.union(["of"]).intersection(term.lead):
        names += clause.terms[max(0, at - 1) : at]
    is_renamed = any(not (claim.seen(each) or each.stem in lexicon.LIGHT) for each in names)
    has_rival = any(
        each.kind == home.kind and each.passage is home.passage and each.label != home.label
        for each in others
    )
    words = (each for each in clause.terms if not each.value and claim.is_in_sources(each))
    is_of_another_line = not (claim.index.json_sources or home.kind[0] == "date") and any(
        each.key not in home.passage.concepts for each in words
    )
    dates_a_deed = home.kind[0] in ("date", "time") and any(
        each.is_past and each.key not in home.label for each in clause.terms
    )
    return not (is_renamed or has_rival or is_of_another_line or dates_a_deed)


def _said(claim: Comparison, *clauses: Clause) -> frozenset[str]:
    """A clause that is only a value, as in "the latest version, 2.4", goes with the one before."""
    at = claim.clauses.index(clauses[0])
    if at and all(term.value for term in clauses[0].terms):
        clauses = (claim.clauses[at - 1], *clauses)
    return frozenset(key for each in clauses for key in (*each.keys, *each.concepts))


def _slots(passage: Passage, given: Clause) -> Iterator[_Slot]:
    runs = [list(run) for _, run in groupby(given.terms, lambda term: _is_amount(term, given))]
    places = [at for at, run in enumerate(runs) if _is_amount(run[0], given)]
    for at in places:
        words = [
            term
            for side in _sides(runs, places, at)
            for run in runs[side : side + 1]
            for term in run
        ]
        label = frozenset(term.key for term in words if _tells(term))
        for term in runs[at]:
            yield _Slot(term, label if places[1:] else label | _field(given), passage)


def _sides(runs: list[list[Term]], places: list[int], at: int) -> Iterator[int]:
    """Words between two amounts label one of them: `used 11G free 2G`, `2 warnings in 14s`."""

    def labels_what_follows(gap: int) -> bool:
        return places[0] > 0 and places[-1] == len(runs) - 1 and not runs[gap + 1][0].lead

    if at and (at == places[0] or labels_what_follows(at - 1)):
        yield at - 1
    if at == places[-1] or not labels_what_follows(at + 1):
        yield at + 1


def _field(given: Clause) -> frozenset[str]:
    return frozenset(key for key in given.field if key not in UNITS and key.isalpha())


def _tells(term: Term) -> bool:
    return term.stem not in lexicon.FILLERS and term.stem not in UNITS and len(term.key) > 1


def _is_amount(term: Term, clause: Clause) -> bool:
    """Not so a name with digits, such as `p95` or `node-2`."""
    if not term.value:
        return False
    return "." in term.text if term.value.kind == "code" else not term.is_in_name(clause)
