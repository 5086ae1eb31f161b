"""A claim or a source passage as clauses of terms, with what each clause affirms and denies."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Literal

from pisama._text.grounding import lexicon
from pisama._text.values import Value, values
from pisama._text.words import STOP_WORDS, Piece, clauses, stem, words

Outcome = Literal["good", "bad", "unfinished"]

_WORD = re.compile(r"[^\W_]+(?:['\u2019][a-z]{1,2}\b)?")
_NEXT_FIELD = re.compile(
    r"(?<=[:=])( ?[^\s:=,]{1,40}) +(?=[A-Za-z_]\w{0,29}(?:=|: ))|: (?=[a-z]{3,20} [$€£]?\d)"
)
_FLAG = re.compile(
    r"(?:[:=]\W{0,3}(?:(true|yes)|false|no|none|null|off|0(?: ?(?:%|m?s|seconds))?)|[a-z] 0)"
    r"[\"'}\s.]{0,9}$",
    re.IGNORECASE,
)
_ONE_AS_PRONOUN = re.compile(
    r"(?i)(?:est|er|\b(?:the|th[ia][st]|every|each|which|no|[a-z]+st)) one\b"
)
_EXPLAINING_COLON = re.compile(r": (?=(?:an?|the|it|we|i|they|there) )")
_CONTINUES = re.compile(
    r"(?:(?:and|but) (?:ha[sd]|have|is|are|was|were|can|will|does|\w{2,20}ed)|with|at|for|in)\b"
    r"|(?:and|but) [a-z]{3,20}s (?!are|were|have|is|was)|\W{0,3}\d"
)
_MARKS = {"->": " to ", "→": " to ", "(": "; ", ")": "; ", "**": ""}
_DONE = r"(?:ed|ent|ilt|id|ound|ten|exists)$"
_NEGATION_REACH = 3


@dataclass(slots=True, eq=False)
class Term:
    """A content word or a value."""

    text: str
    key: str
    stem: str
    lead: tuple[str, ...]
    """The small words since the term before."""
    value: Value | None = None
    negated: bool = False
    role: str | None = None
    """`from` or `to`, where the term is one end of a move or a change."""

    def is_in_name(self, clause: "Clause") -> bool:
        """Whether it is a number such as the 2 of `node-2`."""
        spellings = (*(f"{mark}{self.text}" for mark in "-_#"), f"{self.text}_")
        return bool(self.value) and any(each in clause.text for each in spellings)

    def is_count(self, clause: "Clause") -> bool:
        if not self.value or (self.value.kind, self.value.step) != ("number", 1):
            return False
        is_pronoun = self.text.lower() == "one" and _ONE_AS_PRONOUN.search(clause.text)
        return not (is_pronoun or self.is_in_name(clause))

    def is_implied_by(self, said: list[str]) -> bool:
        return self.stem in lexicon.IMPLIED_BY and not lexicon.IMPLIED_BY[self.stem].isdisjoint(
            said
        )

    @property
    def is_past(self) -> bool:
        """By its form alone. An irregular verb does not start with its stem."""
        word = self.text.lower()
        is_irregular = not word.startswith(self.stem[:-1]) and not word.endswith(("s", "ing"))
        is_regular = word.endswith("ed") and not word.endswith("eed")
        return word.isalpha() and (is_irregular or is_regular)

    @property
    def bound(self) -> int:
        """1 after words such as "more than", -1 after "under", and else 0."""
        return next((lexicon.BOUNDS[word] for word in self.lead if word in lexicon.BOUNDS), 0)


@dataclass(slots=True, eq=False)
class Clause:
    text: str
    terms: list[Term]
    keys: frozenset[str]
    words: frozenset[str]
    outcome: Outcome | None
    field: frozenset[str]
    """The keys of the name before the colon, in a clause such as `status: open`."""
    flag: bool
    """It is a field that holds yes or no."""
    denies: bool

    @property
    def concepts(self) -> frozenset[str]:
        """Those of the small words too."""
        return frozenset(map(lexicon.concept, self.words))

    @property
    def continues(self) -> bool:
        """It has no subject but that of the clause before, as in "and has a piano"."""
        return bool(_CONTINUES.match(self.text))


def read(text: str) -> list[Clause]:
    for mark, plain in _MARKS.items():
        text = text.replace(mark, plain)
    text = _NEXT_FIELD.sub(r"\1; ", lexicon.plainly(_EXPLAINING_COLON.sub("; ", text)))
    found: list[Clause] = []
    denied = False
    for piece in clauses(Piece(text, 0, len(text))):
        # One denial covers a list: "no tests, docs or types".
        listed = denied and re.match(r"(?!but|and)[\w ,-]{0,90}\bn?or\b", text[piece.start :])
        if (clause := _clause(piece.text, bool(listed))).terms:
            found.append(clause)
            denied = clause.terms[-1].negated and not clause.flag
    return found


def _clause(text: str, denied: bool) -> Clause:
    terms: list[Term] = []
    lead: list[str] = []
    said = set()
    reach, role = _NEGATION_REACH * denied, None
    for written, word, value in _tokens(text):
        said.add(word)
        role = lexicon.ROLES.get(word, role)
        if word in lexicon.DENIALS or (word == "or" and terms and terms[-1].negated):
            reach = {"none": 6, "non": 2}.get(word, _NEGATION_REACH)
        if word in STOP_WORDS and stem(word) not in lexicon.BAD:
            lead.append(word)
            continue
        key = str(value.figure or value.canonical) if value else lexicon.concept(word)
        if written.istitle() and terms and terms[-1].value and "of" in terms[-1].lead:
            reach = 0  # The next column, as in `0/1 Pending`.
        negated = reach > 0 and word not in lexicon.DENIALS
        terms.append(Term(written, key, stem(word), tuple(lead), value, negated, role))
        if value and value.key in (("number", 0), ("percent", 0)):
            reach = 2
        elif not (value and "of" in lead):  # "0 of 3 pods ready"
            reach -= 1
        lead, role = [], lexicon.ROLES.get(word)
    if (flag := _FLAG.search(text)) and not flag[1]:
        for term in terms[-4:]:
            term.negated = True
    if terms and {"nothing", "none"}.intersection(lead):  # As in "it deleted nothing".
        terms[-1].negated = True
    keys, outcome = frozenset(term.key for term in terms), _outcome(terms)
    field = frozenset(map(lexicon.concept, words(text.replace("=", ": ").rpartition(": ")[0])))
    denies = any(term.negated for term in terms)
    return Clause(text, terms, keys, frozenset(said), outcome, field, bool(flag), denies)


def _tokens(text: str) -> Iterator[tuple[str, str, Value | None]]:
    """Each word or value: as written, in lower case, and the value if it is one."""
    start = 0
    for value in [*values(text), None]:
        for written in _WORD.findall(text, start, value.start if value else len(text)):
            plain = written.isalpha() and written.islower()
            for word in [written] if plain else words(written):
                yield written, word, None
        if value:
            written, start = text[value.start : value.end], value.end
            yield written, written.lower(), value


def _outcome(terms: list[Term]) -> Outcome | None:
    found: set[Outcome] = set()
    for term in terms:
        if term.stem in lexicon.BAD:
            found.add("good" if term.negated else "bad")
        elif term.stem in lexicon.GOOD and term.text != "fix":
            if term.text.lower() in ("fixed", "resolved") and not term.negated:
                return "good"  # The fault that the clause names is over.
            found.add("bad" if term.negated else "good")
        elif term.text.lower() in lexicon.UNFINISHED and not term.negated:
            found.add("unfinished")
        elif term.stem == "skip" and not (term.negated or any(map(_is_figure, terms))):
            found.add("unfinished")  # A skipped step is not done; a few skipped tests are normal.
    if not found:
        found = {
            "bad" if term.negated else "good"
            for term in terms
            if term.stem in lexicon.ACHIEVED and (re.search(_DONE, term.text) or "not" in term.lead)
        }
    return worst_outcome(found)


def _is_figure(term: Term) -> bool:
    return term.value is not None and term.value.figure is not None


def worst_outcome(found: Container[Outcome | None]) -> Outcome | None:
    worst_first: tuple[Outcome, ...] = ("bad", "unfinished", "good")
    return next((outcome for outcome in worst_first if outcome in found), None)
