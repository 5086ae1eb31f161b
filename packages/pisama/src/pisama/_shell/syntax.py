"""The tree-sitter parse, with the grammar's gaps closed beforehand."""

import re
from bisect import bisect
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, dropwhile
from typing import TYPE_CHECKING

from pisama._model.patterns import LazyPattern

if TYPE_CHECKING:
    from tree_sitter import Language, Node

HEREDOC = "__heredoc_"
_KEPT = 1_000
_MAX_PIECE = 600
_PIECE = r"""(?s)'[^']*'?|"[^"\\]*(?:\\.[^"\\]*)*"?|\\.|(?<!\S)#[^\n]*|[^'"\\;&\n#]+|&&|."""

_MARKER = LazyPattern(r"""(?<!<)<<-?[ \t]*(?:(['"])([^'"\n]+)\1|(\\?)([\w.-]+))(?![^\s;&|)<>])""")
# Each is misread without an error, or costs the command that follows it.
_REPAIRS = [
    ("\\\n", LazyPattern(r"(?<!\\)\\\n"), ""),
    ("\n\\", LazyPattern(r"\n\\(?=\w)"), "\n"),
    ("(", LazyPattern(r"(?<=[\s/])[!@+?]\([\w.*|/-]+\)"), "*"),
    # In a masked copy of a command, a placeholder is a word and not two redirections.
    ("<", LazyPattern(r"<(redacted|token|auth|jwt|email|ip|phone|card|ssn)(-\d+)?>"), r"_\1\2_"),
    ("time", LazyPattern(r"\btime (?=[{(]|for |while |if )"), ""),
    ("coproc", LazyPattern(r"\bcoproc (?:\w+ )?(?=[{(])"), ""),
    (":\\", LazyPattern(r"""(?<=[" ])([A-Za-z]:[^"\n]{0,260})\\(?="(?:\s|$))"""), r"\1"),
]
# As an argument, as in `echo ==; ls`, the grammar drops it and joins the next command to this one.
# The first alternatives pass over quotes, comments and tests.
_BARE_COMPARISON = (
    r"""'[^']*'|"[^"\\]*(?:\\.[^"\\]*)*"|\\.|(?<!\S)#.*|\[\[?\s[^\n]{0,300}?\s\]|\(\(.{0,300}?\)\)"""
    r"|(?<= )(?P<sign>==|=~)(?![^\s;&|)])"
)


def _quote_comparison(found: re.Match[str]) -> str:
    return f"'{found[0]}'" if found["sign"] else found[0]


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def parse(script: str) -> "Node":
    from tree_sitter import Parser

    for sign, pattern, replacement in _REPAIRS:
        if sign in script:
            script = pattern.sub(replacement, script)
    if " ==" in script or " =~" in script:
        script = re.sub(_BARE_COMPARISON, _quote_comparison, script)
    # A parser belongs to one thread, and costs next to nothing to make.
    return Parser(_bash()).parse(script.encode(errors="replace")).root_node


def source_of(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def links_of(chain: "Node") -> Iterator[tuple[str, "Node"]]:
    """Each part of a list or a pipeline, with the operator before it."""
    parts = chain.children[::-1]
    while parts[-1].type == chain.type:  # A long chain nests to the left.
        parts += parts.pop().children[::-1]
    operator = ""
    for part in reversed(parts):
        if part.is_named:
            yield operator, part
        else:
            operator = part.type


def lift_heredocs(script: str, bodies: list[tuple[str, bool]]) -> str:
    """Move each here-document to `bodies`, with whether it expands, and leave a plain redirect.

    The grammar loses commands that follow the marker, and substitutions in the body.
    """
    if "<<" not in script:
        return script
    lines = script.split("\n")
    last_seen = {line.strip(): number for number, line in enumerate(lines)}
    position = 0

    def lift(marker: re.Match[str]) -> str:
        nonlocal position
        word, start = marker[2] or marker[4], position
        if last_seen.get(word, -1) < start:
            return marker[0]
        while lines[position].strip() != word:
            position += 1
        bodies.append(("\n".join(lines[start:position]), not (marker[1] or marker[3])))
        position += 1
        return f"<{HEREDOC}{len(bodies) - 1}"

    kept = []
    while position < len(lines):
        position += 1
        kept.append(_MARKER.sub(lift, lines[position - 1]))
    return "\n".join(kept)


def shorten(script: str, length: int) -> str:
    """A huge script without the middle of its long words and, if need be, its own middle."""
    pieces = [
        piece if len(piece) <= _MAX_PIECE else piece[: _MAX_PIECE - 100].rstrip("\\") + piece[-100:]
        for piece in re.findall(_PIECE, script)
    ]
    ends = list(accumulate(map(len, pieces)))
    if ends[-1] > length:
        head = pieces[: bisect(ends, _KEPT)]
        tail = pieces[bisect(ends, ends[-1] - _KEPT) :]
        pieces = [*head, " :", *dropwhile(lambda piece: piece not in (";", "&&", "\n"), tail)]
    return "".join(pieces)
