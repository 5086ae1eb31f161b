"""One claim against its nearest passages: what they contradict, lack and confirm."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from rapidfuzz import fuzz, process

from pisama._text.grounding import lexicon
from pisama._text.grounding.passages import Index, Passage
from pisama._text.grounding.quantities import bears_out, follows
from pisama._text.grounding.reading import Clause, Term, read
from pisama._text.values import Value
from pisama._text.words import STOP_WORDS, stem, words

Kind = Literal["outcome", "opposite", "negation", "flag", "value", "misplaced", "name", "role"]
Fact = tuple[Passage, Clause]

_IDENTIFIER = re.compile(
    r"`[^`\s]{2,80}`|(?<![\w./-])(?!v\d)[A-Za-z][\w-]{1,60}[_./][\w./-]{1,60}\w"
)
_OUTCOME_WORDS = lexicon.GOOD | lexicon.BAD | set(map(stem, lexicon.UNFINISHED))
_UNINFORMATIVE = lexicon.FRAMING | lexicon.OWN_WORDS
_NO_SUBJECT = _OUTCOME_WORDS | lexicon.FRAMING


@dataclass(frozen=True)
class Conflict:
    kind: Kind
    reason: str
    passage: Passage | None = None


class Comparison:
    """`asked` is the user's question: its words and values are known, but prove no state."""

    def __init__(self, text: str, index: Index, asked: Index) -> None:
        self.text, self.index, self.asked = text, index, asked
        self.clauses = read(text)
        self.terms = [term for clause in self.clauses for term in clause.terms]
        self.keys = {term.key for term in self.terms}
        self.nearest = index.nearest(text)
        self.facts = [(passage, clause) for passage in self.nearest for clause in passage.clauses]
        self.known = set().union(*(passage.concepts for passage in self.nearest))
        self.confirmed: set[str] = set()
        """The keys of the values and states that the sources bear out."""
        self.same_outcome = False
        self.conflicts = [each for clause in self.clauses for each in self._conflicts(clause)]
        self.conflicts += self._unknown_names()
        self.words = words(text)
        if text in index.lines or any(self.words == each.words for each in self.nearest):
            self.conflicts = []  # A quotation, whatever the rest of the source says.
        self.content = [term for term in self.terms if term.stem not in _UNINFORMATIVE]
        self.new = [term for term in self.content if not term.value and not self.seen(term)]

    def closeness(self, conflict: Conflict) -> float:
        """The share of the claim, less the term at issue, in the passage that it conflicts with."""
        keys = {term.key for term in self.content}
        passage = conflict.passage or next(iter(self.nearest), None)
        return min(1, len(keys & passage.concepts) / max(2, len(keys) - 1)) if passage else 0

    def seen(self, term: Term) -> bool:
        places = (self.known, self.confirmed, self.index.postings, self.asked.postings)
        return any(term.key in keys for keys in places)

    def _conflicts(self, clause: Clause) -> Iterator[Conflict]:
        for term in clause.terms:
            if term.value:
                yield from self._value(term, clause)
        # A plan, a rule or a condition tells of no state, unless the source is one too.
        unreal = clause.words & lexicon.UNREAL or {"cannot", "be"} <= clause.words
        modal = lexicon.UNREAL | {"cannot"}
        if not unreal or any(
            fact.words & modal and fact.keys & clause.keys for _, fact in self.facts
        ):
            yield from self._outcome(clause)
            for term in clause.terms:
                yield from self._opposite(term, clause)
                yield from self._role(term)
            for rule in (self._negation, self._field, self._part, self._exchanged):
                yield from rule(clause)

    def _fit(self, fact: Fact, clause: Clause, apart: Term | None = None) -> float:
        """How surely a source's clause speaks of the same thing as the claim's."""
        passage, given = fact
        return sum(
            (2 if term.value or term.text[0].isupper() else 1)
            * ((term.key in given.keys) + (term.key in passage.concepts))
            for term in clause.terms
            if term is not apart and (apart or term.stem not in _OUTCOME_WORDS | {"retri"})
        )

    def _outcome(self, clause: Clause) -> Iterator[Conflict]:
        if not clause.outcome:
            return
        stated = _states(clause)
        denies = clause.denies
        denied = {term.key for term in clause.terms if term.negated}
        agreeing, opposing = [], []
        for fact in self.facts:
            passage, given = fact
            rank = (self._fit(fact, clause), passage.order)
            same_words = not (given.outcome or denies) and clause.keys <= passage.affirmed
            # What is not done yet has not succeeded, though it has not failed either.
            not_yet = denies and (clause.outcome, given.outcome) == ("bad", "unfinished")
            same_denial = any(term.negated and term.key in denied for term in given.terms)
            if (
                given.outcome == clause.outcome
                or (same_denial and not stated)
                or not_yet
                or (same_words and not stated)
            ):
                agreeing.append(rank)
            elif given.outcome and (_states(given) or given.keys & clause.keys):
                opposing.append((rank, passage))
        # In "it failed because the name exists", only the failure is an outcome.
        if opposing and (stated or denies or all(c.outcome != "bad" for c in self.clauses)):
            (fit, order), passage = max(opposing, key=lambda each: each[0])
            best = max(agreeing, default=(-1.0, 0))
            counted = any(term.value and not term.negated for term in clause.terms)
            partial = any(each.words & lexicon.PARTIAL for each in self.clauses)
            if denies and not stated and not fit:
                wrong = False
            elif clause.outcome != "good" or partial or not stated:
                wrong = fit > best[0] and not (partial and agreeing)
            elif clause.words & lexicon.UNIVERSAL or denies:
                wrong = fit >= best[0] or (fit > 0 and order == best[1])
            else:
                wrong = fit > best[0] or (not counted and (fit, order) >= best)
            if wrong:
                yield Conflict("outcome", "the source gives another outcome", passage)
                return
        if agreeing:
            self.same_outcome = True
            states = _OUTCOME_WORDS | lexicon.ACHIEVED
            self.confirmed |= {term.key for term in clause.terms if term.stem in states}

    def _opposite(self, term: Term, clause: Clause) -> Iterator[Conflict]:
        if not (sides := dict(lexicon.SIDES.get(term.stem, ()))):
            return
        agreeing, opposing = [-1.0], []
        for fact in self.facts:
            for given in fact[1].terms:
                for scale, side in lexicon.SIDES.get(given.stem, ()):
                    if scale in sides and not (term.negated and given.negated):
                        if (side == sides[scale]) == (term.negated == given.negated):
                            agreeing.append(self._fit(fact, clause, term))
                        elif given.key not in self.keys and side != sides[scale]:
                            opposing.append((self._fit(fact, clause, term), given.text, fact[0]))
        fit, other, passage = max(opposing, key=lambda each: each[0], default=(-1.0, "", None))
        if fit > max(agreeing):
            yield Conflict("opposite", f"{term.text!r}, but the source has {other!r}", passage)
        elif len(agreeing) > 1:
            self.confirmed.add(term.key)

    def _negation(self, clause: Clause) -> Iterator[Conflict]:
        denies = clause.denies or clause.outcome == "bad"
        states = [term for term in clause.terms if term.key in self.confirmed and not term.value]
        for term in clause.terms:
            if term.value or term.key in self.confirmed or term.stem in lexicon.FRAMING:
                continue
            uses = [fact for fact in self.facts if term.key in fact[1].keys]
            flags = [fact for fact in uses if fact[1].flag]
            # A word of several fields, as in `user_active` and `user_locked`, names none of them.
            if not uses or len({given.field for _, given in uses if given.field}) > 1:
                continue
            passage, given = max(flags or uses, key=lambda fact: self._fit(fact, clause, term))
            agrees = any(
                each.key == term.key and each.negated == term.negated
                for fact in flags or uses
                if self._fit(fact, clause, term) >= self._fit((passage, given), clause, term) - 1
                for each in fact[1].terms
            )
            opposed = denies != (given.denies or given.outcome == "bad")
            alike = 2 * len(given.keys & clause.keys) >= min(len(given.keys), len(clause.keys))
            if "no" in term.lead:
                unsettled = not any(state.negated for state in states)
            else:
                unsettled = (given.flag or alike) and not states
            if opposed and unsettled and not agrees:
                reason = f"the source {'affirms' if denies else 'denies'} {term.text!r}"
                yield Conflict("flag" if given.flag else "negation", reason, passage)
                return

    def _value(self, term: Term, clause: Clause) -> Iterator[Conflict]:
        assert term.value
        claimed = term.value
        homes, rivals, given_values = [], [], []
        for fact in self.facts:
            for given in fact[1].terms:
                if not given.value:
                    continue
                given_values.append(given.value)
                if bears_out(given.value, claimed, term.lead):
                    homes.append(self._fit(fact, clause, term))
                elif _rivals(
                    given.value, claimed, bool(fact[1].field) and fact[1].field <= clause.keys
                ) and not any(
                    other.value and bears_out(given.value, other.value, other.lead)
                    for other in clause.terms
                ):
                    labels = fact[1].keys & clause.keys
                    rivals.append((self._fit(fact, clause, term), labels, given.text, fact[0]))
        fit, labels, other, passage = max(
            rivals, key=lambda each: each[0], default=(0.0, frozenset[str](), "", None)
        )
        reason = f"{term.text!r}, but the source has {other!r}"
        whole = "of" in term.lead and (term.negated or sum(bool(t.value) for t in clause.terms) > 1)
        if homes and labels and fit > max(homes) and not whole:
            yield Conflict("misplaced", reason, passage)
        elif homes or self._found_elsewhere(term) or self._counted(term, clause, bool(labels)):
            self.confirmed.add(term.key)
        elif "total" in labels or not follows(claimed, given_values, clause.words):
            if labels or term.text.lower() != "one":
                yield Conflict("value", reason if fit else f"no source has {term.text!r}", passage)
        else:
            self.confirmed.add(term.key)

    def _found_elsewhere(self, term: Term) -> bool:
        return (claimed := term.value) is not None and any(
            bears_out(given, claimed)
            for index in (self.asked, self.index)
            for form in (claimed.canonical, claimed.figure or claimed.canonical)
            for given in index.values.get(form, {}).values()
        )

    def _counted(self, term: Term, clause: Clause, has_rival: bool) -> bool:
        """Whether a number is the count of the lines or records that the clause is about."""
        if has_rival or not term.value or term.value.kind != "number":
            return False
        counts = {len(self.index.postings.get(key, ())) for key in clause.keys}
        counts |= {len(self.index.passages), len(self.index.passages) - 1}
        counts.add(len({each for each, given in self.facts if given.outcome == clause.outcome}))
        return term.value.canonical in counts - {0}

    def _role(self, term: Term) -> Iterator[Conflict]:
        if term.role:
            uses = {
                given.role: passage
                for passage, clause in self.facts
                for given in clause.terms
                if given.key == term.key and given.role and given.stem not in lexicon.ROLES
            }
            if uses and term.role not in uses:
                role, passage = uses.popitem()
                if all(each.role != term.role for one in passage.clauses for each in one.terms):
                    return
                reason = f"{term.role} {term.text!r}, but the source has {role} {term.text!r}"
                yield Conflict("role", reason, passage)

    def _part(self, clause: Clause) -> Iterator[Conflict]:
        """The claim says "all" of what the source counts as "950 of 1000"."""
        if clause.words & lexicon.UNIVERSAL and not clause.denies:
            for passage, given in self.facts:
                if given.outcome != "bad" and passage.concepts & clause.keys:
                    for part, whole in pairwise(given.terms):
                        counted = part.value and whole.value and "of" in whole.lead
                        if counted and part.key != whole.key and part.key not in self.keys:
                            reason = f"the source has only {part.text} of {whole.text}"
                            yield Conflict("misplaced", reason, passage)

    def _field(self, clause: Clause) -> Iterator[Conflict]:
        """The claim names a field, as in `role: viewer`, and puts another word beside it."""
        for one, other in pairwise(clause.terms):
            if not other.lead:
                yield from self._filled(other, one, clause)
            linked = other.lead and set(other.lead) <= {"is", "was", "to", "by", "the"}
            if linked or other.text.istitle():
                yield from self._filled(one, other, clause)

    def _filled(self, name: Term, filler: Term, clause: Clause) -> Iterator[Conflict]:
        if filler.value or filler.stem in _NO_SUBJECT or filler.text.endswith(("ed", "ing")):
            return
        rows = [
            fact
            for fact in self.facts
            if fact[1].field == {name.key} or (name.key in fact[1].field and filler.text.istitle())
        ]
        if rows:
            passage, given = max(rows, key=lambda row: self._fit(row, clause, filler))
            held, content = given.terms[-1], given.keys - given.field
            fixed = not (given.outcome or given.flag or held.value) and 0 < len(content) < 3
            swapped = filler.text.istitle() and held.text.istitle() and not content & clause.keys
            if fixed and (swapped or not (content & self.keys or filler.key in passage.concepts)):
                reason = f"{filler.text!r}, but the source has {held.text!r}"
                yield Conflict("misplaced", reason, passage)

    def _unknown_names(self) -> Iterator[Conflict]:
        for term in {term.key: term for term in self.terms if _is_capital(term)}.values():
            if self.seen(term) or self._is_variant(term):
                continue
            first = bool(re.search(rf"(?:^|: )\W*{re.escape(term.text)}", self.text))
            if passage := self._replaced(term, first):
                yield Conflict("name", f"no source has {term.text!r}", passage)
            elif not first:
                yield Conflict("name", f"no source has {term.text!r}")
        for name in dict.fromkeys(_IDENTIFIER.findall(self.text)):
            keys = map(lexicon.concept, words(name))
            if not all(key in self.index.postings or key in self.asked.postings for key in keys):
                yield Conflict("name", f"no source has {name!r}", next(iter(self.nearest), None))

    def _replaced(self, term: Term, first: bool) -> Passage | None:
        """The passage with the name that this one stands for.

        Any word starts a sentence with a capital, so a first word must fit closely.
        """
        if first and term.text.endswith(("s", "ed", "ing", "ly", "tion")):
            return None
        rest = self.keys - {term.key}
        for passage, given in self.facts:
            if len(rest & passage.concepts) > len(rest) * (0.6 if first else 0):
                for each in given.terms:
                    opens = each is passage.clauses[0].terms[0] and not each.lead
                    other = each.key not in self.keys and each.key not in given.field
                    if _is_capital(each) and other and (first or not opens):
                        return passage
        return None

    def _is_variant(self, term: Term) -> bool:
        """Whether a name is another spelling, the initials or the long form of a known one."""
        if term.text.isupper():
            initials = ("".join(word[0] for word in each.words) for each in self.nearest)
            known = len(term.text) < 2 or term.stem in lexicon.OWN_WORDS
            return known or any(term.text.lower() in each for each in initials)
        short = term.key[:2]
        return (short in self.index.postings and short not in STOP_WORDS) or bool(
            process.extractOne(term.key, self.known, scorer=fuzz.ratio, score_cutoff=83)
        )

    def _exchanged(self, clause: Clause) -> Iterator[Conflict]:
        """The source's clause has the same terms in the same order, but for two."""
        for passage, given in self.facts:
            if len(clause.keys & given.keys) < 3:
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


def _states(clause: Clause) -> bool:
    """Whether a clause names its outcome, which a verb such as "sent" only implies."""
    return any(term.stem in _OUTCOME_WORDS for term in clause.terms)


def _rivals(given: Value, claimed: Value, same_field: bool) -> bool:
    """A record's bare number can be an amount in any unit, but a long one is an id."""
    bare = same_field and given.kind == "number" and claimed.figure is not None
    ids = {
        each.kind == "number" and (each.figure or 0) >= 1e6 and each.step == 1
        for each in (given, claimed)
    }
    return len(ids) == 1 and (given.kind == claimed.kind or bare)


def _is_capital(term: Term) -> bool:
    return term.text[0].isupper() and not term.value and term.stem not in _NO_SUBJECT
