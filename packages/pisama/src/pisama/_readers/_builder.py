"""Turns the prompts, replies, calls and results of any format into spans."""

import hashlib
import re
from collections import deque
from datetime import datetime
from typing import Any

from pisama._model import (
    MAIN_AGENT,
    UNTIMED,
    Action,
    Agent,
    AgentOutcome,
    Platform,
    Span,
    SpanKind,
    SpanStatus,
    Trace,
    TraceMetadata,
    Usage,
    parse_time,
)
from pisama._model.notices import COMPACTION, INVALID_REPLY, SENT_BACK
from pisama._readers._coverage import hides_calls
from pisama._readers._values import arguments_of, command_line, content_text
from pisama._text.failures import exit_code_in, rejects_reply, status_of
from pisama._text.patches import PATCHED_FILE

# Harnesses speak in the user's role too.
_HARNESS_OPENINGS = (
    "# AGENTS.md instructions",
    "<environment_context>",
    "<user_instructions>",
    "<turn_aborted>",
    "<subagent_notification>",
    "<skill>",
    "<recommended_plugins>",
    "<user_action>",
    "<user_shell_command>",
    "<permissions instructions>",
    "<session_context>",
    "<hook_context>",
    "<returncode>",
    "OBSERVATION:",
    "Observation:",
    "EXECUTION RESULT of",
    "New Terminal Output:",
    "Here are the answers the other agent provided",
    "Please continue working on the task on whatever approach",
)
_LONGEST_TYPE = 60
_STOP_HOOK_OPENINGS = ("[Stop hook feedback]", "Stop hook feedback", "<hook_prompt")
_SHOWN_FILE = re.compile(r"\[File: ([^\n]{1,300}?) \(\d+ lines total\)\]")


class Builder:
    """A trace in the making. New spans take their agent, place and time from its fields."""

    def __init__(self, file: str | None = None, platform: Platform = Platform.GENERIC) -> None:
        self.trace = Trace("", metadata=TraceMetadata("", platform=platform, created_at=UNTIMED))
        self.file = file
        self.agent_id = MAIN_AGENT
        self.model: str | None = None
        self.cwd: str | None = None
        self.line: int | None = None
        self.step: int | None = None
        self.time: datetime | None = None
        self._ids: set[str] = set()
        self._waiting: dict[tuple[str, str], Span] = {}
        self._latest: deque[Span] = deque()

    def at(self, step: int | None, line: int | None = None, time: object = None) -> None:
        self.step, self.line = step, line
        self.time = None if time is None else parse_time(time)

    def add(self, name: str, kind: SpanKind, span_id: str = "", **fields: Any) -> Span:
        fields.setdefault("status", SpanStatus.OK)
        span = Span(
            span_id,
            name=name,
            kind=kind,
            platform=self.trace.metadata.platform,
            start_time=self.time or UNTIMED,
            agent_id=self.agent_id,
            cwd=self.cwd,
            file=self.file,
            line=self.line,
            step=self.step,
            **fields,
        )
        return self.append(span)

    def append(self, span: Span) -> Span:
        # Some models number their calls afresh in every reply.
        while not span.span_id or span.span_id in self._ids:
            span.span_id = f"{span.span_id or 'span'}-{len(self._ids) + 1}"
        self._ids.add(span.span_id)
        self.trace.spans.append(span)
        return span

    def prompt(self, text: str) -> Span:
        """Something said in the user's role: by a person, the harness or a parent agent."""
        if text[:200].lstrip().startswith(_HARNESS_OPENINGS + _STOP_HOOK_OPENINGS):
            return self.note("context", text)
        if self.agent_id != MAIN_AGENT:
            return self.add("message", SpanKind.MESSAGE, output_data={"value": text})
        return self.add("user", SpanKind.USER_INPUT, input_data={"value": text})

    def note(self, name: str, text: str, *, failed: bool = False) -> Span:
        """Something that the harness said or did."""
        if text.startswith(_STOP_HOOK_OPENINGS):
            return self.add(SENT_BACK, SpanKind.HOOK, output_data={"value": text})
        span = self.add(name, SpanKind.SYSTEM, output_data={"value": text})
        if failed:
            span.status, span.error_message = SpanStatus.ERROR, text
        return span

    def compaction(self) -> Span:
        return self.aside(COMPACTION)

    def aside(self, name: str, text: str = "") -> Span:
        """A note that takes no number from the later spans, of whose ids users keep digests."""
        span = self.add(name, SpanKind.SYSTEM, f"{name}-{len(self.trace.spans)}")
        span.output_data = {"value": text} if text else None
        self._ids.remove(span.span_id)
        return span

    def pass_over(self, kind: str) -> None:
        """Count a record or part that is not understood. Many make the result incomplete.

        So does a single one whose type suggests a call or a result.
        """
        kind = kind[:_LONGEST_TYPE]
        unknown = self.trace.metadata.custom.setdefault("unknown_records", {})
        unknown[kind] = unknown.get(kind, 0) + 1
        if hides_calls(kind) and not self.trace.incomplete:
            self.trace.incomplete = f"calls or results of the type `{kind}` were not understood"

    def observation(self, text: str) -> Span:
        """The harness's answer to a reply that made no call."""
        return self.rejection(text) if rejects_reply(text) else self.note("observation", text)

    def rejection(self, text: str) -> Span:
        """The harness could not use the model's reply."""
        return self.note(INVALID_REPLY, text, failed=True)

    def reply(self, text: str, usage: Usage | None = None) -> Span:
        self._latest.clear()
        output = {"value": text}
        return self.add("reply", SpanKind.LLM, output_data=output, model=self.model, usage=usage)

    def total(self, usage: Usage | None) -> None:
        """Tokens that the log gives for the whole run and for no single reply."""
        if usage:
            self.add("usage", SpanKind.SYSTEM, model=self.model, usage=usage)

    def call(self, call_id: object, name: str, arguments: object) -> Span:
        given = arguments_of(arguments)
        key = "" if call_id is None else str(call_id)
        span = self.add(name, SpanKind.TOOL, key, input_data=given, status=SpanStatus.IN_PROGRESS)
        self._waiting[self.agent_id, key] = span
        self._latest.append(span)
        if span.action is Action.RUN:
            span.command = span.command or command_line(given.get("command") or given.get("cmd"))
            if isinstance(folder := given.get("workdir"), str):
                span.cwd = folder
        elif span.action in (Action.READ, Action.WRITE) and span.path is None:
            span.path = _path_in(name, span.input_text)
        return span

    def waiting(self, call_id: object) -> Span | None:
        """The call of this id or, without an id, the last reply's first unanswered call."""
        if call_id not in (None, ""):
            return self._waiting.pop((self.agent_id, str(call_id)), None)
        while self._latest and self._latest[0].is_complete:
            self._latest.popleft()
        return self._latest[0] if self._latest else None

    def result(
        self,
        call: Span | None,
        content: object,
        is_error: bool | None = None,
        exit_code: int | None = None,
    ) -> Span:
        """Complete a call. Where the format has no flag and no exit code, the text decides."""
        text = content_text(content)
        if call is None:
            return self.observation(text)
        if exit_code is None and call.action in (Action.RUN, Action.WAIT, Action.WRITE):
            exit_code = exit_code_in(text)
        if is_error:
            call.status = status_of(text, call.action, exit_code or 1)
        elif is_error is None or exit_code is not None:
            call.status = status_of(text, call.action, exit_code)
        else:
            call.status = SpanStatus.OK
        call.output_data, call.exit_code = {"value": text}, exit_code
        call.error_message = text if call.failed else None
        call.result_line = self.line
        call.end_time = self.time if call.timed else None
        # SWE-agent's editor acts on the open file, which only its answer names.
        if call.action in (Action.READ, Action.WRITE) and (shown := _SHOWN_FILE.search(text[:800])):
            call.path = shown[1]
        return call

    def finish(self, trace_id: object = None) -> Trace:
        """Without an id, one is made from how the run starts, so that it survives a move."""
        trace = self.trace
        if not trace_id:
            opening = "".join(span.input_text + span.output_text for span in trace.spans[:3])
            trace_id = hashlib.sha256(opening.encode(errors="replace")).hexdigest()[:16]
        trace.trace_id = str(trace_id)
        trace.metadata.session_id = trace.metadata.session_id or trace.trace_id
        trace.metadata.created_at = next((s.start_time for s in trace.spans if s.timed), UNTIMED)
        for span in trace.spans:
            span.trace_id = trace.trace_id
        for last in trace.spans[-1:]:
            if last.status is SpanStatus.IN_PROGRESS and last.action is not Action.FINISH:
                trace.cut_short = True
        if trace.agents:
            _describe_agents(trace)
        return trace


def _describe_agents(trace: Trace) -> None:
    """Fill in what the spans say of each agent, and put the main one first."""
    if trace.agents[0].agent_id != MAIN_AGENT:
        trace.agents.insert(0, Agent(MAIN_AGENT, file=trace.spans[0].file))
    by_agent, by_id = trace.by_agent(), {span.span_id: span for span in trace.spans}
    for agent in trace.agents:
        spans = by_agent.get(agent.agent_id, [])
        asked = (s for s in spans if s.kind in (SpanKind.MESSAGE, SpanKind.USER_INPUT))
        agent.brief = next((span.input_text or span.output_text for span in asked), "")
        replies = (span.output_text for span in reversed(spans) if span.kind is SpanKind.LLM)
        agent.report = next(filter(None, replies), "")
        if timed := [span for span in spans if span.timed]:
            agent.start_time = timed[0].start_time
            agent.end_time = timed[-1].end_time or timed[-1].start_time
        spawn = by_id.get(agent.spawn_id or "")
        if spawn and spawn.action and spawn.is_complete:
            agent.result_id = spawn.span_id
            agent.brief = agent.brief or spawn.input_text
        if agent.outcome is AgentOutcome.UNKNOWN:
            if spawn and spawn.failed:
                agent.outcome, agent.error = AgentOutcome.FAILED, spawn.output_text
            elif spans and (spans[-1].kind is SpanKind.LLM or spans[-1].action is Action.FINISH):
                agent.outcome = AgentOutcome.COMPLETED


def _path_in(tool: str, text: str) -> str | None:
    """The file that a patch changes first, or that an editor command such as `open a.py` names."""
    if patched := PATCHED_FILE.search(text):
        return patched[1]
    words = text.split(maxsplit=2)
    named = tool in ("open", "create") and len(words) > 1 and words[0] == tool
    return words[1].strip("\"'") if named else None
