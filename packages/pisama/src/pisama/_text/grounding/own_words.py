"""The words of a report on a tool's output that the output lacks.

A tool writes no sentences, so an agent needs words of its own. They may name a thing. They may
not qualify it, say what it did, or stand where the output has another word.
"""

from collections.abc import Iterator

from pisama._text.grounding import lexicon
from pisama._text.grounding.comparison import Comparison
from pisama._text.grounding.reading import Clause, Term
from pisama._text.words import stems, vocabulary

_MOST_NAMING_WORDS = 2
_KNOWN_THING = vocabulary("the this that these those your my our its their both all each every")
_VERBS = lexicon.GOOD | lexicon.ACHIEVED | lexicon.LIGHT_VERBS | stems("fail crash plan expire")
_NO_DEED = (lexicon.NO_SUBJECT | stems("find exist")) - stems("clean fix resolve recover")


def own_words(claim: Comparison, clause: Clause) -> list[Term]:
    """Those that neither a source nor a rule bears out, and that add something."""
    return [
        term
        for term in clause.terms
        if not (claim.is_in_sources(term) or _is_implied(claim, term) or _is_light(term, clause))
    ]


def unlicensed(claim: Comparison, clause: Clause) -> list[Term]:
    own = own_words(claim, clause)
    asked = [term for term in own if term.key in claim.asked.postings and not _is_loaded(term)]
    naming = [term for term in own if term not in asked and _names_a_thing(claim, clause, term)]
    return [term for term in own if term not in asked + naming[:_MOST_NAMING_WORDS]]


def _is_implied(claim: Comparison, term: Term) -> bool:
    """Any failure is a failure, but not any is a timeout."""
    is_particular = term.stem in lexicon.OUTCOMES | lexicon.ACHIEVED and not (
        term.stem in lexicon.GENERAL_OUTCOMES or term.negated
    )
    return term.key in claim.confirmed and not is_particular


def _is_light(term: Term, clause: Clause) -> bool:
    """Not so as all that is said of a thing: "the order was returned"."""
    is_predicate = term.is_past and lexicon.BE.intersection(term.lead[-1:])
    if is_predicate and not (clause.denies or any(each.value for each in clause.terms)):
        return False
    return term.stem in lexicon.LIGHT or term.text.lower() in lexicon.UNIVERSAL - {"fully"}


def _is_loaded(term: Term) -> bool:
    """A word that states something by itself, and is not just a way of putting it."""
    is_a_deeds_name = term.lead[-1:] == ("the",) and term.stem in lexicon.ACHIEVED
    if is_a_deeds_name and not term.is_past:
        return False  # "The commit" names what the agent did, as "the request" does.
    return term.stem in lexicon.LOADED or bool(term.value) or term.text.endswith("ly")


def _names_a_thing(claim: Comparison, clause: Clause, term: Term) -> bool:
    """It is the noun of a phrase, and the thing is taken as known: "the worker pod", "npm"."""
    if _is_loaded(term) or term.is_past:
        return False
    at = start = clause.terms.index(term)
    while start and not clause.terms[start].lead:
        start -= 1
    before = clause.terms[at - 1] if at > start else None
    after = next(iter(clause.terms[at + 1 :]), None)
    if after and not (after.lead or _is_verb(after)) and claim.is_in_sources(after):
        return False  # It qualifies a word of the source.
    if clause in claim.derived:
        return not lexicon.BE.intersection(term.lead[-1:])
    if not before:
        return bool(_KNOWN_THING.intersection(term.lead[-1:]) or (at == 0 and after))
    if before.value and not before.is_count(clause):
        return before.value.kind == "code"  # "p95 latency" names; "91% free" tells.
    has_verb = any(map(_is_verb, clause.terms[:at])) or bool(after and _is_verb(after))
    is_counted = any(
        each.is_count(clause)
        for each in clause.terms[start:at]
        if each.lead or (not start and each is clause.terms[0])
    )
    may_be_the_verb = term.text.endswith(("s", "ing")) and not (has_verb or is_counted)
    return not (may_be_the_verb or (before.is_past and not is_counted))


def _is_verb(term: Term) -> bool:
    return term.is_past or term.stem in _VERBS or not lexicon.AUXILIARIES.isdisjoint(term.lead)


def displacing(claim: Comparison, clause: Clause) -> Iterator[str]:
    """A word of its own takes the place of the output's: its deed, its subject or its name."""
    if not claim.facts:
        return
    own = own_words(claim, clause)
    yield from _other_name(claim, own)
    if clause not in claim.derived:
        yield from _other_deed(claim, clause)
        yield from _deed_of_another_line(claim, clause)
        yield from _only_attempted(claim, clause)
        yield from _other_subject(claim, clause)


def _other_deed(claim: Comparison, clause: Clause) -> Iterator[str]:
    """The tool says what was done, and the claim names another deed: "restored" for "dumped"."""
    ours = [t for t in clause.terms if _is_deed(t) and not claim.is_in_sources(t)]
    passage, _ = claim.home(clause)
    nearby = [term for given in passage.clauses for term in given.terms]
    theirs = [term for term in nearby if _is_deed(term)]
    sides = {side for term in nearby for side in lexicon.SIDES.get(term.stem, ())}
    if any(term.key in clause.keys for term in theirs):
        return
    for term in ours:
        if theirs and sides.isdisjoint(lexicon.SIDES.get(term.stem, ())):
            yield f"{term.text!r}, but the source has {theirs[0].text!r}"


def _deed_of_another_line(claim: Comparison, clause: Clause) -> Iterator[str]:
    """From "Upgraded: a. Held back: b." comes no "b was upgraded"."""
    subject = clause.terms[0]
    lines = [passage for passage in claim.nearest if subject.key in passage.concepts]
    if len(lines) != 1 or claim.index.json_sources:
        return
    theirs = [term for given in lines[0].clauses for term in given.terms if term.is_past]
    if not theirs or any(term.key in claim.keys for term in theirs):
        return
    for term in filter(_is_deed, clause.terms[1:]):
        if claim.is_in_sources(term):
            yield f"the source does not say {term.text!r} of {subject.text!r}"


def _only_attempted(claim: Comparison, clause: Clause) -> Iterator[str]:
    """From "drop_column... FAILED" comes no "the column was dropped"."""
    passage, _ = claim.home(clause)
    has_failed = any(given.outcome == "bad" for given in passage.clauses)
    if not has_failed or any(each.denies or each.outcome == "bad" for each in claim.clauses):
        return
    for term in filter(_is_deed, clause.terms):
        uses = [each for _, given in claim.facts for each in given.terms if each.key == term.key]
        if term.key in passage.concepts and not any(each.is_past for each in uses):
            yield f"the source does not have {term.text!r} as done"


def _is_deed(term: Term) -> bool:
    return term.is_past and not (term.negated or term.stem in _NO_DEED | lexicon.LIGHT)


def _other_name(claim: Comparison, own: list[Term]) -> Iterator[str]:
    """A name of the agent's own is that of its tool, unless the source names someone else."""
    others = (
        term
        for _, given in claim.facts
        for term in given.terms[1:]
        if term.text.istitle() and term.key not in claim.keys | given.field and not term.value
    )
    if (names := [term for term in own if term.text.istitle()]) and any(others):
        yield f"no source has {names[0].text!r}"


def _other_subject(claim: Comparison, clause: Clause) -> Iterator[str]:
    """Only the outcome agrees. "The build succeeded" does not show that the tests pass."""
    states = [term for term in clause.terms if term.key in claim.confirmed and not term.value]
    rest = [term for term in clause.terms if term not in states]
    if not states or any(term.value or claim.is_in_sources(term) for term in rest):
        return
    for term in states:
        is_deed = term.stem in lexicon.LOADED - lexicon.OUTCOMES and not term.negated
        if is_deed and not claim.is_in_sources(term):
            yield f"no source has {term.text!r}"
    ours = [term for term in rest if term.stem not in lexicon.NO_SUBJECT]
    subjects = [
        term
        for _, given in claim.facts
        if given.outcome == clause.outcome
        for term in given.terms
        if not (term.value or term.key in given.field or term.text.isupper())
        and term.stem not in lexicon.NO_SUBJECT | lexicon.WAYS_OF_SPEAKING
    ]
    if ours and subjects and clause.outcome == "good":
        yield f"the source tells of {subjects[0].text!r}, not of {ours[0].text!r}"


def from_two_rows(claim: Comparison, clause: Clause) -> Iterator[str]:
    """The clause joins words that are each peculiar to another row."""
    for table in claim.index.tables:
        named = table.named_in(clause.text)
        if (
            len(named) > 1
            and not (claim.index.json_sources or clause.outcome)
            and (table.is_regular or table.columns)
            and "than" not in clause.words
        ):
            yield "no single row says it"
