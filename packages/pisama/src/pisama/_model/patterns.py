"""Regular expressions that cost nothing until they are used."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any


class LazyPattern:
    """Compiled on first use: most rules are loaded for traces that give them nothing to match.

    From then on its methods are the compiled pattern's own, so that they cost no more.
    """

    def __init__(self, pattern: str, flags: int = 0) -> None:
        self.pattern = pattern
        self._flags = flags

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, self._flags)

    @cached_property
    def search(self) -> Callable[[str], re.Match[str] | None]:
        return self.compiled.search

    @cached_property
    def match(self) -> Callable[[str], re.Match[str] | None]:
        return self.compiled.match

    @cached_property
    def fullmatch(self) -> Callable[[str], re.Match[str] | None]:
        return self.compiled.fullmatch

    @cached_property
    def finditer(self) -> Callable[[str], Iterator[re.Match[str]]]:
        return self.compiled.finditer

    @cached_property
    def findall(self) -> Callable[[str], list[Any]]:
        return self.compiled.findall

    @cached_property
    def split(self) -> Callable[[str], list[str]]:
        return self.compiled.split

    @cached_property
    def sub(self) -> Callable[[str | Callable[[re.Match[str]], str], str], str]:
        return self.compiled.sub


class AnyPattern:
    """Alternatives that are tried one by one, for long texts.

    `re` skips ahead to a pattern's first letters only if it has no `|` and no `\\b` before them.
    """

    def __init__(self, *patterns: str) -> None:
        self._patterns = [LazyPattern(pattern) for pattern in patterns]

    def search(self, text: str) -> re.Match[str] | None:
        """A match of the first alternative that has one."""
        for pattern in self._patterns:
            if found := pattern.search(text):
                return found
        return None
