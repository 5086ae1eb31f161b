"""One claim beside its nearest passages, and what the rules find there."""

from dataclasses import dataclass
from typing import Literal

from pisama._text.grounding import lexicon
from pisama._text.grounding.passages import Index, Passage
from pisama._text.grounding.reading import Clause, Term, read
from pisama._text.words import stem, words

Kind = Literal[
    "outcome",
    "opposite",
    "negation",
    "flag",
    "unset",
    "value",
    "misplaced",
    "name",
    "role",
    "rows",
    "lines",
]
Fact = tuple[Passage, Clause]

_UNINFORMATIVE = lexicon.FRAMING | lexicon.OWN_WORDS
_NO_TOPIC = lexicon.OUTCOMES | {stem("retry")}

_MOST_FACTS = 150


@dataclass(frozen=True)
class Conflict:
    kind: Kind
    reason: str
    passage: Passage | None = None
    term: Term | None = None


class Comparison:
    """`asked` is the user's question: its words and values are known, but prove no state."""

    def __init__(self, text: str, index: Index, asked: Index) -> None:
        self.text, self.index, self.asked = text, index, asked
        self.clauses = read(text)
        self.terms = [term for clause in self.clauses for term in clause.terms]
        self.keys = {term.key for term in self.terms}
        self.nearest = index.nearest(text)
        self.facts = [(passage, clause) for passage in self.nearest for clause in passage.clauses]
        del self.facts[_MOST_FACTS:]
        self.known = set().union(*(passage.concepts for passage in self.nearest))
        self.confirmed: set[str] = set()
        """The keys of the values and states that the sources bear out."""
        self.derived: dict[Clause, Passage] = {}
        """The clauses that follow from the rows of a table, with those rows."""
        self.disputed: list[Term] = []
        """Values that no passage on the subject has, where one of those has another."""
        self._homes: dict[Clause, Fact] = {}
        self.same_outcome = False
        self.conflicts: list[Conflict] = []
        self.words = words(text)
        self.content = [term for term in self.terms if term.stem not in _UNINFORMATIVE]

    @property
    def new(self) -> list[Term]:
        """The words that no source has or bears out."""
        return [term for term in self.content if not term.value and not self.seen(term)]

    def closeness(self, conflict: Conflict) -> float:
        """The share of the claim, less the term at issue, in the passage that it conflicts with."""
        keys = {term.key for term in self.content}
        passage = conflict.passage or next(iter(self.nearest), None)
        return min(1, len(keys & passage.concepts) / max(2, len(keys) - 1)) if passage else 0

    @property
    def is_quotation(self) -> bool:
        """A quotation holds, whatever the rest of its source says."""
        return self.text in self.index.lines or any(self.words == p.words for p in self.nearest)

    def is_in_sources(self, term: Term) -> bool:
        if term.key in self.known or term.key in self.index.postings:
            return True
        return any(term.is_implied_by(passage.words) for passage in self.nearest)

    def seen(self, term: Term) -> bool:
        return (
            self.is_in_sources(term)
            or term.key in self.confirmed
            or term.key in self.asked.postings
        )

    def home(self, clause: Clause) -> Fact:
        """The source's clause that has most of the claim's. Values count double."""

        def weight(keys: frozenset[str]) -> int:
            return sum(2 if term.value else 1 for term in clause.terms if term.key in keys)

        if clause not in self._homes:
            ranks = {passage: weight(passage.concepts) for passage in self.nearest}
            self._homes[clause] = max(self.facts, key=lambda f: (ranks[f[0]], weight(f[1].keys)))
        return self._homes[clause]

    def fit(self, fact: Fact, clause: Clause, apart: Term | None = None) -> float:
        """How surely a source's clause speaks of the same thing as the claim's."""
        passage, given = fact
        concepts, fit = passage.concepts, 0
        for term in clause.terms:
            if term.key in concepts and term is not apart and (apart or term.stem not in _NO_TOPIC):
                weight = 2 if term.value or term.text[0].isupper() else 1
                fit += weight * (1 + (term.key in given.keys))
        return fit
