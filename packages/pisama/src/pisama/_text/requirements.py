"""What a request asks for, and what another text says about each part of it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pisama._text.topics import share, terms
from pisama._text.words import clauses, negated, sentences

_PART = r"(?i)\s(?:with|including|that|which|then|plus|as well as)\s|:\s|\s(?=without\s)"
_PREPOSITION = r"(?i)\s(?:for|to|in|on|of|from|by|at|into|via|using|when|if|after|before)\s"
_QUESTION = r"(?i)(?!(?:can|could|would|will) you\b).*\?$"
_AVOIDED = r"(?i)\b(?:avoid\w{0,3}|exclud\w+|allerg\w+|forbidden|prohibited|instead of)\b|-free\b"
_CANDIDATES = 8  # For each term, so that a look-up does not grow with the text.


class Statement(NamedTuple):
    """A clause, or an item of a list."""

    text: str
    terms: frozenset[str]
    denied: bool
    sentence: str


def statement(text: str, sentence: str = "") -> Statement:
    denied = negated(text) or bool(re.search(_AVOIDED, text))
    return Statement(text, frozenset(terms(text)), denied, sentence or text)


def statements(text: str) -> list[Statement]:
    return [
        statement(part.strip(" .!"), sentence.text)
        for sentence in sentences(text)
        for clause in clauses(sentence)
        for part in re.split(_PART, re.sub(r"(?i)^(?:and|but|so) ", "", clause.text.strip()))
        if part.strip(" .!")
    ]


def requirements(request: str) -> list[Statement]:
    """The things asked for. A prohibition is none, nor is a question: no answer need repeat it."""
    questions = {each.text for each in sentences(request) if re.match(_QUESTION, each.text)}
    asked = (each for each in statements(request) if each.sentence not in questions)
    return list({each.terms: each for each in asked if each.terms and not each.denied}.values())


class Account:
    """A text in which to look requirements up."""

    def __init__(self, text: str) -> None:
        self.statements = statements(text)
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, each in enumerate(self.statements):
            for term in each.terms:
                self._places[term].append(place)
        self.terms = frozenset(self._places)

    def about(self, wanted: Iterable[str]) -> list[Statement]:
        """The statements that have most of the terms first and, among equals, the latest."""
        hits = Counter(p for term in wanted for p in self._places.get(term, [])[-_CANDIDATES:])
        return [self.statements[place] for place in sorted(hits, key=lambda p: (-hits[p], -p))]

    def mentions(
        self, asked: list[Statement], common: Iterable[str] = ()
    ) -> Iterator[tuple[Statement, Statement | None]]:
        """Each requirement, and the statement that has its main noun or half of its own terms.

        A term that other requirements share, or that is `common`, does not single one out.
        """
        uses = Counter(term for each in asked for term in each.terms) + Counter(set(common))
        for each in asked:
            own = {term for term in each.terms if uses[term] == 1} or each.terms
            noun = own.intersection(terms(re.split(_PREPOSITION, each.text)[0])[-1:])
            found = self.about(own) if noun & self.terms or share(own, self.terms) >= 0.5 else []
            yield each, found[0] if found else None
