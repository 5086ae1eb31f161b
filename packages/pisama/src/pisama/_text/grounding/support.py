"""Whether the sources bear a claim out in full. Each rule names one way of falling short."""

from collections.abc import Iterator
from itertools import chain, pairwise

from pisama._text.grounding import lexicon
from pisama._text.grounding.comparison import Comparison, Conflict
from pisama._text.grounding.mixups import bounds_of, mixups, replaced
from pisama._text.grounding.moods import is_past, other_mood
from pisama._text.grounding.passages import Passage
from pisama._text.grounding.reading import Clause, Term
from pisama._text.grounding.splices import crossed, other_lead, spliced_prose
from pisama._text.words import stems, vocabulary

# Words of its own that a clause about a tool's output may have, as the tool writes no sentences.
_OWN_WORDS = 2
_SPOKEN = lexicon.UNIVERSAL - {"fully"}
_FROM_WORDING = ("outcome", "opposite", "negation", "flag")
_NO_PREDICATE = lexicon.WAYS_OF_SPEAKING - stems("sell")
_SHARES = vocabulary("all most many several some few")
_ABSENT = vocabulary("no without never")
_NO_DEED = (lexicon.NO_SUBJECT | stems("find exist")) - stems("clean fix resolve recover")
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
    denied = [term for term in clause.terms if term.negated and not term.value]
    if denied and _ABSENT.intersection(denied[0].lead) and _is_there(claim, denied[-1]):
        yield f"the source has {denied[-1].text!r}"
    for term in clause.terms:
        if term.value and term.bound and bounds_of(claim, term) == {0}:
            yield f"the source has {term.text!r}, and not as a limit"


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
    content = [term for term in clause.terms if term in claim.content]
    if not content:
        return
    derived = claim.derived.get(clause)
    shared = [term for term in content if claim.is_in_sources(term)]
    values = [term for term in content if term.value and term.key in claim.confirmed]
    states = [term for term in content if term.key in claim.confirmed and not term.value]
    own = [term for term in content if term not in shared and term.key not in claim.confirmed]
    own = [term for term in own if term.text.lower() not in _SPOKEN]
    if loaded := [term for term in own if _is_loaded(term) or _is_predicate(term, clause)]:
        yield _no_source_has(loaded)
    unasked = [term for term in own if term.key not in claim.asked.postings]
    is_anchored = bool(derived or values or states)
    allowed = _OWN_WORDS if claim.index.tool_like or states else 1
    if len(unasked) > allowed * is_anchored or (own and not (is_anchored or len(shared) > 1)):
        yield _no_source_has(own)
    if "because" in clause.terms[0].lead and own + states and not (shared or values):
        yield "no source gives that reason"
    if states and not (derived or values or [term for term in shared if term not in states]):
        yield from _other_subject(claim, clause, own, states)
    if not derived:
        yield from replaced(claim, clause, own)
        yield from crossed(claim, clause)
        yield from _other_deed(claim, clause)
    if not (derived or clause.outcome or claim.index.tool_like):
        yield from _other_event(claim, clause)
    yield from _other_name(claim, own)
    if claim.facts and not derived and claim.home(clause)[0].is_sentence:
        yield from spliced_prose(claim, clause)
    if shared and not (claim.index.tool_like or (states and clause.outcome)):
        yield from _small_words(clause, *claim.home(clause))


def _other_deed(claim: Comparison, clause: Clause) -> Iterator[str]:
    """The tool says what was done, and the claim names another deed: "restored" for "dumped"."""
    ours = [t for t in clause.terms if _is_deed(t) and not claim.is_in_sources(t)]
    if not (ours and claim.facts):
        return
    passage, _ = claim.home(clause)
    theirs = [term for given in passage.clauses for term in given.terms if _is_deed(term)]
    nearby = (term for each in passage.clauses for term in each.terms)
    sides = {side for term in nearby for side in lexicon.SIDES.get(term.stem, ())}
    if any(term.key in claim.keys for term in theirs):
        return
    for term in ours:
        if theirs and sides.isdisjoint(lexicon.SIDES.get(term.stem, ())):
            yield f"{term.text!r}, but the source has {theirs[0].text!r}"


def _is_deed(term: Term) -> bool:
    return is_past(term) and not (term.negated or term.stem in _NO_DEED)


def _other_event(claim: Comparison, clause: Clause) -> Iterator[str]:
    """The message tells of a failure, and the claim of something else about the same thing."""
    if claim.facts and claim.home(clause)[1].outcome == "bad" and not claim.same_outcome:
        own = [t for t in clause.terms if not (t.value or claim.is_in_sources(t))]
        if own:
            yield _no_source_has(own)


def _other_name(claim: Comparison, own: list[Term]) -> Iterator[str]:
    """A name of the agent's own is that of its tool, unless the source names someone else."""
    others = (
        term
        for _, given in claim.facts
        for term in given.terms[1:]
        if term.text.istitle() and term.key not in claim.keys | given.field and not term.value
    )
    if (names := [term for term in own if term.text.istitle()]) and any(others):
        yield _no_source_has(names)


def _is_loaded(term: Term) -> bool:
    """A word that states something by itself, and is not just a way of putting it."""
    is_a_deeds_name = (
        term.lead[-1:] == ("the",) and term.stem in lexicon.ACHIEVED - lexicon.OUTCOMES
    )
    if is_a_deeds_name and not is_past(term):
        return False  # "The commit" names what the agent did, as "the request" does.
    return term.stem in lexicon.LOADED or bool(term.value) or term.text.endswith("ly")


def _is_predicate(term: Term, clause: Clause) -> bool:
    """An agent may name a thing in its own words. What it says of that thing needs a source."""
    if term.stem in _NO_PREDICATE or not term.text.islower():
        return False
    *earlier, last = clause.terms
    ends_an_amount = term is last and not term.lead and bool(earlier and earlier[-1].value)
    return bool(lexicon.BE.intersection(term.lead[-1:])) or (ends_an_amount and _is_state(term))


def _is_state(term: Term) -> bool:
    return term.text.endswith("ed") or term.key == lexicon.concept("free")


def _other_subject(
    claim: Comparison, clause: Clause, own: list[Term], states: list[Term]
) -> Iterator[str]:
    """Only the outcome agrees. "The build succeeded" does not show that the tests pass."""
    deeds = [t for t in states if t.stem in lexicon.LOADED - lexicon.OUTCOMES]
    if unseen := [term for term in deeds if not claim.is_in_sources(term) and not term.negated]:
        yield _no_source_has(unseen)
    subjects = [
        term
        for _, given in claim.facts
        if given.outcome == clause.outcome
        for term in given.terms
        if not (term.value or term.key in given.field or term.text.isupper())
        and term.stem not in lexicon.NO_SUBJECT | lexicon.WAYS_OF_SPEAKING
    ]
    if own and subjects and clause.outcome == "good":
        yield f"the source tells of {subjects[0].text!r}, not of {own[0].text!r}"


def _in_prose(claim: Comparison, clause: Clause) -> Iterator[str]:
    content = [term for term in clause.terms if term.stem not in lexicon.FILLERS]
    if not claim.facts:
        yield "no passage says it"
        return
    passage, given = claim.home(clause)
    borne_out = [term for term in content if _is_borne_out(claim, term, clause, passage)]
    unsettled = [term for term in content if term not in borne_out]
    if new := [term for term in unsettled if not claim.is_in_sources(term)]:
        yield _no_source_has(new)
    if clause in claim.derived or not content:
        return
    yield from replaced(claim, clause, [term for term in content if term.key not in given.keys])
    yield from _scattered(claim, content, unsettled, passage)
    yield from _changes_subject(claim, clause, passage)
    yield from _small_words(clause, passage, given)
    if not (clause.outcome and clause.outcome == given.outcome):
        yield from _denials(clause, passage, given)
    yield from _reordered(clause, passage)
    yield from spliced_prose(claim, clause)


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
    is_subject = missing == content[: len(missing)] or len(missing) == 1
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


def _small_words(clause: Clause, passage: Passage, given: Clause) -> Iterator[str]:
    """A limit or an order that the source lacks, or a hedge that the claim drops."""
    bounds = {word for term in clause.terms if term.value and term.bound for word in term.lead}
    for word in sorted(clause.words - bounds):
        if word in lexicon.TELLING and lexicon.TELLING[word].isdisjoint(passage.words):
            yield f"the source does not say {word!r}"
    ours, theirs = clause.words & _SHARES, given.words & _SHARES
    if ours and theirs and ours.isdisjoint(theirs):
        yield f"{min(ours)!r}, but the source has {min(theirs)!r}"
    if (hedges := given.words & lexicon.HEDGES) and not clause.words & lexicon.SOFTENERS:
        yield f"the source says only {min(hedges)!r}"


def _denials(clause: Clause, passage: Passage, given: Clause) -> Iterator[str]:
    own = clause.keys - given.keys
    touched = [given, *(each for each in passage.clauses if each.terms[-1].key in own)]
    denied = any(each.denies for each in touched)
    if clause.denies != denied:
        yield f"the source {'has a denial' if denied else 'denies nothing'} there"


def _reordered(clause: Clause, passage: Passage) -> Iterator[str]:
    """The same words in another order may give the roles to others. A passive may turn them."""
    theirs = [term for each in passage.clauses for term in each.terms]
    place = {term.key: at for at, term in reversed(list(enumerate(theirs)))}
    if ("by" in clause.words) != ("by" in passage.words):
        return
    ours = [term for term in clause.terms if term.key in place]
    for first, second in pairwise(ours):
        is_subject = first.text[0].isupper() and first is ours[0]
        comes_later = place[first.key] > place[second.key] + 1
        if is_subject and comes_later and theirs[0].key not in clause.keys:
            yield f"the source does not say this of {first.text!r}"
