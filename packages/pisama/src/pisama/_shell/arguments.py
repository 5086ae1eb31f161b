"""From the nodes of one command to its words, its redirects and its input."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from pisama._model.patterns import LazyPattern
from pisama._shell.command import Redirect
from pisama._shell.limits import Budget
from pisama._shell.scope import Scope
from pisama._shell.syntax import HEREDOC, source_of
from pisama._shell.words import SPECIAL, expand

if TYPE_CHECKING:
    from tree_sitter import Node

SUBSTITUTIONS = ("command_substitution", "process_substitution")

_QUOTE_OUTSIDE_SUBSTITUTION = LazyPattern(r'(\$\([^()]*\)|\\.)|"')


class Walker(Protocol):
    """A word can hold commands, which the walk takes in turn."""

    budget: Budget
    heredocs: list[tuple[str, bool]]
    outputs: dict[str, tuple[str, ...]]

    def output(self, script: "str | Node", scope: Scope) -> str: ...


class Arguments(NamedTuple):
    walk: Walker
    scope: Scope

    def words(self, nodes: Sequence["Node"], *, split: bool = True) -> list[str]:
        sources: list[str] = []
        end = -1
        for node in nodes:
            source = source_of(node)
            if "(" in source:
                source = self._substituted(node)
            # The grammar splits some words, such as `"$a"/$b/c`.
            sources.append(sources.pop() + source if node.start_byte == end else source)
            end = node.end_byte
        if split and not SPECIAL.search("".join(sources)):
            return sources if self.walk.budget.spend(0) else []
        return [word for each in sources for word in self._expand(each if split else f"''{each}")]

    def assign(self, node: "Node") -> None:
        name, *value = node.named_children
        if value and value[0].type == "array":
            values = self.words(value[0].named_children)
        else:
            values = self.words(value, split=False)
        self.scope.variables[source_of(name)] = tuple(values) or ("",)

    def redirect(self, node: "Node") -> tuple[Redirect, list["Node"]]:
        """A redirect, and the arguments after it, which the grammar files under it."""
        targets = node.children_by_field_name("destination")
        glued = 1
        while glued < len(targets) and targets[glued].start_byte == targets[glued - 1].end_byte:
            glued += 1
        target = "".join(self.words(targets[:glued], split=False)[:1])
        operator = next(child.type for child in node.children if not child.is_named)
        return Redirect(operator, target), targets[glued:]

    def heredoc(self, target: str) -> str | None:
        """The text behind a redirect, if it stands for a here-document."""
        number, bodies = target.removeprefix(HEREDOC), self.walk.heredocs
        if number == target or not number.isdecimal() or int(number) >= len(bodies):
            return None
        body, expands = bodies[int(number)]
        if expands and "$(" in body:
            quoted = _QUOTE_OUTSIDE_SUBSTITUTION.sub(lambda match: match[1] or '\\"', body)
            self._output(f'_="{quoted}"')
        elif expands:
            length = self.walk.budget.limits.characters
            return "".join([*self._expand(body[:length], quoted=True)[:1], body[length:]])
        return body

    def _output(self, script: str) -> str:
        return self.walk.output(script, self.scope.child())

    def _expand(self, source: str, *, quoted: bool = False) -> list[str]:
        budget, variables = self.walk.budget, self.scope.variables
        if "${_" in source:
            variables = variables | self.walk.outputs
        words = expand(source, variables, self._output, quoted=quoted) if budget.spend(0) else []
        budget.spend(len(words) // 2 + sum(map(len, words)) // 200)
        return words

    def _substituted(self, word: "Node") -> str:
        """A word's source, with a variable in place of each `$(...)`, whose commands are walked."""
        source, pieces, done, pending = word.text or b"", [], 0, [word]
        while pending:
            node = pending.pop()
            if node.type not in SUBSTITUTIONS:
                pending += node.named_children[::-1]
            elif not (text := node.text or b"").startswith(b"`"):
                output = self.walk.output(node, self.scope)
                name = f"_out{len(self.walk.outputs)}"
                self.walk.outputs[name] = (output,)
                start = node.end_byte - word.start_byte - len(text.lstrip())
                pieces += [source[done:start], f"${{{name}}}".encode()]
                done = node.end_byte - word.start_byte
        return b"".join([*pieces, source[done:]]).decode(errors="replace")
