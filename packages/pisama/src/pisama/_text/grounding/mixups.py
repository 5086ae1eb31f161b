"""Claims that have the source's own words and values, but not where the source has them.

Each rule yields why. None of this proves a claim wrong, and entailment models often miss it.
"""

from collections.abc import Iterator
from itertools import pairwise

from pisama._text.grounding import degrees, lexicon
from pisama._text.grounding.comparison import Comparison
from pisama._text.grounding.labels import mislabelled
from pisama._text.grounding.reading import Clause, Term
from pisama._text.words import vocabulary

_GENERAL = lexicon.FILLERS | lexicon.STAND_INS | lexicon.OUTCOMES
_OBJECT_MARKS = vocabulary("from to with for against")


def mixups(claim: Comparison, clause: Clause) -> Iterator[str]:
    yield from _disputed(claim, clause)
    yield from _other_bound(claim, clause)
    yield from _unnamed_row(claim, clause)
    yield from mislabelled(claim, clause)
    yield from _whole_for_part(claim, clause)
    if not claim.index.is_prose:
        yield from unproven_degree(claim, clause)
    elif claim.facts and not claim.new:
        _, given = claim.home(clause)
        known = [term for term in clause.terms if claim.is_in_sources(term)]
        moved = [t for t in known if _has_moved(t, clause, given) and t.stem not in _GENERAL]
        yield from replaced(claim, clause, moved)
        yield from _name_between(claim, clause)
        yield from _other_doer(claim, clause)
        yield from _across_a_contrast(claim, clause)


def _has_moved(term: Term, clause: Clause, given: Clause) -> bool:
    """It is from another clause, or has changed places with the word before it."""
    place = {each.key: at for at, each in enumerate(given.terms)}
    before = clause.terms[: clause.terms.index(term)][-1:]
    after = clause.terms[clause.terms.index(term) + 1 :][:1]
    if term.key not in place:
        return True
    is_swapped = any(place.get(each.key) == place[term.key] + 1 for each in before)
    return is_swapped and any(not each.lead and each.key in place for each in after)


def _disputed(claim: Comparison, clause: Clause) -> Iterator[str]:
    """A value from the question, or from far off, proves nothing where the passage has its own."""
    for term in clause.terms:
        if term in claim.disputed:
            yield f"no passage on the subject has {term.text!r}"


def _other_bound(claim: Comparison, clause: Clause) -> Iterator[str]:
    """The source has the amount, but as a limit from the other side."""
    for term in clause.terms:
        if term.bound and bounds_of(claim, term) == {-term.bound}:
            yield f"the source has {term.text!r} as the opposite limit"


def bounds_of(claim: Comparison, term: Term) -> set[int]:
    """The sides from which the sources give the same value as a limit; 0 where it is none."""
    terms = (each for _, given in claim.facts for each in given.terms)
    return {each.bound for each in terms if each.value and each.key == term.key}


def _unnamed_row(claim: Comparison, clause: Clause) -> Iterator[str]:
    """One row's amount, given as if it were that of the whole."""
    for table in claim.index.tables:
        if not table.is_regular or claim.derived or table.named_in(claim.text):
            continue
        cells = {str(row.values[each].figure) for row in table.rows for each in table.columns}
        amounts = [term for term in clause.terms if term.key in cells]
        names_a_group = clause.keys & (table.keys - table.common_keys)
        if len(amounts) == 1 and not names_a_group:
            yield f"{amounts[0].text!r} is the value of one row, which is not named"


def _whole_for_part(claim: Comparison, clause: Clause) -> Iterator[str]:
    """The source has "6 of 9 uploaded", and the claim leaves out the 6."""
    if clause.outcome != "good" or clause.words & lexicon.PARTIAL or not claim.facts:
        return
    _, given = claim.home(clause)
    for part, whole in pairwise(given.terms):
        is_share = part.value and whole.value and "of" in whole.lead and part.key != whole.key
        if is_share and given.outcome == "good" and part.key not in claim.keys:
            yield f"the source has only {part.text} of {whole.text}"


def unproven_degree(claim: Comparison, clause: Clause) -> Iterator[str]:
    """Such as "cheapest" or "more than the other", where neither a table nor the source says so."""
    degree = degrees.degree_in(clause)
    if not degree or any(term.value and term.bound for term in clause.terms):
        return
    if not any(degree.word in passage.text.lower() for passage in claim.nearest):
        yield f"nothing shows {degree.word!r}"


def replaced(claim: Comparison, clause: Clause, foreign: list[Term]) -> Iterator[str]:
    """A word stands where the source has another: "the *cabin* bag" for "*checked* bags"."""
    if not (foreign and claim.facts):
        return
    passage, given = claim.home(clause)
    # "A has a desk and a lamp" says of A all that its last clause has.
    added = [each for each in passage.clauses[1:] if each.keys <= clause.keys]
    foreign = [term for term in foreign if not any(term.key in each.keys for each in added)]
    is_prose = claim.index.is_prose
    general = _GENERAL if is_prose else lexicon.NO_SUBJECT
    words = [term for term in given.terms if not (is_prose and term.value)]
    for ours, theirs in ((clause.terms, words), (clause.terms[::-1], words[::-1])):
        beside = {term.key: rival for term, rival in pairwise(theirs)}
        for anchor, term in pairwise(ours):
            rival = beside.get(anchor.key)
            if not rival or term not in foreign or term.key in claim.confirmed:
                continue
            is_label = not is_prose and (
                rival.key in given.field or (anchor.value and not _counts(anchor, term, rival))
            )
            if not (is_label or rival.value or rival.key in clause.keys or rival.stem in general):
                yield f"{term.text!r}, but the source has {rival.text!r}"


def _counts(number: Term, ours: Term, theirs: Term) -> bool:
    """Both words are what the number counts."""
    return not (ours.lead or theirs.lead) and ours.text.endswith("s") and theirs.text.endswith("s")


def _name_between(claim: Comparison, clause: Clause) -> Iterator[str]:
    """In "Ann hired Bo, who runs the shop", it is not Ann who runs it."""
    passage, _ = claim.home(clause)
    theirs = [term for each in passage.clauses for term in each.terms]
    place = {term.key: at for at, term in enumerate(theirs)}
    for name, deed in pairwise(term for term in clause.terms if term.key in place):
        if not name.text.istitle():
            continue
        between = theirs[place[name.key] + 1 : place[deed.key]]
        for other, following in pairwise([*between, theirs[place[deed.key]]]):
            takes_over = {"who", "which"}.intersection(following.lead) and other is not between[0]
            if takes_over and other.text.istitle() and other.key not in clause.keys:
                yield f"the source says this of {other.text!r}"


def _other_doer(claim: Comparison, clause: Clause) -> Iterator[str]:
    """The claim's subject acts, where the source has it act otherwise or not at all."""
    subject, *rest = clause.terms
    if not clause.words.isdisjoint(lexicon.BE) or set(subject.lead) - {"the", "a", "an"}:
        return
    passage, _ = claim.home(clause)
    theirs = [term for each in passage.clauses for term in each.terms]
    is_once = sum(term.key == subject.key for term in theirs) == 1
    for before, term in pairwise(theirs):
        if is_once and term.key == subject.key:
            does_other = "by" in term.lead and before.key not in clause.keys
            if does_other or (before.key in clause.keys and _OBJECT_MARKS.intersection(term.lead)):
                yield f"the source does not say this of {subject.text!r}"
        is_its_deed = before.key in {each.key for each in rest} and before.text.endswith("ed")
        if is_its_deed and "by" in term.lead and not term.value and term.key not in claim.keys:
            yield f"the source has {before.text} by {term.text}"


def _across_a_contrast(claim: Comparison, clause: Clause) -> Iterator[str]:
    """From "sales of A rose, while sales of B fell", the claim takes a part of each."""
    passage, given = claim.home(clause)
    for other in passage.clauses:
        is_parallel = other is not given and other.keys & given.keys & clause.keys
        taken = (other.keys & clause.keys) - given.keys
        if is_parallel and taken and other.keys - claim.keys and given.keys - claim.keys:
            yield "no part of the passage says all of it"
