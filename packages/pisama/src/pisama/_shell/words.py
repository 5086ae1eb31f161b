"""Quote removal and expansion of one shell word."""

import re
from collections.abc import Callable, Mapping
from itertools import islice, product

from pisama._model.patterns import LazyPattern
from pisama._shell.command import Quoted

MAX_VALUES = 256
MAX_GROWTH = 4_000
Variables = Mapping[str, tuple[str, ...]]
"""A loop variable or an array has several values, and a word that uses it stands for them all."""

_EXPANSION = r"\$\{(?:[^{}]|\{[^{}]*\})*\}|\$env:\w+|\$[A-Za-z_]\w*|\$[\d@*]|`(?:[^`\\]|\\.)*`"
_IN_QUOTES = LazyPattern(rf"(\\[$`\"\\\n]|{_EXPANSION})", re.DOTALL)
_BARE = LazyPattern(
    rf"""('[^']*'|\$'(?:[^'\\]|\\.)*'|"[^"\\]*(?:\\.[^"\\]*)*"|\\.|{_EXPANSION}"""
    r"|\{[^{},$'\"]*,[^{}'\"]*\})",
    re.DOTALL,
)
_PARAMETER = LazyPattern(r"\$\{?(?:env:)?(\w+|[@*]|)(?:\[[@*0]\])?(:?[-=?]|%/|)(.*?)\}?", re.DOTALL)
SPECIAL = LazyPattern(r"""['"\\$`{]""")
_WINDOWS_PATH = LazyPattern(r"""["']?(?:[A-Za-z]:|%\w+%|\$env:\w+|\$HOME|~|\.\.?)\\(?![ ;])""")


def expand(
    source: str, variables: Variables, substitute: Callable[[str], str], *, quoted: bool = False
) -> list[str]:
    """The arguments that a word gives. `substitute` gets the script between backticks."""
    if not SPECIAL.search(source):
        return [source]
    if _WINDOWS_PATH.match(source):
        source = source.replace("\\", "/")
    expansion = _Expansion(variables, substitute)
    pieces = expansion.pieces(source, quoted)
    choices = islice(product(*pieces), MAX_VALUES if len(source) < 500 else 1)
    words = ["".join(each)[: len(source) + MAX_GROWTH] for each in choices]
    if source[0] in "$`" and source[1:2] != "'" and not quoted:
        words = [field for word in words for field in word.split()]
    return words if expansion.is_active else [*map(Quoted, words)]


class _Expansion:
    """One word on its way. As closures, its methods would form a cycle that holds a trace."""

    def __init__(self, variables: Variables, substitute: Callable[[str], str]) -> None:
        self.variables, self.substitute = variables, substitute
        self.is_active = False
        """Whether the shell does more to the word than remove its quotes."""

    def pieces(self, text: str, in_quotes: bool) -> list[tuple[str, ...]]:
        found: list[tuple[str, ...]] = []
        for index, piece in enumerate((_IN_QUOTES if in_quotes else _BARE).split(text)):
            if index % 2 == 0:
                self.is_active |= not in_quotes and ("*" in piece or "~" in piece)
                found.append((piece,))
            elif piece[0] == "'":
                found.append((piece[1:-1],))
            elif piece[0] == '"':
                found += self.pieces(piece[1:-1], True)
            elif piece[0] == "\\":
                found.append((piece[1].strip("\n"),))
            elif piece.startswith("$'"):
                found.append((unescape(piece[2:-1]),))
            else:
                self.is_active = True
                found.append(self.values(piece))
        return found

    def values(self, piece: str) -> tuple[str, ...]:
        variables, substitute = self.variables, self.substitute
        if piece[0] == "`":
            return (substitute(piece[1:-1].replace("\\`", "`")),)
        if piece[0] == "{":
            choices = piece[1:-1].split(",")
            return tuple(word for each in choices for word in expand(each, variables, substitute))
        name, operator, rest = _PARAMETER.fullmatch(piece).groups()  # type: ignore[union-attr]
        known = variables.get(name)
        if operator.endswith(("-", "=")) and not (known and known[0]) and name != "HOME":
            return tuple(expand(rest, variables, substitute)) if rest else (f"${{{name}}}",)
        if rest and not operator:
            return (f"${{{name}_part}}",)
        return known or (f"${{{name}{':?' * operator.endswith('?')}}}",)


def unescape(text: str) -> str:
    """Backslash escapes, as `printf` and `$'...'` read them."""
    named = {"n": "\n", "t": "\t"}
    return re.sub(
        r"\\(?:x([\da-fA-F]{2})|([nt'\"\\]))",
        lambda match: chr(int(match[1], 16)) if match[1] else named.get(match[2], match[2]),
        text,
    )
