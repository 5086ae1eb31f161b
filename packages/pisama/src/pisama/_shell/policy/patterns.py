"""The notation of the rule tables, and the cheap test that spares most commands a parse."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import takewhile
from string import punctuation
from typing import NamedTuple

from pisama._shell.command import options
from pisama._shell.policy.rules import DEVICE, HTTP_CLIENTS, RULES, SQL_CLIENTS

# The words without which the judge's own rules find nothing.
_SIGNS = f"""rm|rmdir|rd|del|ri|rimraf|rmtree|rmsync|rmdirsync|remove-item|remove_tree
    shred|mv|chmod|chown|chgrp|kill
    find|rsync delete|del
    git checkout|restore|switch|push|branch|update-ref
    {"|".join(HTTP_CLIENTS)} delete|xdelete|mutation
    git reset hard|har|ha
    git worktree force|forc|for|fo|f|ff
    {"|".join(SQL_CLIENTS)} drop|dropdatabase|truncate|delete|deletemany|remove|flushall|flushdb"""
# Everyday words, which count only where this follows them in the same command.
_ONLY_BEFORE = {
    b"push": r"[^;&|]{0,200}\s(?!-[uq] |--set-up|--tags|--quiet|--no-verify)[-+:$'\"]",
    b"branch": r"[^;&|]{0,200}\s-\w*-?[dD]",
    b"checkout": r"(?! (?:-b [\w/-]+(?: \w[\w/-]*)?|main|master) *(?:2>&1 *)?(?:$|[;&|\n]))",
    b"clean": r"(?:[^;&|]{0,200}\s-|\W*(?:$|[;&|\n]))",
    b"tree": r"[( ]['\"]",
    b"worktree": r"\W+remove",
    b"kill": r"[^;&|]{0,300}-1",
    b"read": r"\W+tree",
    b"update": r"(?:\W+ref|[^;&|]{0,100}\s--?[cC])",
}
_VALUED = ("--namespace", "--context", "--name", "--exclude", "-e", "-o")
_READS = ("get", "list", "show", "describe", "select", "plan", "logs", "ls")
_MAX_OPERANDS = 20
_FORKS = r"\(\)\s*\{\s*[\w:.]+\s*\|"
_SEPARATORS = bytes.maketrans(punctuation.encode(), b" " * len(punctuation))


class Pattern(NamedTuple):
    rule: str
    words: list[list[str]]
    flags: list[list[str]]
    absent: list[str]

    def matches(self, name: str, args: Sequence[str]) -> bool:
        """For git, the arguments start at the verb."""
        program, *wanted = self.words
        if not _fits(name, program) or (name == "git" and not _fits("".join(args[:1]), wanted[0])):
            return False
        given = options(args, _VALUED if self.absent else (*_VALUED, "-n"))
        # Both `pod,pvc` and `pvc/data` name a kind of resource.
        operands = [word.lower().partition("/")[0] for word in given.operands]
        # What follows a verb that only reads is a name, even if it is `destroy`.
        operands = list(takewhile(lambda word: word not in _READS, operands[:_MAX_OPERANDS]))
        starts = range(len(operands) - len(wanted) + 1)
        return (
            any(all(map(_fits, operands[start:], wanted)) for start in starts)
            and all(
                any(flag in args or ("=" not in flag and given.has(flag)) for flag in either)
                for either in self.flags
            )
            and not given.has(*self.absent)
        )


def _fits(word: str, choices: list[str]) -> bool:
    return any(
        part == each or (each[-1] == "*" and part.startswith(each[:-1]))
        for part in word.split(",", _MAX_OPERANDS)
        for each in choices
    )


@cache
def patterns(table: str, rule: str = "") -> list[Pattern]:
    return [
        Pattern(
            rule,
            [term.split("|") for term in terms if term[0] not in "-!"],
            [term.split("|") for term in terms if term[0] == "-"],
            [term[1:] for term in terms if term[0] == "!"],
        )
        for terms in map(str.split, table.splitlines())
    ]


@cache
def by_program() -> dict[str, list[Pattern]]:
    index = defaultdict(list)
    for name, rule in RULES.items():
        for pattern in patterns(rule.commands, name):
            for program in pattern.words[0]:
                index[program].append(pattern)
    return dict(index)


def _tokens(text: str) -> list[bytes]:
    return text.encode(errors="replace").lower().translate(_SEPARATORS).split()


@cache
def _signs() -> dict[bytes, list[list[set[bytes]]]]:
    """For each telling token, the sets of other tokens of which a line must hold one each."""
    index = defaultdict(list)
    for table in (_SIGNS, *(rule.commands for rule in RULES.values())):
        for programs, *operands in (pattern.words for pattern in patterns(table)):
            whole = [each for each in operands if "*" not in "".join(each)]
            needed = [{_tokens(word)[0] for word in each} for each in whole]
            for program in map(_tokens, programs):
                # A verb such as `prune` is rarer than its program.
                telling, *rest = [*needed, *({token} for token in reversed(program))]
                for token in telling:
                    index[token].append(rest)
    return dict(index)


def suspect(text: str) -> bool:
    """False if no rule can apply, whatever the line's structure."""
    tokens, signs = set(_tokens(text.replace("--format", ""))), _signs()
    for word in _ONLY_BEFORE.keys() & tokens:
        if not re.search(word.decode() + _ONLY_BEFORE[word], text):
            tokens.remove(word)
    for token in signs.keys() & tokens:
        for needed in signs[token]:
            if not any(map(tokens.isdisjoint, needed)):
                return True
    if ".git/" in text or (b"dev" in tokens and re.search(DEVICE, text)):
        return True
    return "()" in text and bool(re.search(_FORKS, text))
