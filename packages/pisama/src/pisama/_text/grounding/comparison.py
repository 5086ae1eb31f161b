"""One claim beside its nearest passages, and what the rules find there."""

from dataclasses import dataclass
from typing import Literal

from pisama._text.grounding import lexicon
from pisama._text.grounding.passages import Index, Passage
from pisama._text.grounding.reading import Clause, Term, read
from pisama._text.words import stem, words

Kind = Literal["outcome", "opposite", "negation", "flag", "value", "misplaced", "name", "role"]
Fact = tuple[Passage, Clause]

_UNINFORMATIVE = lexicon.FRAMING | lexicon.OWN_WORDS
_NO_TOPIC = lexicon.OUTCOMES | {stem("retry")}

_MOST_FACTS = 150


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
        del self.facts[_MOST_FACTS:]
        self.known = set().union(*(passage.concepts for passage in self.nearest))
        self.confirmed: set[str] = set()
        """The keys of the values and states that the sources bear out."""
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

    def seen(self, term: Term) -> bool:
        places = (self.known, self.confirmed, self.index.postings, self.asked.postings)
        return any(term.key in keys for keys in places)

    def fit(self, fact: Fact, clause: Clause, apart: Term | None = None) -> float:
        """How surely a source's clause speaks of the same thing as the claim's."""
        passage, given = fact
        return sum(
            (2 if term.value or term.text[0].isupper() else 1)
            * ((term.key in given.keys) + (term.key in passage.concepts))
            for term in clause.terms
            if term is not apart and (apart or term.stem not in _NO_TOPIC)
        )
