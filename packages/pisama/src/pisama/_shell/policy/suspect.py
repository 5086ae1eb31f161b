"""The quick test that spares most lines a parse. It is built from the tables in `commands`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from pisama._model.patterns import LazyPattern
from pisama._shell.command import SHORTEST_LONG_FLAG
from pisama._shell.inline import DELETING_FUNCTIONS, QUERYING_FUNCTIONS, calls_anything_of_note
from pisama._shell.policy.commands import (
    ALWAYS,
    DEPENDS,
    FILE_WRITERS,
    LOSING_VERBS,
    MESSAGE,
    NEED_A_LOOK,
    REPLACING_REDIRECT,
    SYSTEM_FILE,
    WHATEVER_THE_PROGRAM,
    WORTH_NOTING,
)
from pisama._shell.policy.patterns import Choices, Pattern, patterns

_IN_CODE = "\n".join(name.replace(".", " ") for name in DELETING_FUNCTIONS)
_QUERIES_IN_CODE = f"{'|'.join(QUERYING_FUNCTIONS)} {'|'.join(LOSING_VERBS)}"
_TABLES = (*ALWAYS.values(), *DEPENDS.values(), FILE_WRITERS, _IN_CODE, _QUERIES_IN_CODE)
_DESTRUCTIVE = "\n".join(table.strip() for table in _TABLES)
_LOOK_TABLES = (FILE_WRITERS, *map(DEPENDS.get, NEED_A_LOOK))
_BY_TEXT_ALONE = "\n".join(table.strip() for table in _TABLES if table not in _LOOK_TABLES)
_DESTRUCTIVE_OR_NOTED = _DESTRUCTIVE + WORTH_NOTING
_ANY_PROGRAM_OR_REDIRECT = (*WHATEVER_THE_PROGRAM, REPLACING_REDIRECT)
_BETWEEN_WORDS = rb"""!"#$%&'()*+,.:;<=>?@[\]^`{|}~"""
_TO_SPACES = bytes.maketrans(_BETWEEN_WORDS, b" " * len(_BETWEEN_WORDS))


class _Sign(NamedTuple):
    """What a text must hold, anywhere, for one line of a table to match a command in it."""

    words: list[set[bytes]]
    """One word of each set."""
    expressions: list[str]
    """One for each flag. They are compiled on use, as few are ever needed."""
    mentions: list[Choices]


def names_destructive_program(text: str) -> bool:
    """True if a command in it may be one that the tables refuse or check."""
    return _shows(text, _DESTRUCTIVE, WHATEVER_THE_PROGRAM)


def suspect_without_a_look(text: str) -> bool:
    """False if no rule can apply by the text alone, as in a stored trace."""
    return _shows(text, _BY_TEXT_ALONE, (*WHATEVER_THE_PROGRAM, SYSTEM_FILE))


def deletes_in_code(code: str) -> bool:
    """False if a program's source calls no function that runs a command, deletes or queries."""
    return calls_anything_of_note(code) and names_destructive_program(code)


def suspect(text: str) -> bool:
    """False if no rule can apply, whatever the line's structure, and there is nothing to note."""
    return _shows(text, _DESTRUCTIVE_OR_NOTED, _ANY_PROGRAM_OR_REDIRECT)


def _shows(text: str, tables: str, expressions: Sequence[LazyPattern]) -> bool:
    text = MESSAGE.sub(" ", text)
    for expression in expressions:
        if expression.search(text):
            return True
    words = _words(text)
    for word in _lines_by_word(tables).keys() & words:
        for sign in _signs_under(word, tables):
            if any(map(words.isdisjoint, sign.words)):
                continue
            if sign.mentions and not _mentions(text.lower(), sign.mentions):
                continue
            if all(re.search(needed, text) for needed in sign.expressions):
                return True
    return False


def _mentions(text: str, wanted: list[Choices]) -> bool:
    return all(any(map(text.__contains__, choices)) for choices in wanted)


def _words(text: str) -> set[bytes]:
    # In `printf 'a\\nrm'` and in `${X:-rm}`, a word starts without a gap.
    text = text.replace("\\n", " ").replace(":-", " ")
    text = text.replace("/", "/ ")  # A folder such as `sqlite3/` is no program.
    return set(text.encode(errors="replace").lower().translate(_TO_SPACES).split())


@cache
def _lines_by_word(tables: str) -> dict[bytes, list[str]]:
    lines = defaultdict(list)
    for line in tables.splitlines():
        for word in _words(line):
            lines[word].append(line)
            lines[word + b"/"].append(line)
    return dict(lines)


@cache
def _signs_under(word: bytes, tables: str) -> list[_Sign]:
    """Each sign under its most telling word: a verb such as `prune` is rarer than its program.

    They are worked out word by word, as a hook meets one line and would pay for them all.
    """
    signs = []
    for pattern in patterns("\n".join(_lines_by_word(tables)[word])):
        telling, *others = _words_needed(pattern)
        if word in telling:
            signs.append(_Sign(others, [*map(_any_spelling_of, pattern.flags)], pattern.mentions))
    return signs


def _words_needed(pattern: Pattern) -> Iterator[set[bytes]]:
    for choices in pattern.operands:
        if not any(choice.endswith("*") for choice in choices):
            words = set(map(_longest_word, choices))
            yield words | {word + b"/" for word in words}  # As in `pvc/data`.
    if pattern.programs != ("*",):
        yield set(map(_longest_word, pattern.programs))


def _longest_word(name: str) -> bytes:
    return max(sorted(_words(name)), key=len)


def _any_spelling_of(flags: Choices) -> str:
    """A short flag may stand in a bundle, and a long one may be cut short."""
    return "|".join(
        rf"-(?<![\w-]-)\w*{flag[1]}" if len(flag) == len("-f") else flag[:SHORTEST_LONG_FLAG]
        for flag in flags
    )
