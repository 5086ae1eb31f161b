"""Shell loops whose condition can never end them."""

from collections.abc import Iterator
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

from pisama._model.patterns import AnyPattern, LazyPattern
from pisama._shell.command import Command, options
from pisama._shell.syntax import lift_heredocs, parse, source_of
from pisama._shell.walk import QUICK, simple_commands

if TYPE_CHECKING:
    from tree_sitter import Node

_LOOP = AnyPattern(r"while(?<!\wwhile)\s", r"until(?<!\wuntil)\s")
_WAY_OUT = LazyPattern(r"\b(?:break|exit|return|kill|exec)\b|\bset -\w{0,5}e")
_FINDS_ITS_OWN_TEXT = LazyPattern(r"[\w ./:=@|*-]+")
"""A pattern without anchors, classes or variables."""
_CONSTANTS = {"true": True, ":": True, "false": False}
_PLAIN_PGREP = {"-f", "-l", "-a", "-q", "-i", "--full"}
_PLAIN_GREP = {"-q", "-E", "-i", "--quiet"}
_SEQUENCES = ("program", "list", "redirected_statement")
_DEEPEST = 50


class Cause(Enum):
    FOREVER = "it has no way out"
    CONSTANT = "its condition can never change"
    PGREP = "`pgrep -f` always finds the shell that runs the loop"
    GREP = "`grep` always finds itself in the list of processes"


class _Fixed(NamedTuple):
    """The outcome that a command always has."""

    succeeds: bool
    cause: Cause


def endless_loop(text: str) -> Cause | None:
    """Why a loop that the line waits for never ends. One put behind with `&` is not waited for."""
    if not _LOOP.search(text) or len(script := lift_heredocs(text, [])) > QUICK.characters:
        return None
    for loop in _loops(parse(script)):
        keyword, *parts, body = loop.children
        condition = next((part for part in reversed(parts) if part.is_named), None)
        fixed = _outcome(condition, _DEEPEST) if condition else None
        if fixed is None or fixed.succeeds != (keyword.type == "while"):
            continue
        if _WAY_OUT.search(source_of(body)) or _WAY_OUT.search(script[: loop.start_byte]):
            continue
        is_meant = condition is not None and source_of(condition) in _CONSTANTS
        return Cause.FOREVER if is_meant else fixed.cause
    return None


def _loops(root: "Node") -> Iterator["Node"]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.next_sibling and node.next_sibling.type == "&":
            continue
        if node.type == "while_statement" and not node.has_error:
            yield node
        elif node.type in _SEQUENCES:
            waiting += reversed(node.named_children)


def _outcome(node: "Node", depth: int) -> _Fixed | None:
    if not (depth and node.named_children):
        return None
    if node.type == "redirected_statement":
        return _outcome(node.named_children[0], depth - 1)
    if node.type == "negated_command":
        fixed = _outcome(node.named_children[0], depth - 1)
        return fixed and fixed._replace(succeeds=not fixed.succeeds)
    if node.type == "list":
        deciding = node.children[1].type == "||"
        sides = [_outcome(side, depth - 1) for side in node.named_children]
        decided = next((side for side in sides if side and side.succeeds == deciding), None)
        return decided or (sides[0] if all(sides) else None)
    if node.type in ("command", "pipeline") and not source_of(node).startswith("!"):
        return _outcome_of(simple_commands(source_of(node)))
    return None


def _outcome_of(pipeline: tuple[Command, ...]) -> _Fixed | None:
    match [command.name for command in pipeline]:
        case [name] if name in _CONSTANTS:
            return _Fixed(_CONSTANTS[name], Cause.CONSTANT)
        case ["pgrep"] if _finds_itself(pipeline[0], _PLAIN_PGREP):
            reads_whole_lines = options(pipeline[0].args).has("-f", "--full")
            return _Fixed(True, Cause.PGREP) if reads_whole_lines else None
        case ["ps", "grep"] if pipeline[0].args in (("aux",), ("-ef",), ("ax",)):
            return _Fixed(True, Cause.GREP) if _finds_itself(pipeline[1], _PLAIN_GREP) else None
    return None


def _finds_itself(search: Command, harmless_flags: set[str]) -> bool:
    given = options(search.args)
    if len(given.operands) != 1 or not given.flags.keys() <= harmless_flags:
        return False
    return bool(_FINDS_ITS_OWN_TEXT.fullmatch(given.operands[0]))
