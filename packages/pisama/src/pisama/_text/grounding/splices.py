"""Claims that have a sentence's words, but join them as the sentence does not.

Each rule yields why. None proves a claim wrong.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from pisama._text.grounding import lexicon
from pisama._text.grounding.comparison import Comparison
from pisama._text.grounding.reading import Clause, Term
from pisama._text.words import vocabulary

_CONDITIONS = vocabulary("if unless whether until before")
_LINKS = _CONDITIONS | vocabulary("after because when since")
_ONE_WAY_LINKS = ("than", "because", "after", "before")
_SUBJECT_PRONOUNS = vocabulary("he she they we")
_NEIGHBOURS = 2
_ARTICLES = vocabulary("a an the")
_OPPOSITE_LEADS = [
    (vocabulary("from since after"), vocabulary("to into until before within")),
    (vocabulary("more"), vocabulary("less fewer")),
    (vocabulary("for"), vocabulary("against")),
    (vocabulary("in on at"), vocabulary("until since")),
    (vocabulary("and"), vocabulary("or")),
]


class _Part(NamedTuple):
    """A clause, or the piece of one that a word such as "after" opens."""

    terms: list[Term]
    has_no_subject: bool

    @property
    def links(self) -> frozenset[str]:
        return _LINKS.intersection(self.terms[0].lead)

    def position(self, term: Term) -> int | None:
        return next((at for at, each in enumerate(self.terms) if each.key == term.key), None)


def spliced_prose(claim: Comparison, clause: Clause) -> Iterator[str]:
    passage, _ = claim.home(clause)
    parts = _parts(passage.clauses)
    yield from _from_two_parts(claim, clause, parts)
    yield from _from_a_condition(claim, clause, parts)
    yield from _from_a_relative_clause(claim, clause, parts)
    yield from _turned_round(clause, parts)
    yield from _subject_from_behind(clause, [term for part in parts for term in part.terms])
    yield from _moved(clause, passage.clauses)
    yield from _other_voice(clause, [term for part in parts for term in part.terms])
    yield from _swapped_round_a_link(claim, passage.clauses)


def _parts(clauses: Sequence[Clause]) -> list[_Part]:
    parts: list[_Part] = []
    for clause in clauses:
        parts.append(_Part(clause.terms[:1], bool(parts) and clause.continues))
        for term in clause.terms[1:]:
            if _LINKS.isdisjoint(term.lead):
                parts[-1].terms.append(term)
            else:
                parts.append(_Part([term], has_no_subject=False))
    return parts


def _from_two_parts(claim: Comparison, clause: Clause, parts: list[_Part]) -> Iterator[str]:
    """From "settings are erased, but the firmware is kept" comes no "the firmware is erased"."""
    before = claim.terms[: claim.terms.index(clause.terms[0])][-1:]
    linked = before if _LINKS.intersection(clause.terms[0].lead) else []
    places = {
        term: [at for at, part in enumerate(parts) if part.position(term) is not None]
        for term in (*linked, *clause.terms)
    }
    for first, second in pairwise(term for term, found in places.items() if found):
        if first.value and not second.lead and places[second][0] < places[first][0]:
            continue  # "It opened 40 stores and closed 12" leaves the noun out.
        joins = (
            _may_join(claim, second, parts[there], there - here)
            or _is_object_of(second, parts[there], parts[here], there - here)
            for here in places[first]
            for there in places[second]
        )
        if not any(joins):
            yield f"the source does not join {first.text!r} and {second.text!r}"


def _may_join(claim: Comparison, term: Term, part: _Part, distance: int) -> bool:
    """Whether a term of this part may follow one from a part that lies so far before it."""
    if not distance:
        return True
    if part.links.intersection(term.lead):
        return abs(distance) == 1  # A reason or a time belongs to the part beside it.
    if distance < 0 and _SUBJECT_PRONOUNS.intersection(part.terms[0].lead):
        return False
    skipped = part.terms[: part.position(term)]
    rivals = [each for each in skipped if each.key not in claim.keys and not _is_aside(each)]
    return not rivals or (part.has_no_subject and "but" not in part.terms[0].lead)


def _is_object_of(term: Term, part: _Part, relative: _Part, distance: int) -> bool:
    """As the valley is in "she found a valley, which he dismissed"."""
    return distance == -1 and "which" in relative.terms[0].lead and bool(part.position(term))


def _is_aside(term: Term) -> bool:
    is_filler = term.stem in lexicon.FILLERS and "the" not in term.lead
    return is_filler or term.text.endswith("ly") or term.stem in lexicon.STAND_INS


def _from_a_condition(claim: Comparison, clause: Clause, parts: list[_Part]) -> Iterator[str]:
    """ "Tests are needed before it can ship" does not say that it can ship."""
    if _LINKS.intersection(claim.words):
        return
    elsewhere = {term.key for part in parts if not part.links for term in part.terms}
    for part in parts:
        taken = {term.key for term in part.terms} & (clause.keys - elsewhere)
        is_unreal = any(lexicon.UNREAL.intersection(term.lead) for term in part.terms)
        if (conditions := part.links & _CONDITIONS) and is_unreal and len(taken) > 1:
            yield f"the source has it only after {min(conditions)!r}"


def _from_a_relative_clause(claim: Comparison, clause: Clause, parts: list[_Part]) -> Iterator[str]:
    """In "otters eat urchins, which graze", it is not the otters that graze."""
    for main, relative in pairwise(parts):
        verb, noun = relative.terms[0], main.terms[-1]
        tells_of_noun = verb.lead[:1] == ("which",) and not (noun.value or noun.lead[:1] == ("in",))
        takes_verb = verb.text.islower() and verb.key in clause.keys - {
            term.key for term in main.terms
        }
        if tells_of_noun and takes_verb and noun.key not in claim.keys:
            yield f"the source says this of {noun.text!r}"


def _turned_round(clause: Clause, parts: list[_Part]) -> Iterator[str]:
    """ "B eats A" for "A eats B"."""
    for before, verb, after in zip(clause.terms, clause.terms[1:], clause.terms[2:], strict=False):
        for part in parts:
            first, second, third = (part.position(term) for term in (after, verb, before))
            if first is None or second is None or third is None or not first < second < third:
                continue
            theirs = part.terms[second : second + 2]
            if all(_ARTICLES.issuperset(term.lead) for term in (verb, after, *theirs)):
                yield f"the source has {verb.text!r} the other way round"


def _subject_from_behind(clause: Clause, theirs: list[Term]) -> Iterator[str]:
    """From "A won the race, ahead of B" comes no "B won the race"."""
    place = {term.key: at for at, term in reversed(list(enumerate(theirs)))}
    shared = [term for term in clause.terms if term.key in place]
    turn = next((b for a, b in pairwise(shared) if place[b.key] < place[a.key]), None)
    if turn is None or turn is shared[-1] or turn.lead or shared[0] is not clause.terms[0]:
        return
    verb, doers = theirs[place[turn.key]], theirs[: place[turn.key]]
    is_active = verb.is_past and turn.is_past and lexicon.BE.isdisjoint(verb.lead)
    has_agent = any("by" in term.lead for term in theirs[place[turn.key] :])
    if is_active and not has_agent and doers and clause.keys.isdisjoint(t.key for t in doers):
        yield f"the source says this of {doers[-1].text!r}"


def _moved(clause: Clause, clauses: Sequence[Clause]) -> Iterator[str]:
    """Words that touch may change places only if they are neighbours in the source too.

    "The train to Porto" gives "the Porto train". "Sales rose on demand for laptops" gives no
    "laptop sales".
    """
    theirs = [term for each in clauses for term in each.terms]
    place = {term.key: at for at, term in enumerate(theirs)}
    nouns = {t.key for t in theirs if t is theirs[0] or _ARTICLES.intersection(t.lead)}
    for first, noun in pairwise(clause.terms):
        if noun.lead or noun.key not in nouns or first.value or first.key not in place:
            continue
        first_use = next(at for at, term in enumerate(theirs) if term.key == first.key)
        if first_use - place[noun.key] > _NEIGHBOURS and not first.is_past:
            yield f"the source does not join {first.text!r} and {noun.text!r}"


def _other_voice(clause: Clause, theirs: list[Term]) -> Iterator[str]:
    """ "A caused B" for "A was caused by B"."""
    for one, other in ((clause.terms, theirs), (theirs, clause.terms)):
        place = {term.key: at for at, term in enumerate(other)}
        for at, (verb, doer) in enumerate(pairwise(one[1:])):
            keys = one[at].key, verb.key, doer.key
            if not (
                lexicon.BE.intersection(verb.lead) and "by" in doer.lead and {*keys} <= place.keys()
            ):
                continue
            first, second, third = (place[key] for key in keys)
            if first < second < third and lexicon.BE.isdisjoint(other[second].lead):
                is_active = not any("by" in term.lead for term in other[second:])
                if is_active and not doer.value:
                    yield f"the source has {verb.text!r} the other way round"


def _swapped_round_a_link(claim: Comparison, theirs: Sequence[Clause]) -> Iterator[str]:
    """ "A because B" for "B because A"."""
    for link in _ONE_WAY_LINKS:
        our_head, our_tail = _sides(claim.clauses, link)
        their_head, their_tail = _sides(theirs, link)
        if our_head & (their_tail - their_head) and our_tail & (their_head - their_tail):
            yield f"the source has the two sides of {link!r} the other way round"


def _sides(clauses: Sequence[Clause], link: str) -> tuple[set[str], set[str]]:
    """The keys from the link to the end of its clause come second; all others first."""
    head: set[str] = set()
    tail: set[str] = set()
    for clause in clauses:
        side = head
        for term in clause.terms:
            side = tail if link in term.lead else side
            side.add(term.key)
    return head, tail


def other_lead(claim: Comparison, clause: Clause) -> Iterator[str]:
    """ "From March" for "until March"."""
    for term in clause.terms:
        uses = [each for _, given in claim.facts for each in given.terms if each.key == term.key]
        leads = [
            {*each.lead, each.role} if claim.index.tool_like else {*each.lead} for each in uses
        ]
        for one, other in _OPPOSITE_LEADS:
            for ours, theirs in ((one, other), (other, one)):
                said = ours.intersection(term.lead)
                if said and leads and all(each & theirs and not each & ours for each in leads):
                    yield f"the source does not have {min(said)!r} before {term.text!r}"


def crossed(claim: Comparison, clause: Clause) -> Iterator[str]:
    """From "ann: approved, bo: declined" comes no "Bo approved"."""
    if not claim.facts:
        return
    for name, deed in pairwise(clause.terms):
        if not name.text.istitle() or name.lead or deed.value or not deed.text.endswith("ed"):
            continue
        pairs = [
            (before.key, after.key)
            for passage in claim.nearest
            for before, after in pairwise(t for each in passage.clauses for t in each.terms)
        ]
        partners = {a for a, b in pairs if b == deed.key}
        is_known = any(name.key in pair for pair in pairs)
        in_a_clause = any({name.key, deed.key} <= given.keys for _, given in claim.facts)
        if is_known and partners and name.key not in partners and not in_a_clause:
            own = {given.field for _, given in claim.facts if deed.key in given.keys}
            if not any(own):  # A field such as `status: shipped` tells of the whole record.
                yield f"the source does not say {deed.text!r} of {name.text!r}"
