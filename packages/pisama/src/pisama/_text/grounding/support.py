"""Whether the sources bear a claim out in full. Each rule names one way of falling short."""

from collections.abc import Iterator
from itertools import chain

from pisama._text.grounding import lexicon
from pisama._text.grounding.comparison import Comparison, Conflict
from pisama._text.grounding.labels import from_two_fields, unlabelled
from pisama._text.grounding.mixups import bounds_of, mixups, replaced
from pisama._text.grounding.own_words import displacing, from_two_rows, own_words, unlicensed
from pisama._text.grounding.passages import Passage
from pisama._text.grounding.reading import Clause, Term
from pisama._text.grounding.scope import other_mood, other_scope
from pisama._text.grounding.splices import crossed, other_lead, spliced_prose
from pisama._text.words import vocabulary

_FROM_WORDING = ("outcome", "opposite", "negation", "flag")
_ABSENT = vocabulary("no without never")
_OBJECT_PRONOUNS = vocabulary("it its them their him his her there")
_PRONOUNS = vocabulary("it its they their he his she her this these those we i")


def shortfall(claim: Comparison) -> str | None:
    """Why the claim is not supported, or None if it is."""
    if claim.is_quotation:
        return None
    return next(chain(_doubts(claim), _in_wording(claim), _beyond_wording(claim)), None)


def may_be_paraphrase(claim: Comparison) -> bool:
    """Whether only its wording falls short. Entailment models miss the other faults."""
    conflicts = (each for each in claim.conflicts if _is_doubt(each))
    is_explained = all(each.kind in _FROM_WORDING and claim.new for each in conflicts)
    return is_explained and not any(_beyond_wording(claim))


def _doubts(claim: Comparison) -> Iterator[str]:
    return (conflict.reason for conflict in claim.conflicts if _is_doubt(conflict))


def _is_doubt(conflict: Conflict) -> bool:
    """An unknown name that replaces no other is judged like any new word."""
    return conflict.passage is not None or conflict.kind != "name"


def _in_wording(claim: Comparison) -> Iterator[str]:
    rules = _in_prose if claim.index.is_prose else _in_tool_output
    for clause in claim.clauses:
        yield from rules(claim, clause)
        if clause not in claim.derived:
            yield from _other_state(claim, clause)
            yield from other_mood(claim, clause)
            yield from other_lead(claim, clause)


def _beyond_wording(claim: Comparison) -> Iterator[str]:
    if not claim.content:
        yield "it says too little to compare"
    for clause in claim.clauses:
        if clause not in claim.derived:
            yield from mixups(claim, clause)


def deciding_passage(claim: Comparison) -> Passage | None:
    """What bears out a supported claim: the rows that it follows from, or the closest passage."""
    if claim.derived or not (claim.facts and claim.clauses):
        return next(iter(claim.derived.values()), None)
    return claim.home(max(claim.clauses, key=lambda clause: len(clause.terms)))[0]


def _other_state(claim: Comparison, clause: Clause) -> Iterator[str]:
    """The source has the word only in a denial, or of something that is not done."""
    for term in clause.terms:
        uses = [(t, given) for _, given in claim.facts for t in given.terms if t.key == term.key]
        if term.value or not uses:
            continue
        is_affirmed = not (clause.denies or clause.outcome == "bad")
        if is_affirmed and all(_is_denied(each, given) for each, given in uses):
            yield f"the source denies {term.text!r}"
        is_done = clause.outcome == "good" and term.stem in lexicon.ACHIEVED
        if is_done and all(given.outcome in ("bad", "unfinished") for _, given in uses):
            yield f"the source does not have {term.text!r} as done"
    yield from _zero_in_its_row(claim, clause)
    denied = [term for term in clause.terms if term.negated and not term.value]
    if denied and _ABSENT.intersection(denied[0].lead) and _is_there(claim, denied[-1]):
        yield f"the source has {denied[-1].text!r}"
    for term in clause.terms:
        if term.value and term.bound and bounds_of(claim, term) == {0}:
            yield f"the source has {term.text!r}, and not as a limit"


def _zero_in_its_row(claim: Comparison, clause: Clause) -> Iterator[str]:
    """Other rows have the word affirmed, but this one has `restarts: 0`."""
    if clause.denies or not claim.facts or not claim.index.tables:
        return
    passage, _ = claim.home(clause)
    for term in clause.terms:
        uses = [given for given in passage.clauses if term.key in given.keys]
        if uses and all(given.flag and given.denies and term.key in given.field for given in uses):
            yield f"the source has no {term.text!r} there"


def _is_there(claim: Comparison, term: Term) -> bool:
    """The claim has "no warnings", and the nearest passage with the word has it only affirmed."""
    nearest = next((each for each in claim.nearest if term.key in each.concepts), None)
    uses = [given for given in nearest.clauses if term.key in given.keys] if nearest else []
    return bool(uses) and not any(given.denies or given.outcome == "bad" for given in uses)


def _is_denied(term: Term, given: Clause) -> bool:
    """Of a field such as `user_locked: false`, no single word is denied."""
    return term.negated and (not given.flag or given.field == {term.key})


def _no_source_has(terms: list[Term]) -> str:
    return f"no source has {', '.join(dict.fromkeys(repr(term.text) for term in terms[:6]))}"


def _in_tool_output(claim: Comparison, clause: Clause) -> Iterator[str]:
    if words := unlicensed(claim, clause):
        yield _no_source_has(words)
    own = own_words(claim, clause)
    shared = [term for term in clause.terms if claim.is_in_sources(term)]
    confirmed = [term for term in clause.terms if term.key in claim.confirmed]
    unseen = [term for term in clause.terms if term in claim.content and term not in shared]
    if unseen and not (clause in claim.derived or confirmed or len(shared) > 1):
        yield _no_source_has(unseen)
    if "because" in clause.terms[0].lead and not (shared or any(t.value for t in confirmed)):
        yield "no source gives that reason"
    yield from displacing(claim, clause)
    if clause in claim.derived or not claim.facts:
        return
    if "both" in clause.words and any(t.key == "1" for t in claim.home(clause)[1].terms):
        yield "the source does not say 'both'"
    if "all" in clause.words and not (
        clause.outcome or confirmed or "all" in claim.home(clause)[0].words
    ):
        yield "the source does not say 'all'"
    yield from unlabelled(claim, clause)
    yield from replaced(claim, clause, own)
    yield from from_two_fields(claim, clause)
    yield from from_two_rows(claim, clause)
    yield from crossed(claim, clause)
    if claim.home(clause)[0].is_sentence:
        yield from spliced_prose(claim, clause)
    if shared and not (claim.index.tool_like or (confirmed and clause.outcome)):
        yield from other_scope(claim, clause)


def _in_prose(claim: Comparison, clause: Clause) -> Iterator[str]:
    if not claim.facts:
        yield "no passage says it"
        return
    passage, given = claim.home(clause)
    content = [term for term in clause.terms if not _adds_nothing(term, passage)]
    borne_out = [term for term in content if _is_borne_out(claim, term, clause, passage)]
    unsettled = [term for term in content if term not in borne_out]
    if new := [term for term in unsettled if not claim.is_in_sources(term)]:
        yield _no_source_has(new)
    if clause in claim.derived or not content:
        return
    yield from replaced(claim, clause, [term for term in content if term.key not in given.keys])
    yield from _scattered(claim, content, unsettled, passage)
    yield from _changes_subject(claim, clause, passage)
    yield from other_scope(claim, clause)
    if not (clause.outcome and clause.outcome == given.outcome):
        yield from _denials(clause, passage, given)
    yield from spliced_prose(claim, clause)


def _adds_nothing(term: Term, passage: Passage) -> bool:
    return term.stem in lexicon.FILLERS or term.is_implied_by(passage.words)


def _is_borne_out(claim: Comparison, term: Term, clause: Clause, passage: Passage) -> bool:
    """The passage has the term, or the same value or state in other words."""
    if term.key in passage.concepts or term.key not in claim.confirmed:
        return term.key in passage.concepts
    theirs = [each for given in passage.clauses for each in given.terms]
    if term.value or clause in claim.derived:
        return clause in claim.derived or any(each.value for each in theirs)
    scales = dict(lexicon.SIDES.get(term.stem, ())).keys()
    is_on_scale = any(scales & dict(lexicon.SIDES.get(each.stem, ())).keys() for each in theirs)
    has_outcome = any(given.outcome == clause.outcome for given in passage.clauses)
    return is_on_scale or (term.stem in lexicon.OUTCOMES and has_outcome)


def _scattered(
    claim: Comparison, content: list[Term], missing: list[Term], passage: Passage
) -> Iterator[str]:
    """Words from all over a text make no statement. A subject may come from an earlier sentence."""
    earlier = [each for each in claim.nearest if each.order < passage.order]
    is_borrowed = all(any(term.key in each.concepts for each in earlier) for term in missing)
    rest = [term for at, term in enumerate(missing) if term is not content[at]]
    has_pronoun = not _OBJECT_PRONOUNS.isdisjoint(passage.words[1:])
    is_known = all(has_pronoun or "the" in term.lead or term.text.istitle() for term in rest)
    is_subject = len(rest) <= 1 and is_known
    if not (is_borrowed and is_subject) or 2 * len(missing) > len(content):
        yield "no passage says all of it"
    elif missing and _has_other_subject(claim, passage):
        yield f"the passage is not about {missing[0].text!r}"


def _has_other_subject(claim: Comparison, passage: Passage) -> bool:
    if not passage.clauses or _PRONOUNS.intersection(passage.words[:2]):
        return False
    subject = passage.clauses[0].terms[0]
    return subject.key not in claim.keys and subject.stem not in lexicon.STAND_INS


def _changes_subject(claim: Comparison, clause: Clause, passage: Passage) -> Iterator[str]:
    """In "A seats 12 and has a piano", the piano must be A's too."""
    at = claim.clauses.index(clause)
    if at and clause.continues and passage is not claim.home(claim.clauses[at - 1])[0]:
        subject = claim.clauses[at - 1].terms[0]
        if subject.key not in passage.concepts and _has_other_subject(claim, passage):
            yield f"the source does not say this of {subject.text!r}"


def _denials(clause: Clause, passage: Passage, given: Clause) -> Iterator[str]:
    own = clause.keys - given.keys
    touched = [given, *(each for each in passage.clauses if each.terms[-1].key in own)]
    denied = any(each.denies for each in touched)
    if clause.denies != denied:
        yield f"the source {'has a denial' if denied else 'denies nothing'} there"
