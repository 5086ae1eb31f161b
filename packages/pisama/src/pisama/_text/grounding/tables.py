"""The rows in a tool's output: lists of JSON records, tables, and runs of lines of one shape."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from pisama._text.grounding import lexicon
from pisama._text.grounding.reading import Clause, Outcome, read, worst_outcome
from pisama._text.values import Value, values
from pisama._text.words import STOP_WORDS, stem, words

CELL_BREAK = re.compile(r" *[|\t] *| {2,}|(?<!\d),(?=\S)|,(?=\S)(?!\d{3}\b(?!,))")
COLUMN_NAME = re.compile(r"(?:[^\d:=.]|(?<=[A-Za-z])\d{1,3}){1,40}")
_NO_ROW = re.compile(r"(?i)\s*(?:[$>#] |totals?\b|\(\d+ rows?\)|[\W_]*$)")
_LONG_NAME = re.compile(r"\w(?:[\w.@+-]{0,80}\w)?")
_DAYS = re.compile(r"\b(\d{1,4})d\b")
_YES_NO = {"true": True, "yes": True, "t": True, "false": False, "no": False, "f": False}
# Reading a row is slow, and no agent counts or ranks more by eye.
_MOST_ROWS = 300
_LONGEST_CELL = 300
_LONGEST_PROPERTY = 60
_MOST_TABLES = 20
_SHORTEST_ABBREVIATION = 4


class Column(NamedTuple):
    name: str
    """Empty where the rows have no header."""
    kind: str
    position: int
    """Among the values of this kind in the cell."""

    def is_named_by(self, keys: frozenset[str]) -> bool:
        """A header may cut a word short, as `Cover` does."""
        own = keys_of(self.name)
        starts = tuple(key for key in own if len(key) >= _SHORTEST_ABBREVIATION)
        return any(key in own or key.startswith(starts) for key in keys)


@dataclass(eq=False)
class Row:
    cells: dict[str, str]

    @property
    def text(self) -> str:
        return ", ".join(f"{name}: {cell}" if name else cell for name, cell in self.cells.items())

    @cached_property
    def flags(self) -> dict[str, bool]:
        """The keys of the columns that hold yes or no, with this row's answer."""
        return {
            key: _YES_NO[cell.lower()]
            for name, cell in self.cells.items()
            if cell.lower() in _YES_NO
            for key in keys_of(name)
        }

    @cached_property
    def keys(self) -> frozenset[str]:
        """All that is true of the row: the words of its cells, and the flags that are set."""
        plain = " ".join(cell for cell in self.cells.values() if cell.lower() not in _YES_NO)
        plain += " ".join(["", *self._states])
        return keys_of(plain) | {key for key, is_set in self.flags.items() if is_set}

    @cached_property
    def _states(self) -> list[str]:
        """The cells in plain words, each read as the value of a field: `up` gives `online`."""
        return [lexicon.plainly(f"is {cell}") for cell in self.cells.values()]

    @cached_property
    def outcome(self) -> Outcome | None:
        clauses = (clause for cell in self._states for clause in read(cell))
        return worst_outcome({clause.outcome for clause in clauses})

    @cached_property
    def values(self) -> dict[Column, Value]:
        found: dict[Column, Value] = {}
        for name, cell in self.cells.items():
            seen: Counter[str] = Counter()
            for value in _measures(_DAYS.sub(r"\1 days", cell)):
                kind = _kind(value)
                found[Column(name, kind, seen[kind])] = value
                seen[kind] += 1
        return found


@dataclass
class Table:
    rows: list[Row]
    source: int
    is_regular: bool
    """It has named columns, so that its rows surely are things of one kind."""

    @cached_property
    def columns(self) -> list[Column]:
        """Those in which every row has a value, and not all the same."""
        return [
            column
            for column in self.rows[0].values
            if all(column in row.values for row in self.rows)
            and len({row.values[column].canonical for row in self.rows}) > 1
        ]

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset[str]().union(*(row.keys.union(row.flags) for row in self.rows))

    @cached_property
    def common_keys(self) -> frozenset[str]:
        return self.keys.intersection(*(row.keys for row in self.rows))

    @cached_property
    def _label_columns(self) -> list[str]:
        """Those that tell the rows apart. A status that two rows share does not."""
        return [
            name
            for name, cell in self.rows[0].cells.items()
            if cell.lower() not in _YES_NO
            and len({row.cells.get(name) for row in self.rows}) == len(self.rows)
        ]

    def label_of(self, row: Row) -> str:
        return " ".join(row.cells.get(name, "") for name in self._label_columns)

    @cached_property
    def _labels(self) -> dict[str, Row]:
        """The names and words that only one row has."""
        owners: dict[str, set[Row]] = {}
        for row in self.rows:
            for label in _labels_in(self.label_of(row)):
                owners.setdefault(label, set()).add(row)
        return {label: rows.pop() for label, rows in owners.items() if len(rows) == 1}

    def named_in(self, text: str) -> list[Row]:
        """The rows that a text names. A whole name such as `a.log` beats one of its words."""
        found = [
            (label, self._labels[label]) for label in _labels_in(text) if label in self._labels
        ]
        whole = [row for label, row in found if not label.isalpha()]
        return list(dict.fromkeys(whole or [row for _, row in found]))


def tally(clauses: list[Clause], source: int) -> Table | None:
    """A line such as `48 added, 112 removed`, as a table with a row for each amount."""
    rows = [Row({"": clause.text}) for clause in clauses if len(_measures(clause.text)) == 1]
    return Table(rows, source, is_regular=False) if len(rows) > 1 else None


def keys_of(text: str) -> frozenset[str]:
    return frozenset(lexicon.concept(word) for word in words(text) if _is_word(word))


def _is_word(word: str) -> bool:
    return word not in STOP_WORDS and not word.isdigit()


def _labels_in(text: str) -> list[str]:
    """Names such as `node-2`, and plain words. A state such as "failed" names no row."""
    names = [name for name in _LONG_NAME.findall(text.lower()) if name[0].isalpha()]
    plain = [word for word in words(text) if word.isalpha() and _is_word(word) and len(word) > 1]
    plain = [word for word in plain if stem(word) not in lexicon.OUTCOMES]
    return [name for name in names if not name.isalpha()] + plain


def _measures(cell: str) -> list[Value]:
    """The amounts, dates and times of a cell. The 2 of `node-2` is none."""
    return [
        value
        for value in values(cell)
        if value.kind != "code" and cell[max(0, value.start - 1) : value.start] not in ("-", "_")
    ]


def _kind(value: Value) -> str:
    return "number" if value.kind == "bytes" else value.kind  # `du` writes 220M beside 1.4G.


def read_tables(sources: list[str]) -> list[Table]:
    found = (
        Table(rows, number, is_regular=all("" not in row.cells for row in rows))
        for number, source in enumerate(sources)
        for rows in _rows_of(source.strip("\ufeff \r\n\t"))
        if 1 < len(rows) <= _MOST_ROWS
    )
    return [table for _, table in zip(range(_MOST_TABLES), found, strict=False)]


def _rows_of(source: str) -> Iterator[list[Row]]:
    lines = source.splitlines()
    if source.startswith(("{", "[")):
        for documents in (source, f"[{','.join(filter(None, lines))}]"):
            try:
                return iter(list(_json_rows(json.loads(documents))))
            except (ValueError, RecursionError):
                continue
    if len(lines) > _MOST_ROWS * 2:
        return iter([])
    return _text_rows([line for line in lines if not _NO_ROW.match(line)])


def _json_rows(data: object) -> Iterator[list[Row]]:
    if isinstance(data, list) and len(data) <= _MOST_ROWS:
        yield [Row(_cells(item)) for item in data]
    elif isinstance(data, dict):
        kinds = {type(item) for item in data.values()}
        if kinds == {dict} or kinds <= {int, float}:  # A name for each record, or for each amount.
            yield [Row({"": name} | _cells(item)) for name, item in data.items()]
        for item in data.values():
            yield from _json_rows(item)


def _cells(item: object) -> dict[str, str]:
    """A long text, such as a comment, is no property that rows have or lack."""
    fields = item if isinstance(item, dict) else {"value": item}
    cells = {name or "value": str(value) for name, value in fields.items()}
    return {name: cell for name, cell in cells.items() if len(cell) <= _LONGEST_PROPERTY}


def _text_rows(lines: list[str]) -> Iterator[list[Row]]:
    loose = []
    for width, run in groupby(lines, key=lambda line: len(_split(line))):
        header, *body = block = list(run)
        names = _split(header)
        if width > 1 and _is_header(names, body):
            yield [Row(dict(zip(names, _split(line), strict=True))) for line in body]
        else:
            loose += [" ".join(line.split()) for line in block if len(line) <= _LONGEST_CELL]
    if len(loose) > 1 and not _is_prose(loose):
        for _, alike in groupby(loose, key=lambda line: list(map(_kind, _measures(line)))):
            yield [Row({"": line}) for line in alike]


def _split(line: str) -> list[str]:
    return CELL_BREAK.split(line.strip(" |")[:_LONGEST_CELL])


def _is_header(names: list[str], body: list[str]) -> bool:
    """In `api  up` above `db  up`, the first line is a row like the next."""
    below = {cell for line in body for cell in _split(line)}
    are_words = all(map(COLUMN_NAME.fullmatch, names)) and below.isdisjoint(names)
    return are_words and lexicon.OUTCOMES.isdisjoint(stem(name.lower()) for name in names[-1:])


def _is_prose(lines: list[str]) -> bool:
    return not lexicon.is_tool_like(words(" ".join(lines)))
