"""Codex's code mode, in which the model calls its tools from JavaScript.

Each tool that a script calls becomes a call. Its result comes from Codex's own record of it if
the rollout has one, and else from what the script printed.
"""

import re
from dataclasses import dataclass, field

from pisama._model import Action, Span, SpanStatus
from pisama._readers import _codex_items
from pisama._readers._builder import Builder
from pisama._readers._calls import Call, Result
from pisama._readers._chat import add_result
from pisama._readers._javascript import UNKNOWN, tool_calls
from pisama._readers._values import content_text, integer, listed, object_at, parsed

_HEADER = re.compile(
    r"Script (?:(?P<ending>completed|failed|terminated)|running with cell ID (?P<cell>\S+))"
    r"[^\n]*\n(?:Wall time[^\n]*\n)?(?:Output:\n?)?"
)
_ERROR = "Script error:"


@dataclass
class _Script:
    id: str
    code: str
    calls: list[Span] = field(default_factory=list)
    printed: list[str] = field(default_factory=list)
    has_records: bool = False


class Scripts:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._open: dict[str, _Script] = {}
        """By the id of the call that will bring its output."""
        self._cells: dict[str, _Script] = {}
        """Those that yielded and still run, by the id that `wait` takes."""
        self._without_exit: dict[str, Span] = {}
        """By command, the latest call that may have outlived its script."""
        self._never_ran: set[int] = set()

    def start(self, call: Call) -> None:
        script = self._open[str(call.id)] = _Script(str(call.id), content_text(call.arguments))
        for name, argument in tool_calls(script.code):
            is_known = argument is not UNKNOWN and (
                name != "exec_command" or "cmd" in object_at(argument)
            )
            self._add(script, name, argument if is_known else {"script": script.code})

    def wait(self, call: Call) -> None:
        cell = str(object_at(parsed(call.arguments)).get("cell_id"))
        if script := self._cells.pop(cell, None):
            self._open[str(call.id)] = script

    def record(self, act: _codex_items.Act) -> None:
        """Take Codex's record of something that no call of the model asked for directly."""
        command = object_at(act.call.arguments).get("cmd")
        running = [*self._open.values(), *self._cells.values()]
        found = [(s, call) for s in running for call in s.calls if _awaits(call, act.call)]
        found.sort(key=lambda each: each[1].command is None)
        if found:
            script, call = found[0]
            script.has_records = True
        elif command in self._without_exit:
            call = self._without_exit.pop(command)
        elif running:
            running[-1].has_records = True
            call = self._add(running[-1], act.call.name, act.call.arguments)
        else:
            return  # The user's own command, or one that is read from the model's calls.
        if "script" in (call.input_data or {}):
            call.input_data, call.command = act.call.arguments, command
            call.path = object_at(call.input_data).get("path")
        call.cwd = act.cwd or call.cwd
        add_result(self._builder, call, act.result)

    def finish(self, result: Result) -> bool:
        """Take a script's output. False if the result is that of some other call."""
        if not (script := self._open.pop(str(result.id), None)):
            return False
        texts = [content_text(part) for part in listed(result.content) or [result.content]]
        header = _HEADER.match(texts[0])
        if header and not (texts[0][header.end() :]):
            del texts[0]
        elif header:
            texts[0] = texts[0][header.end() :]
        if script.id != str(result.id):
            self._builder.result(self._builder.waiting(result.id), "\n".join(texts), is_error=False)
        script.printed += texts
        if header and header["cell"]:
            self._cells[header["cell"]] = script
        else:
            self._settle(script, header["ending"] if header else "refused")
        return True

    def drop_calls_that_never_ran(self) -> None:
        spans = self._builder.trace.spans
        spans[:] = [span for span in spans if id(span) not in self._never_ran]

    def _add(self, script: _Script, name: str, arguments: object) -> Span:
        call_id = f"{script.id}.{len(script.calls) + 1}" if script.calls else script.id
        script.calls.append(self._builder.call(call_id, name, arguments))
        self._builder.waiting(call_id)
        return script.calls[-1]

    def _add_script_itself(self, script: _Script) -> Span:
        call = self._add(script, "exec", {"script": script.code})
        call.action = Action.OTHER  # JavaScript, which no rule may take for a shell command.
        return call

    def _settle(self, script: _Script, ending: str) -> None:
        if not script.calls:
            self._add_script_itself(script)
        if ending == "completed":
            self._share_output(script)
            return
        text = "\n".join(script.printed)
        waiting = [call for call in script.calls if not call.is_complete]
        if ending == "terminated":
            for call in waiting:
                add_result(self._builder, call, Result(None, text, SpanStatus.CANCELLED))
            return
        error = text.rpartition(_ERROR)[2].strip()
        if not waiting and any(call.status is not SpanStatus.OK for call in script.calls):
            return  # That call's failure ended the script.
        # Which of several calls threw is not logged, unless the error quotes its command.
        quoted = [call for call in waiting if call.command and call.command in error]
        blamed = quoted[0] if quoted else waiting[0] if len(waiting) == 1 else None
        status = SpanStatus.BLOCKED if _codex_items.was_rejected(error) else SpanStatus.ERROR
        for call in waiting:
            call.status = SpanStatus.UNSET
        blamed = blamed or self._add_script_itself(script)
        add_result(self._builder, blamed, Result(None, error, status))

    def _share_output(self, script: _Script) -> None:
        calls, texts = script.calls, script.printed
        results = [text for text in texts if _as_result(text)]
        if len(calls) == 1 and len(results) != 1:
            texts = ["\n".join(texts)]
        elif len(results) == len(calls):
            texts = results
        if len(texts) == len(calls):
            for call, text in zip(calls, texts, strict=True):
                self._complete(call, text)
            return
        waiting = [call for call in calls if not call.is_complete]
        if script.has_records:
            # Codex recorded the commands that ran, so these were in a branch that was not taken.
            self._never_ran.update(id(call) for call in waiting if call.action is Action.RUN)
        # What the script printed cannot be shared out, and goes to its last command.
        commands = [call for call in waiting if call.action is Action.RUN] or waiting
        for call in waiting:
            self._complete(call, "\n".join(texts) if call is commands[-1] else "")

    def _complete(self, call: Span, text: str) -> None:
        if call.is_complete:
            return
        logged = _as_result(text)
        code = integer(logged.get("exit_code"))
        is_error = False if code is None and "session_id" in logged else None
        self._builder.result(call, logged.get("output", text), is_error, code)
        if call.command and call.exit_code is None:
            self._without_exit[call.command] = call


def _as_result(text: str) -> dict[str, object]:
    """What `exec_command` and `write_stdin` return, if the script printed all of it."""
    logged = object_at(parsed(text))
    return logged if "output" in logged and logged.keys() & {"exit_code", "session_id"} else {}


def _awaits(call: Span, recorded: Call) -> bool:
    if call.is_complete:
        return False
    if command := object_at(recorded.arguments).get("cmd"):
        return call.action is Action.RUN and call.command in (None, command)
    return call.name == recorded.name
