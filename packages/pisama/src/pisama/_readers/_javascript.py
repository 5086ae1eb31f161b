"""The tools that a script of Codex's code mode calls. The script is parsed, and never run."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

UNKNOWN = object()
"""A value that only running the script would give."""

_DEEPEST = 30
_MOST_STEPS = 100_000
"""Names may be defined by one another, so a short script can describe a huge value."""
_ESCAPE = re.compile(r"\\(?:u\{([\da-f]{1,5})\}|u([\da-f]{4})|x([\da-f]{2})|(.))", re.I | re.S)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_WORDS = {"true": True, "false": False, "null": None}


def tool_calls(script: str) -> list[tuple[str, Any]]:
    """The name and the argument of each `tools.name(argument)`, in the order of the text."""
    nodes = list(_walk(_parser().parse(script.encode(errors="replace")).root_node))
    values = _Values(nodes)
    calls = []
    for node in nodes:
        called = _field(node, "function") if node.type == "call_expression" else None
        if called and _text(_field(called, "object")) == "tools":
            name = _text(_field(called, "property") or _field(called, "index")).strip("\"'")
            calls.append((name, values.first_argument(node)))
    return calls


class _Values:
    """Works out literals, and the names that are given one just once."""

    def __init__(self, nodes: "list[Node]") -> None:
        self._steps = 0
        self._names: dict[str, Node | None] = {}
        for node in nodes:
            if node.type == "variable_declarator":
                name = _text(_field(node, "name"))
                self._names[name] = None if name in self._names else _field(node, "value")
            elif node.type.endswith("assignment_expression"):
                self._names[_text(_field(node, "left"))] = None

    def first_argument(self, call: "Node", depth: int = 0) -> Any:
        arguments = _field(call, "arguments")
        given = [n for n in arguments.named_children if n.type != "comment"] if arguments else []
        return self.of(given[0], depth) if given else {}

    def of(self, node: "Node | None", depth: int = 0) -> Any:
        self._steps += 1
        if node is None or depth > _DEEPEST or self._steps > _MOST_STEPS:
            return UNKNOWN
        kind, depth = node.type, depth + 1
        if kind in ("string", "template_string"):
            return self._string(node, depth)
        if kind in ("identifier", "shorthand_property_identifier"):
            return self.of(self._names.get(_text(node)), depth)
        if kind == "object":
            return self._object(node, depth)
        if kind == "array":
            items = [self.of(item, depth) for item in node.named_children if item.type != "comment"]
            return UNKNOWN if UNKNOWN in items else items
        if kind == "number":
            return int(_text(node)) if _text(node)[:_DEEPEST].isdecimal() else _text(node)
        if kind == "binary_expression" and _text(_field(node, "operator")) == "+":
            return self._joined([self.of(_field(node, side), depth) for side in ("left", "right")])
        if kind == "call_expression":
            return self._call(node, depth)
        return _WORDS.get(kind, UNKNOWN)

    def _string(self, node: "Node", depth: int) -> Any:
        pieces = []
        for part in node.named_children:
            if part.type == "template_substitution":
                pieces.append(self.of(part.named_child(0), depth))
            else:
                is_escape = part.type == "escape_sequence"
                pieces.append(_ESCAPE.sub(_unescape, _text(part)) if is_escape else _text(part))
        return self._joined(pieces)

    def _object(self, node: "Node", depth: int) -> dict[str, Any]:
        """The properties whose values are known."""
        found = {}
        for part in node.named_children:
            key = _text(_field(part, "key") or part).strip("\"'")
            if (value := self.of(_field(part, "value") or part, depth)) is not UNKNOWN:
                found[key] = value
        return found

    def _call(self, node: "Node", depth: int) -> Any:
        called = _field(node, "function")
        if _text(called) == "String.raw":
            return _text(_field(node, "arguments"))[1:-1]
        if called and _text(_field(called, "property")) == "join":
            items, gap = self.of(_field(called, "object"), depth), self.first_argument(node, depth)
            if isinstance(items, list) and isinstance(gap, str):
                return self._joined(items, gap)
        return UNKNOWN

    def _joined(self, pieces: list[Any], gap: str = "") -> Any:
        if not all(isinstance(piece, str | int) for piece in pieces):
            return UNKNOWN
        text = gap.join(map(str, pieces))
        self._steps += len(text) // _DEEPEST**2
        return text


@cache
def _parser() -> "Parser":
    import tree_sitter_javascript
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_javascript.language()))


def _walk(root: "Node") -> "Iterator[Node]":
    stack = [root]
    while stack:
        yield (node := stack.pop())
        stack += reversed(node.named_children)


def _field(node: "Node", name: str) -> "Node | None":
    return node.child_by_field_name(name)


def _text(node: "Node | None") -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def _unescape(match: re.Match[str]) -> str:
    if code := match[1] or match[2] or match[3]:
        return chr(int(code, 16))
    return _ESCAPED.get(match[4], match[4])
