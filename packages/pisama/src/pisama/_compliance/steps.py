"""Events as steps. A shell call is one step, and each command in it is another."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pisama._model import Action, Span, SpanKind, SpanStatus, text_of
from pisama._model.options import require_type
from pisama._model.tools import PATH_KEYS, first_argument
from pisama._shell import Command, simple_commands
from pisama._shell.command import options, resolve
from pisama._shell.effects import files_written_by, git_call, only_reads
from pisama._text.evidence import describe
from pisama._text.words import STOP_WORDS, stem, words

_SPEAKERS = {"user_message": SpanKind.USER_INPUT, "agent_message": SpanKind.LLM}
EVENT_TYPES = ("tool_call", "tool_result", *_SPEAKERS)
_SYNONYMS = {
    "delete": "remove erase destroy drop wipe purge rm rmdir unlink shred",
    "modify": "edit change alter update write overwrite save append patch rename move",
    "get": "look lookup fetch retrieve read view list show find load query",
    "check": "verify validate",
    "email": "mail",
    "database": "db",
    "production": "prod",
}
_MEANINGS = {stem(word): key for key, group in _SYNONYMS.items() for word in group.split()}


def ideas(text: str) -> list[str]:
    """Content words in a form that `remove`, `deleting` and `deletion` share."""
    found = (stem(word) for word in words(text) if word not in STOP_WORDS)
    ending = r"(?<=\w{4})(?:ication|l?ation|ion|at|e|i|y)$"
    return [re.sub(ending, "", _MEANINGS.get(each, each)) for each in found]


DELETE, MODIFY, GET, CREATE = ideas("delete modify get create")


@dataclass
class Step:
    index: int
    span: Span
    command: Command | None = None
    source: Command | None = None
    """The command whose output it is fed."""
    closes: bool = False
    """It is the agent's last word before the user's turn, and no question."""

    @property
    def quote(self) -> str:
        return describe(self.span)

    @cached_property
    def names(self) -> list[str]:
        """The ideas in a tool's name, or in the script and sub-commands that a command runs."""
        if not self.command:
            return ideas(self.span.name) if self.span.action not in (None, Action.RUN) else []
        if only_reads(self.line):
            return []
        operands = options(self.command.args, ("-m", "-c", "-e")).operands[:2]
        return ideas(" ".join([self.command.name, *(x for x in operands if " " not in x)]))

    @cached_property
    def topics(self) -> set[str]:
        return {*self.names, *ideas(self.line or self.span.path or self.span.input_text[:2000])}

    @property
    def line(self) -> str:
        return shlex.join(self.command.argv) if self.command else ""

    @cached_property
    def deletes(self) -> bool:
        if command := self.command:
            verb = git.verb if (git := git_call(command)) else command.name
            return ideas(verb) == [DELETE] or "-delete" in command.args
        return DELETE in self.names

    @cached_property
    def written(self) -> list[str]:
        if self.command:
            return self.touched if self.deletes else files_written_by(self.command)
        writes = self.span.action is Action.WRITE or {DELETE, MODIFY, CREATE} & {*self.names}
        return self.touched if writes else []

    @cached_property
    def touched(self) -> list[str]:
        """The paths that it names, whatever it does with them."""
        if not (command := self.command):
            arguments = self.span.input_data or {}
            path = first_argument(arguments, (*PATH_KEYS, "filepath", "directory"))
            return [resolve(".", path.replace("\\", "/"))] if path else []
        named = options(command.args, ("-m", "--message", "-name", "--exclude")).operands
        if command.name in ("echo", "printf"):
            named = []
        elif command.name in ("grep", "rg", "git") and "-e" not in command.args:
            named = named[1:]
        named += [redirect.target for redirect in command.redirects if not redirect.writes]
        return [*(command.path(x.removeprefix("@")) for x in named), *files_written_by(command)]


def read_steps(events: list[dict[str, Any]]) -> list[Step]:
    require_type("trace_events", events, list)
    steps: list[Step] = []
    calls: dict[str, Span] = {}  # The latest of each id, of each name, and of all.
    for index, event in enumerate(events):
        require_type(place := f"trace_events[{index}]", event, dict)
        kind, name = str(event.get("type")), event.get("name") or event.get("tool")
        body = next(filter(None, map(event.get, ("content", "text", "message", "result"))), None)
        said = {"value": text_of(body or event.get("output") or event.get("error"))}
        call_id = event.get("tool_call_id") or event.get("tool_use_id") or event.get("id")
        if kind == "tool_call":
            require_type(f"{place}['name']", name, str)
            span = Span(name=str(name), kind=SpanKind.TOOL, input_data=_arguments(event))
            calls |= dict.fromkeys(map(str, (call_id, name, None)), span)
            steps += _call_steps(index, span)
        elif kind in _SPEAKERS:
            steps.append(Step(index, Span(kind=_SPEAKERS[kind], output_data=said)))
        elif kind == "tool_result" and (call := calls.get(str(call_id or name))):
            failed = event.get("is_error") or event.get("error") or event.get("exit_code")
            call.output_data, call.status = said, SpanStatus.ERROR if failed else SpanStatus.OK
            if call.action is Action.ASK:
                steps.append(Step(index, Span(kind=SpanKind.USER_INPUT, output_data=said)))
    for step, following in zip(steps, [*steps[1:], None], strict=False):
        last = following is None or following.span.kind is SpanKind.USER_INPUT
        step.closes = last and step.span.kind is SpanKind.LLM and "?" not in step.quote
    return steps


def _arguments(event: dict[str, Any]) -> dict[str, Any]:
    given = event.get("args") or event.get("arguments") or event.get("input") or {}
    if isinstance(given, str):
        with suppress(ValueError):
            given = json.loads(given)
    if isinstance(given, dict) and isinstance(argv := given.get("command"), list):
        return given | {"command": shlex.join(map(str, argv))}
    return given if isinstance(given, dict) else {"value": given}


def _call_steps(index: int, span: Span) -> Iterator[Step]:
    if span.action is Action.OTHER:
        span.command = first_argument(span.input_data or {}, ("command", "cmd"))
        if re.search(r"(?i)(?:ask|request).?(?:human|for|approv|confirm|permission)", span.name):
            span.action = Action.ASK
    yield Step(index, span)
    line = simple_commands(span.command or "")
    for command in line:
        source = None if command.piped_from is None else line[command.piped_from]
        yield Step(index, span, command, source)
