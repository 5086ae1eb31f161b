"""The notation of the tables in `commands`.

A line gives the program, then operands that follow each other, then conditions in any order:

    a|b       either word
    erase*    a word with any ending. As the program, `*` is any that may run a task
    -f        this flag is given, alone, in a bundle or cut short
    !-n       this flag is not given
    ~delete   this text occurs in the arguments or the input, in any case
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from pisama._shell.command import options

Choices = tuple[str, ...]

_TAKE_A_VALUE = ("--namespace", "--context", "--name", "--exclude", "-e", "-o")
READING_VERBS = ("get", "list", "show", "describe", "select", "plan", "logs", "ls")
_MOST_OPERANDS = 20


class Pattern(NamedTuple):
    programs: Choices
    operands: list[Choices]
    flags: list[Choices]
    absent_flags: list[str]
    mentions: list[Choices]

    def matches(self, name: str, args: Sequence[str], stdin: str = "") -> bool:
        """For git, the arguments start at the verb."""
        if not _fits(name, self.programs):
            return False
        if name == "git" and not (args and _fits(args[0], self.operands[0])):
            return False
        if not self._may_have_operands(args):
            return False
        # `-n` names a namespace, unless the line knows it as the flag of a dry run.
        given = options(args, _TAKE_A_VALUE if self.absent_flags else (*_TAKE_A_VALUE, "-n"))
        if given.has(*self.absent_flags) or not self._has_operands(given.operands):
            return False
        for choices in self.flags:
            if not any(flag in args or ("=" not in flag and given.has(flag)) for flag in choices):
                return False
        text = " ".join([*args, stdin]).lower() if self.mentions else ""
        return all(any(each in text for each in choices) for choices in self.mentions)

    def _may_have_operands(self, args: Sequence[str]) -> bool:
        """Spares most commands the parsing of their options."""
        text = " ".join(args).lower()
        return all(any(each.rstrip("*") in text for each in choices) for choices in self.operands)

    def _has_operands(self, given: Sequence[str]) -> bool:
        kinds = (word.lower().partition("/")[0] for word in given[:_MOST_OPERANDS])  # `pvc/data`
        # What follows a verb that only reads is a name, even if it is `destroy`.
        words = list(takewhile(lambda word: word not in READING_VERBS, kinds))
        starts = range(len(words) - len(self.operands) + 1)
        return any(all(map(_fits, words[start:], self.operands)) for start in starts)


def _fits(word: str, choices: Choices) -> bool:
    parts = word.split(",", _MOST_OPERANDS)  # `pod,pvc`
    starts = _starts_among(choices)
    return any(part in choices or part.startswith(starts) for part in parts)


@cache
def _starts_among(choices: Choices) -> tuple[str, ...]:
    return tuple(choice[:-1] for choice in choices if choice.endswith("*"))


@cache
def patterns(table: str) -> list[Pattern]:
    return [_pattern(*line.split()) for line in table.strip().splitlines()]


def _pattern(program: str, *terms: str) -> Pattern:
    return Pattern(
        programs=_choices(program),
        operands=[_choices(term) for term in terms if term[0] not in "-!~"],
        flags=[_choices(term) for term in terms if term[0] == "-"],
        absent_flags=[term[1:] for term in terms if term[0] == "!"],
        mentions=[_choices(term[1:]) for term in terms if term[0] == "~"],
    )


def _choices(term: str) -> Choices:
    return tuple(term.split("|"))


class Index:
    """Finds the tables that have a line for a command."""

    def __init__(self, tables: Mapping[str, str]) -> None:
        self._by_program: dict[str, list[tuple[str, Pattern]]] = defaultdict(list)
        for key, table in tables.items():
            for pattern in patterns(table):
                for program in pattern.programs:
                    self._by_program[program].append((key, pattern))

    def __contains__(self, program: str) -> bool:
        return program in self._by_program

    def keys_for(self, name: str, args: Sequence[str], stdin: str = "") -> list[str]:
        lines = self._by_program.get(name, ())
        return list(dict.fromkeys(key for key, line in lines if line.matches(name, args, stdin)))
