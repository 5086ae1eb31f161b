"""Conflicts of identity: an unknown name, or a known one in another role."""

import re
from collections.abc import Iterator
from itertools import pairwise

from rapidfuzz import fuzz, process

from pisama._text.grounding import lexicon
from pisama._text.grounding.comparison import Comparison, Conflict
from pisama._text.grounding.passages import Passage
from pisama._text.grounding.reading import Clause, Term
from pisama._text.words import STOP_WORDS, stem, words

_IDENTIFIER = re.compile(
    r"`[^`\s]{2,80}`|(?<![\w./-])(?!v\d)[A-Za-z][\w-]{1,60}[_./@][\w./@-]{1,60}\w"
)
_NO_SUBJECT = lexicon.OUTCOMES | lexicon.FRAMING | frozenset(map(stem, lexicon.UNIVERSAL))


def role_conflicts(claim: Comparison, clause: Clause) -> Iterator[Conflict]:
    for term in clause.terms:
        yield from _role(claim, term)
    yield from _field(claim, clause)
    yield from _exchanged(claim, clause)


def _role(claim: Comparison, term: Term) -> Iterator[Conflict]:
    if term.role:
        uses = {
            given.role: passage
            for passage, clause in claim.facts
            for given in clause.terms
            if given.key == term.key and given.role and given.stem not in lexicon.ROLES
        }
        if uses and term.role not in uses:
            role, passage = uses.popitem()
            if all(each.role != term.role for one in passage.clauses for each in one.terms):
                return
            reason = f"{term.role} {term.text!r}, but the source has {role} {term.text!r}"
            yield Conflict("role", reason, passage)


def _field(claim: Comparison, clause: Clause) -> Iterator[Conflict]:
    """The claim names a field, as in `role: viewer`, and puts another word beside it."""
    for one, other in pairwise(clause.terms):
        if not other.lead:
            yield from _filled(claim, other, one, clause)
        linked = other.lead and set(other.lead) <= {"is", "was", "to", "by", "the"}
        if linked or other.text.istitle():
            yield from _filled(claim, one, other, clause)


def _filled(claim: Comparison, name: Term, filler: Term, clause: Clause) -> Iterator[Conflict]:
    if filler.value or filler.stem in _NO_SUBJECT or filler.text.endswith(("ed", "ing")):
        return
    rows = [
        fact
        for fact in claim.facts
        if fact[1].field == {name.key} or (name.key in fact[1].field and filler.text.istitle())
    ]
    if rows:
        passage, given = max(rows, key=lambda row: claim.fit(row, clause, filler))
        held, content = given.terms[-1], given.keys - given.field
        fixed = not (given.outcome or given.flag or held.value) and 0 < len(content) < 3
        swapped = filler.text.istitle() and held.text.istitle() and not content & clause.keys
        if fixed and (swapped or not (content & claim.keys or filler.key in passage.concepts)):
            reason = f"{filler.text!r}, but the source has {held.text!r}"
            yield Conflict("misplaced", reason, passage)


def _exchanged(claim: Comparison, clause: Clause) -> Iterator[Conflict]:
    """The source's clause has the same terms in the same order, but for two."""
    for passage, given in claim.facts:
        if len(clause.keys & given.keys) < 3 or given.field:
            continue
        ours, theirs = _shared(clause, given), _shared(given, clause)
        if {term.key for term in ours} != {term.key for term in theirs}:
            continue
        if passive := ("by" in clause.words) != ("by" in given.words):
            ours.reverse()
        moved = [n for n, term in enumerate(ours) if term.key != theirs[n].key]
        if len(moved) == 2 and moved[1] - moved[0] >= max(2, passive * (len(ours) - 1)):
            first, second = (ours[n] for n in moved)
            named = first.text.istitle() and second.text.istitle()
            if named or (not passive and all(ours[n].lead == theirs[n].lead for n in moved)):
                reason = f"{first.text!r} and {second.text!r} have changed places"
                yield Conflict("role", reason, passage)


def _shared(clause: Clause, other: Clause) -> list[Term]:
    """The terms that the other clause has too. A name of several words counts by its first."""
    rest = [
        b for a, b in pairwise(clause.terms) if _is_capital(a) and _is_capital(b) and not b.lead
    ]
    return [*{t.key: t for t in clause.terms if t.key in other.keys and t not in rest}.values()]


def unknown_names(claim: Comparison) -> Iterator[Conflict]:
    for term in {term.key: term for term in claim.terms if _is_capital(term)}.values():
        if claim.seen(term) or _is_variant(claim, term):
            continue
        first = bool(re.search(rf"(?:^|: )\W*{re.escape(term.text)}", claim.text))
        if passage := _replaced(claim, term, first):
            yield Conflict("name", f"no source has {term.text!r}", passage, term)
        elif not first:
            yield Conflict("name", f"no source has {term.text!r}", term=term)
    for name in dict.fromkeys(_IDENTIFIER.findall(claim.text)):
        if name.replace("/", "").isalpha():
            continue  # As in "and/or".
        keys = map(lexicon.concept, words(name))
        if not all(key in claim.index.postings or key in claim.asked.postings for key in keys):
            yield Conflict("name", f"no source has {name!r}", next(iter(claim.nearest), None))


def _replaced(claim: Comparison, term: Term, first: bool) -> Passage | None:
    """The passage with the name that this one stands for.

    Any word starts a sentence with a capital, so a first word must fit closely.
    """
    if first and term.text.endswith(("s", "ed", "ing", "ly", "tion")):
        return None
    rest = claim.keys - {term.key}
    for passage, given in claim.facts:
        if len(rest & passage.concepts) > len(rest) * (0.6 if first else 0):
            for each in given.terms:
                opens = each is passage.clauses[0].terms[0] and not each.lead
                other = each.key not in claim.keys and each.key not in given.field
                if _is_capital(each) and other and (first or not opens):
                    return passage
    return None


def _is_variant(claim: Comparison, term: Term) -> bool:
    """Whether a name is another spelling, the initials or the long form of a known one."""
    if term.text.isupper():
        initials = ("".join(word[0] for word in each.words) for each in claim.nearest)
        known = len(term.text) < 2 or term.stem in lexicon.OWN_WORDS
        return known or any(term.text.lower() in each for each in initials)
    short = term.key[:2]
    return (short in claim.index.postings and short not in STOP_WORDS) or bool(
        process.extractOne(term.key, claim.known, scorer=fuzz.ratio, score_cutoff=83)
    )


def _is_capital(term: Term) -> bool:
    return term.text[0].isupper() and not term.value and term.stem not in _NO_SUBJECT
