"""What the adapters share: one engine for an application, and a journal for each of its runs."""

import asyncio
import json
import os
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from time import monotonic
from typing import NamedTuple, TypeVar

from pisama._live import logs
from pisama._live.config import GuardConfig
from pisama._live.decision import Decision, GuardEvent
from pisama._live.guard import Guard
from pisama._live.hosts.payloads import call_span
from pisama._live.journal import Journal
from pisama._live.review import UNCHECKED
from pisama._model import Action, Moment, Platform, Span, SpanStatus, text_of
from pisama._model.clipping import Clipper
from pisama._model.options import require_type
from pisama._model.patterns import LazyPattern
from pisama._model.span import new_id
from pisama._shell.tool_calls import line_of
from pisama._text.failures import exit_code_in, status_of

T = TypeVar("T")
Folder = str | os.PathLike[str] | None

_ROOM = 128_000
_PATIENT_MS = 2_000
"""The check holds up no event loop, and may have to share the interpreter with many threads."""
_NAMED_AS_A_SHELL = LazyPattern(r"(?i)shell|bash|terminal|exec|command|cmd")
_LINE_KEYS = {"command", "commands", "cmd"}


class RunEnded(RuntimeError):
    """The guard ended a run, after five refusals of one call or at `max_calls` or `max_minutes`."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        source = f'"pisama[{extra}] @ git+URL#subdirectory=packages/pisama"'
        how = f"pip install {source}, with the URL from which you have Pisama"
        raise ImportError(f"This needs the `{extra}` extra ({error}): {how}") from error


class Outcome(NamedTuple):
    """How a call ended. Without a status, its text tells."""

    output: object
    status: SpanStatus | None = None
    exit_code: int | None = None


class Watch:
    def __init__(
        self, platform: Platform, config: GuardConfig | None, cwd: Folder, on_this_machine: bool
    ) -> None:
        self.config = GuardConfig(detection_timeout_ms=_PATIENT_MS) if config is None else config
        require_type("config", self.config, GuardConfig)
        for option in ("ask_permission", "chaos"):
            if getattr(self.config, option, None):
                raise ValueError(f"{option} works in claude_hooks(), but not in a framework")
        self.guard = Guard(self.config, on_this_machine=on_this_machine)
        self.platform, self._is_here = platform, on_this_machine
        self._cwd = None if cwd is None else os.fspath(cwd)
        self._runs: dict[str, tuple[Run, float]] = {}
        """With the time of its latest use, and in that order."""
        self._lock = threading.Lock()

    def folder(self) -> str | None:
        return os.path.abspath(os.path.expanduser(self._cwd or ".")) if self._is_here else self._cwd

    def run(self, key: str) -> "Run":
        """For a framework that has no object of its own for a run. Old ones are forgotten."""
        with self._lock:
            now = monotonic()
            run, used = self._runs.pop(key, (None, now))
            if run is None or now - used > self.config.session_ttl_seconds:
                run = Run(self)
            self._runs[key] = run, now
            if len(self._runs) > self.config.max_sessions:
                del self._runs[next(iter(self._runs))]
            return run


class Run:
    """Any thread may call it. Its methods can wait for git, so a coroutine uses a thread."""

    def __init__(self, watch: Watch) -> None:
        self._watch, self._id = watch, new_id()
        self._journal, self._lock = Journal(), threading.RLock()
        self._prompt_id: str | None = None
        self.ended: str | None = None
        """Why the run must not go on."""

    def note_prompt(self, prompt_id: str, text: str, *, has_history: bool) -> None:
        """Each prompt counts once. `has_history` says that the agent has been at work before."""
        with self._lock:
            if prompt_id == self._prompt_id:
                return
            if has_history and self._prompt_id is None:
                self._decide(GuardEvent.history_lost())
            self._prompt_id, self.ended = prompt_id, None
            self._decide(GuardEvent.prompt(text))

    def begin(self, name: str, arguments: object) -> "Call":
        span = self._span(name, arguments)
        with self._lock:
            if self.ended:
                return Call(self, span, refusal=self.ended)
            decision = self._decide(GuardEvent(Moment.BEFORE_CALL, [span]))
            if decision.verdict != "refuse":
                return Call(self, span, advice=decision.message)
            self.ended = decision.message if decision.ends_run else None
            self.finish(span, Outcome(decision.message, SpanStatus.BLOCKED))
            return Call(self, span, refusal=decision.message)

    def finish(self, span: Span, outcome: Outcome) -> str | None:
        """Any advice."""
        text = Clipper(_ROOM).clip(_as_text(outcome.output))
        code = outcome.exit_code
        if code is None and span.action is Action.RUN:
            code = exit_code_in(text)
        with self._lock:
            span.output_data, span.exit_code = {"value": text}, code
            span.end(outcome.status or status_of(text, span.action, code))
            return self._decide(GuardEvent(Moment.AFTER_CALL, [span])).message

    def objection_to(self, reply: str) -> str | None:
        """What the model should read, if its turn may not end with these words."""
        with self._lock:
            decision = self._decide(GuardEvent.turn_ended(reply))
        return decision.message if decision.verdict == "send_back" else None

    def _span(self, name: str, arguments: object) -> Span:
        """It has an id of its own, as some models give every call the same."""
        span = call_span({"tool_name": name, "tool_input": arguments, "cwd": self._watch.folder()})
        span.platform = self._watch.platform
        is_a_shell = span.action is Action.RUN or _NAMED_AS_A_SHELL.search(name)
        if is_a_shell and isinstance(arguments, Mapping) and _LINE_KEYS & arguments.keys():
            line = line_of(name, arguments, span.command)
            if line and not line.shown and not span.command:
                span.action, span.command = Action.RUN, line.text
        return span

    def _decide(self, event: GuardEvent) -> Decision:
        """A fault of the guard is no fault of the run. The engine itself refuses a likely loss."""
        config = self._watch.config
        event = replace(event, session_id=self._id, project=self._watch.folder())
        try:
            return self._watch.guard.decide(event, self._journal)
        except Exception as error:
            logs.write(logs.ERROR, "Pisama: a step was not checked%s", logs.traceback_of(error))
        is_strict = config.enable_blocking and not config.fail_open
        if is_strict and event.moment is Moment.BEFORE_CALL:
            return Decision("refuse", f"Pisama: {UNCHECKED.format('the guard failed')}")
        return Decision()


class Call:
    def __init__(
        self, run: Run, span: Span, *, refusal: str | None = None, advice: str | None = None
    ) -> None:
        self._run, self._span = run, span
        self.refusal = refusal
        """With one, the call must not run, and this is its result."""
        self.advice = advice
        """What the model should read beside the result."""

    def finish(self, outcome: Outcome) -> None:
        said = dict.fromkeys(filter(None, [self.advice, self._run.finish(self._span, outcome)]))
        self.advice = "\n".join(said) or None

    def perform(
        self,
        work: Callable[[], T],
        read: Callable[[T], Outcome] = Outcome,
        pauses: tuple[type[Exception], ...] = (),
    ) -> T:
        """Run the tool and note how it ended. One of `pauses` is no failure."""
        try:
            result = work()
        except Exception as error:
            self.finish(_raised(error, pauses))
            raise
        self.finish(read(result))
        return result

    async def perform_async(
        self,
        work: Callable[[], Awaitable[T]],
        read: Callable[[T], Outcome] = Outcome,
        pauses: tuple[type[Exception], ...] = (),
    ) -> T:
        try:
            result = await work()
        except Exception as error:
            await asyncio.to_thread(self.finish, _raised(error, pauses))
            raise
        await asyncio.to_thread(self.finish, read(result))
        return result

    def with_advice(self, text: str | None) -> str:
        return "\n\n".join(filter(None, [text, self.advice]))


def _raised(error: Exception, pauses: tuple[type[Exception], ...]) -> Outcome:
    status = SpanStatus.CANCELLED if isinstance(error, pauses) else SpanStatus.ERROR
    return Outcome(str(error) or type(error).__name__, status)


def _as_text(output: object) -> str:
    """A table keeps its keys, which may say that it is an error."""
    if isinstance(output, dict) and output.get("type") != "text":
        try:
            return json.dumps(output, default=str, ensure_ascii=False)
        except (TypeError, ValueError):
            return str(output)
    return text_of(output)
