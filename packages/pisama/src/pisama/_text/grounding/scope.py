"""Claims that have the source's words, but not what governs or limits them there."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from pisama._text.grounding import lexicon
from pisama._text.grounding.comparison import Comparison
from pisama._text.grounding.passages import Passage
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
_SHARES = vocabulary("all most many several some few")
_CONDITIONS = vocabulary("if unless provided")
_RESTRICTIONS = vocabulary("only except unless")
_NARROWING = vocabulary("in for of on to from at")
_RULE_WORDS = vocabulary("can may must cannot")
_SUBJECT_LENGTH = 3


def other_scope(claim: Comparison, clause: Clause) -> Iterator[str]:
    passage, given = claim.home(clause)
    yield from _added_limit(clause, passage)
    yield from _dropped_doubt(claim, clause, passage, given)
    yield from _dropped_restriction(claim, clause, given)
    yield from _one_of_two_kinds(claim, clause, given)


def _added_limit(clause: Clause, passage: Passage) -> Iterator[str]:
    bounds = {word for term in clause.terms if term.value and term.bound for word in term.lead}
    for word in sorted(clause.words - bounds):
        if word in lexicon.TELLING and lexicon.TELLING[word].isdisjoint(passage.words):
            yield f"the source does not say {word!r}"
    shares = [each.words & _SHARES for each in passage.clauses if clause.terms[-1].key in each.keys]
    ours = clause.words & _SHARES
    if ours and shares and all(theirs and ours.isdisjoint(theirs) for theirs in shares):
        yield f"{min(ours)!r}, but the source has {min(shares[0])!r}"


def _dropped_doubt(
    claim: Comparison, clause: Clause, passage: Passage, given: Clause
) -> Iterator[str]:
    """What may be, is claimed, or holds on a condition, is given as a fact."""
    shared = [at for at, term in enumerate(given.terms) if term.key in clause.keys]
    governing = given.terms[: shared[-1]] if shared else []
    doubts = {
        term.text for term in governing if term.stem in lexicon.UNASSERTED and _governs(term, given)
    }
    doubts |= given.words & lexicon.HEDGES
    if passage.words[0] in _CONDITIONS and not lexicon.UNREAL.intersection(claim.words):
        doubts.add(passage.words[0])
    keeps_one = any(term.stem in lexicon.UNASSERTED for term in claim.terms)
    if "will" in claim.words:
        doubts.discard("would")
    if any(term.is_implied_by(["may"]) for term in claim.terms):
        doubts.discard("may")  # It gives leave.
    if doubts and not (keeps_one or lexicon.SOFTENERS.intersection(claim.words)):
        yield f"the source says only {min(doubts)!r}"


def _governs(term: Term, given: Clause) -> bool:
    """Not so "the plan", nor "denied" in "access denied for Bo"."""
    following = given.terms[given.terms.index(term) + 1]
    is_verb = _NOUN_MARKS.isdisjoint(term.lead) and (term.text.islower() or term.is_past)
    is_passive = following.lead[:1] in [("for",), ("by",), ("in",), ("at",)] and term.stem != "ask"
    return is_verb and not is_passive


def _dropped_restriction(claim: Comparison, clause: Clause, given: Clause) -> Iterator[str]:
    """ "Entry is free" for "entry is free for members"."""
    for before, term in pairwise(given.terms):
        if before.key not in clause.keys or term.key in claim.keys or term.value:
            continue
        is_rule = before.key == clause.terms[-1].key and _PRESENT.intersection(before.lead)
        is_restricted = is_rule and term.lead[:1] in [("for",), ("with",)] and not before.value
        if is_restricted or _RESTRICTIONS.intersection(term.lead):
            yield f"the source says it only of {term.text!r}"


def _one_of_two_kinds(claim: Comparison, clause: Clause, given: Clause) -> Iterator[str]:
    """The source tells of "new items" and of "used items", and the claim just of "items"."""
    noun = clause.terms[0]
    if noun.value or not noun.text[1:].islower() or not (kind := _kind_of(noun, given)):
        return
    others = (_kind_of(noun, each) for _, each in claim.facts if each is not given)
    has_rival = claim.index.is_prose and any(other and other.key != kind.key for other in others)
    is_of_all = (
        not noun.lead and noun.text.endswith("s") and not _RULE_WORDS.isdisjoint(clause.words)
    )
    if kind.key not in claim.keys and (has_rival or is_of_all):
        yield f"the source says it only of {kind.text!r}"


def _kind_of(noun: Term, given: Clause) -> Term | None:
    """The word that narrows a clause's subject."""
    for before, term in pairwise(given.terms[:_SUBJECT_LENGTH]):
        if term.key == noun.key and not term.lead and before is given.terms[0]:
            return None if before.value else before
        if before.key == noun.key and _NARROWING.intersection(term.lead[:1]):
            return None if term.value else term
    return None


def other_mood(claim: Comparison, clause: Clause) -> Iterator[str]:
    """As "did" for "will"."""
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
    if term.is_past:
        return "done" if _PRESENT.isdisjoint(term.lead) else None
    return "to come" if term.lead[-1:] == ("to",) and term.text.islower() else None
