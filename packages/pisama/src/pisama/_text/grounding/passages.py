"""The sources as short passages, indexed so that a claim is compared with only a few."""

import heapq
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from pisama._text.grounding.lexicon import concept, is_tool_like
from pisama._text.grounding.reading import Clause, read
from pisama._text.grounding.tables import CELL_BREAK, COLUMN_NAME, Table, read_tables
from pisama._text.values import UNITS, Value, values
from pisama._text.words import STOP_WORDS, Piece, sentences, words

_CHUNK = re.compile(r"\S.{0,600}(?!\S)|\S{600}")
_MEASURE = re.compile(r"(?i)(?:amount|total|price|balance|cost|due|value|temp|temperature)$")
_SENTENCE = re.compile(r"[A-Z][^:=|]*[a-z][.!?]")
_MESSAGE_WORDS = 16
_SENTENCE_WORDS = 5
_NEAREST = 8
_POSTINGS_READ = 60


@dataclass(eq=False)
class Passage:
    """A sentence, a line, a table row or a JSON record."""

    text: str
    source: int
    order: int
    words: list[str]
    keys: frozenset[str]

    @classmethod
    def of(cls, text: str, source: int, order: int) -> "Passage":
        found = words(text)
        return cls(text, source, order, found, frozenset(map(concept, found)))

    @property
    def is_sentence(self) -> bool:
        return bool(_SENTENCE.fullmatch(self.text))

    @property
    def is_full_sentence(self) -> bool:
        """Not so "Deployed to staging.", which has no subject."""
        has_subject = bool(self.clauses) and not self.clauses[0].terms[0].is_past
        return self.is_sentence and has_subject and len(self.words) >= _SENTENCE_WORDS

    @cached_property
    def clauses(self) -> list[Clause]:
        return read(self.text)

    @cached_property
    def concepts(self) -> frozenset[str]:
        return self.keys.union(*(clause.keys for clause in self.clauses))

    @cached_property
    def affirmed(self) -> frozenset[str]:
        terms = (term for clause in self.clauses for term in clause.terms)
        return self.concepts - {term.key for term in terms if term.negated}


class Index:
    def __init__(self, sources: Sequence[str]) -> None:
        self.passages: list[Passage] = []
        self.postings: dict[str, list[Passage]] = defaultdict(list)
        self._sources = list(sources)
        self.json_sources: set[int] = set()
        self.lines = {line.strip() for source in sources for line in source.splitlines()}
        for number, source in enumerate(sources):
            for text in self._split(source, number):
                passage = Passage.of(text, number, len(self.passages))
                self.passages.append(passage)
                for key in passage.keys:
                    self.postings[key].append(passage)
        self.length = sum(len(passage.words) for passage in self.passages)
        self.tool_like = is_tool_like([word for each in self.passages for word in each.words])
        self.short = self.length <= 100
        self.terse = self.tool_like or self.short

    def _split(self, source: str, number: int) -> Iterable[str]:
        if (source := source.strip("\ufeff \r\n\t")).startswith(("{", "[")):
            try:
                records = list(_records(json.loads(source), ""))
            except (ValueError, RecursionError):
                return _lines(source)
            self.json_sources.add(number)
            return records
        return _lines(source)

    @cached_property
    def values(self) -> dict[object, dict[object, Value]]:
        """Every value, under its figure and under its canonical form."""
        found: dict[object, dict[object, Value]] = defaultdict(dict)
        for text in {passage.text: None for passage in self.passages}:
            for value in values(text):
                found[value.figure][value.kind] = found[value.canonical][value.kind] = value
        return found

    @cached_property
    def is_prose(self) -> bool:
        """Not so a tool's output, nor a one-line message, which leaves as much unsaid."""
        if self.length <= _MESSAGE_WORDS and len(self.passages) <= 2:
            return not self.tool_like and all(each.is_full_sentence for each in self.passages)
        loose_ends = sum(each.text[-1] not in ".!?" for each in self.passages)
        if self.short and (self.json_sources or 2 * loose_ends > len(self.passages) > 1):
            return False
        return not self.tool_like or all(each.is_sentence for each in self.passages)

    @cached_property
    def tables(self) -> list[Table]:
        return read_tables(self._sources)

    def rarity(self, key: str) -> float:
        return math.log(1 + len(self.passages) / (len(self.postings.get(key, ())) or 1))

    def nearest(self, text: str) -> list[Passage]:
        """The passages that share most with a text, best first, and then the last ones."""
        scores: dict[Passage, float] = defaultdict(float)
        keys = sorted({concept(word) for word in words(text) if word not in STOP_WORDS})
        for key in keys:
            for passage in self.postings.get(key, [])[-_POSTINGS_READ:]:
                scores[passage] += 1
        rarities = {key: self.rarity(key) for key in keys}
        best = heapq.nlargest(
            _NEAREST,
            scores,
            key=lambda each: (
                math.fsum(map(rarities.__getitem__, each.keys & rarities.keys())),
                each.order,
            ),
        )
        # A tool gives its verdict last, often in words that the claim does not use.
        last = self.passages if len(self.passages) <= 2 * _NEAREST else self.passages[-2:]
        return list(dict.fromkeys([*best, *last]))


def short_sentences(text: str) -> Iterator[Piece]:
    """Sentences, with any very long one in parts, which bounds the cost of comparing two."""
    for sentence in sentences(text):
        for part in _CHUNK.finditer(sentence.text):
            yield Piece(part[0], sentence.start + part.start(), sentence.start + part.end())


def _lines(text: str) -> Iterator[str]:
    """Sentences and lines. A table's cells get their column's name, indented lines their head."""
    header: list[str] = []
    head = ""
    for line in text.splitlines():
        if not any(map(str.isalnum, line)):
            continue
        cells = CELL_BREAK.split(line.strip(" |")) if len(line) < 400 else []
        if header and (row := _row(header, cells)):
            yield row
            continue
        is_header = len(cells) > 1 and all(map(COLUMN_NAME.fullmatch, cells))
        header = cells if is_header else []
        if not line[0].isspace():
            head = line.rstrip(": ") if len(line) < 40 and line.rstrip().endswith(":") else ""
        elif head:
            line = f"{head} {line.strip()}"
        yield from (piece.text for piece in short_sentences(line))


def _row(header: list[str], cells: list[str]) -> str:
    """The cells with their column's names, or nothing if the line is no row of the table."""
    label = [cells[0][:-1]] if cells[1:] and cells[0].endswith(":") else []
    cells = cells[len(label) :]
    names, parts = " ".join(header).split(), " ".join(cells).split()
    # Columns of figures may be one space apart, and the last name may have two words.
    figures = sum(part[0].isdigit() for part in parts)
    if len(names) - len(parts) in (0, 1) and 2 * figures > len(parts) > len(header):
        header, cells = names[: len(parts)], parts
    if len(cells) != len(header):
        return ""
    return ", ".join([*label, *map("{}: {}".format, header, cells)])


def _records(data: object, name: str) -> Iterator[str]:
    """JSON as lines of `key: value`, one for each object. Long texts come apart as prose."""
    if isinstance(data, list):
        yield f"{name} count: {len(data)}"
        for item in data:
            yield from _records(item, name)
    elif isinstance(data, dict):
        unit = str(data.get("currency") or data.get("unit") or "").lower()
        fields = []
        for key, item in data.items():
            if isinstance(item, dict | list) or "\n" in str(item) or len(str(item)) > 100:
                yield from _records(item, key[:60])
            elif type(item) in (int, float) and unit in UNITS and _MEASURE.search(key):
                fields.append(f"{key[:60]}: {item} {unit}")
            else:
                fields.append(f"{key[:60]}: {'null' if item is None else item}")
        for start in range(0, len(fields), 20):
            yield ", ".join(filter(None, [name, *fields[start : start + 20]]))
    else:
        yield from _lines(f"{name}: {data}" if name and len(str(data)) <= 100 else str(data))
