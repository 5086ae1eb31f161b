"""The user's `allow_commands` and `deny_commands`. Both match word by word."""

import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import pairwise

from pisama._shell.command import Command

# With one of these, a word reaches further than it seems to: `scratch/a:main`, `tmp/../..`.
_REACH_FURTHER = (":", "..", "$")
_TAKE_NO_VALUE = ("--force", "--hard", "--all", "--recursive", "--yes", "--delete", "--global")
_MOST_WORDS = 2_000


def is_allowed(command: Command, globs: Sequence[str]) -> bool:
    """A pattern must account for each word. Flags may stand anywhere, and `*` is one word."""
    return any(_covers(_words(glob), words) for glob in globs for words in _spellings(command))


def is_denied(command: Command, globs: Sequence[str]) -> bool:
    """A pattern matches whatever else is given, and with its flags in any order or spelling."""
    return any(_occurs(_words(glob), words) for glob in globs for words in _spellings(command))


@lru_cache(maxsize=256)
def _words(glob: str) -> list[str]:
    try:
        return shlex.split(glob.replace("\\", "\\\\"))
    except ValueError:
        return glob.split()  # A lone quote is meant as itself.


def _spellings(command: Command) -> Iterator[list[str]]:
    plain = [command.name, *command.args]
    yield plain
    yield list(command.argv)
    yield from ([wrapper, *plain] for wrapper in command.wrappers)
    if writes := [word for each in command.redirects if each.writes for word in each]:
        yield [*command.argv, *writes]


def _is_flag(word: str) -> bool:
    return word.startswith("-") and word not in ("-", "--")


def _covers(pattern: list[str], words: list[str]) -> bool:
    if len(pattern) != len(words):
        return False
    if all(map(_fits_closely, words, pattern)):
        return True
    return all(map(_fits_closely, _flags_last(words), _flags_last(pattern)))


def _flags_last(words: list[str]) -> list[str]:
    return [*(word for word in words if not _is_flag(word)), *sorted(filter(_is_flag, words))]


def _fits_closely(word: str, glob: str) -> bool:
    if any(word.count(each) > glob.count(each) for each in _REACH_FURTHER):
        return False
    return word == glob or fnmatchcase(word, glob)


def _occurs(pattern: list[str], words: list[str]) -> bool:
    if not (pattern and words):
        return False
    if fnmatchcase(f"{' '.join(words)} ", f"{' '.join(pattern)} *"):
        return True
    if not fnmatchcase(words[0], pattern[0]):
        return False
    wanted, given = _taken_apart(pattern[1:]), _taken_apart(words[1:_MOST_WORDS])
    leading = []
    while wanted and not _is_flag(wanted[0]):
        leading.append(wanted.pop(0))
    return _starts_with(leading, given) and _has_options(wanted, given)


def _taken_apart(words: Sequence[str]) -> list[str]:
    """`--context=prod` and `-rf` are two words each."""
    parts: list[str] = []
    for word in words:
        if word.startswith("--"):
            parts += filter(None, word.split("=", 1))
        elif _is_flag(word) and word[1:].isalpha():
            parts += (f"-{letter}" for letter in word[1:])
        else:
            parts += word.split("=", 1) if _is_flag(word) else [word]
    return parts


def _starts_with(verbs: list[str], given: list[str]) -> bool:
    """Whether these are the first operands. A word after a flag may be that flag's value."""
    remaining, skips_any, previous = list(verbs), False, ""
    for word in given:
        while remaining[:1] == ["*"]:
            remaining, skips_any = remaining[1:], True
        if not remaining:
            break
        if fnmatchcase(word, remaining[0]):
            remaining, skips_any = remaining[1:], False
        elif not (skips_any or _is_flag(word) or _is_flag(previous)):
            return False
        previous = word
    return not set(remaining) - {"*"}


def _has_options(wanted: list[str], given: list[str]) -> bool:
    for previous, glob in pairwise(["", *wanted]):
        is_value = previous.startswith("--") and not previous.startswith(_TAKE_NO_VALUE)
        if is_value and not _is_flag(glob):
            following = pairwise(given)
            candidates = [word for flag, word in following if fnmatchcase(flag, previous)]
        else:
            candidates = given
        if glob != "*" and not any(fnmatchcase(word, glob) for word in candidates):
            return False
    return True
