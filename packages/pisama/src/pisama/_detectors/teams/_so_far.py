"""A live session as a stored trace would show it, so that one rule can judge both.

The call that is about to run stands in it as if it had succeeded.
"""

import os
from dataclasses import fields
from datetime import timedelta
from typing import Any

from pisama._detectors.teams._briefs import basename
from pisama._detectors.teams._changes import locate
from pisama._model import (
    MAIN_AGENT,
    Action,
    Agent,
    AgentOutcome,
    Live,
    Moment,
    Span,
    SpanKind,
    SpanStatus,
    Trace,
    text_of,
)
from pisama._model.edits import edit_of
from pisama._model.live import ANSWER, NEWS, UNWATCHED
from pisama._model.notices import COMPACTION
from pisama._model.refused import REFUSED_FOR
from pisama._model.roster import Roster
from pisama._model.team import NOTIFICATION, PRESUMED_AT_WORK, Instant, Team
from pisama._text.agent_reports import failure_in_report

_FIELDS = [field.name for field in fields(Span)]
_JUST_AFTER = timedelta(microseconds=1)


class RunSoFar(Team):
    """`now` is the step being judged."""

    is_live = True

    def __init__(self, trace: Trace, live: Live) -> None:
        self.live, self._roster = live, Roster(live.notes)
        agents = {agent.agent_id: agent for agent in self._roster.agents()}
        spans = [_opening(live)]
        for span in trace.spans:
            spans += [_as_logged(span), *_report_to_parent(span, agents)]
        self.now = next(span for span in reversed(spans) if span.span_id == live.span.span_id)
        if live.moment is Moment.BEFORE_CALL:
            _let_succeed(self.now, live)
        spans[0].start_time = spans[1].start_time
        for step, span in enumerate(spans, 1):
            span.step = step
        super().__init__(Trace(spans=spans, agents=[*agents.values()]), partial=True)
        by_id = {span.span_id: span for span in spans}
        for child in self.children:
            self._describe(child, by_id)

    @classmethod
    def of(cls, trace: Trace) -> "RunSoFar":
        live = trace.live
        assert live, "only a live trace has a run so far"
        if __name__ not in live.shared:
            live.shared[__name__] = cls(trace, live)
        run: RunSoFar = live.shared[__name__]
        return run

    def working(self, agent: Agent, when: Instant) -> bool:
        """The host says when agents start and end. One that is long silent has died unseen."""
        spans = self.spans[agent.agent_id]
        if not spans or when[0] - spans[-1].start_time > PRESUMED_AT_WORK:
            return False
        if agent.parent_id:
            return agent.outcome is AgentOutcome.UNKNOWN
        return spans[-1].kind is not SpanKind.LLM

    def users_words(self, since: Span | None = None) -> list[Span]:
        """The prompts and answers, with the replies that they answer, the latest first."""
        return [
            span
            for span in reversed(self.spans[MAIN_AGENT])
            if span.kind in (SpanKind.USER_INPUT, SpanKind.LLM) or span.action is Action.ASK
            if since is None or (span.step or 0) > (since.step or 0)
        ]

    def _describe(self, child: Agent, by_id: dict[str, Span]) -> None:
        own = self.spans[child.agent_id]
        spawns = [by_id[key] for key in self._roster.spawns_of(child.agent_id) if key in by_id]
        if len(spawns) > 1:
            files = {basename(span.path) for span in own if span.path}
            named = [each for each in spawns if any(name in each.input_text for name in files)]
            spawns = named if len(named) == 1 else spawns
        if len(spawns) == 1:
            child.spawn_id = spawns[0].span_id
            child.brief = str(_argument(spawns[0], "prompt") or "")
        child.name = child.name or '" or "'.join(dict.fromkeys(map(_title, spawns)))
        child.cwd = next((span.cwd for span in own if span.cwd), None)
        child.isolated = any(_argument(each, "isolation") == "worktree" for each in spawns)
        if child.outcome is not AgentOutcome.UNKNOWN and self.live.moment is Moment.END_OF_TURN:
            self._note_result(child, by_id.get(child.spawn_id or ""))

    def _note_result(self, child: Agent, spawn: Span | None) -> None:
        heard = reversed(self.spans[child.parent_id or ""])
        notices = (span for span in heard if span.attributes.get("task") == child.agent_id)
        result = next(notices, None if child.background else spawn)
        if result is None or not result.is_complete:
            return
        child.result_id, child.report = result.span_id, result.output_text
        has_died = child.outcome is AgentOutcome.FAILED
        child.error = child.report if has_died else failure_in_report(child.report)
        child.outcome = AgentOutcome.FAILED if child.error else child.outcome


def _argument(call: Span, name: str) -> Any:
    return (call.input_data or {}).get(name)


def _title(spawn: Span) -> str:
    return str(_argument(spawn, "name") or _argument(spawn, "description") or spawn.name)


def _opening(live: Live) -> Span:
    """It gives the folder in which the session began, and says if the journal has lost steps."""
    has_lost_steps = live.steps[-1].number > len(live.steps)
    return Span(name=COMPACTION if has_lost_steps else "start", cwd=live.project)


def _as_logged(original: Span) -> Span:
    span = Span(**{name: getattr(original, name) for name in _FIELDS})
    if span.name == ANSWER:
        span.kind, span.action = SpanKind.TOOL, Action.ASK
    elif span.name == NEWS and UNWATCHED in span.attributes:
        span.kind, span.action, span.name = SpanKind.TOOL, Action.OTHER, UNWATCHED
    elif REFUSED_FOR in span.attributes and not span.is_complete:
        span.status = SpanStatus.BLOCKED  # Not every host reports a call that it did not run.
        span.output_data = {"value": "Pisama: this call was refused."}
    elif span.action and span.output_data and (text := _as_shown(span.output_data)) is not None:
        span.output_data = {"value": text}
    return span


def _as_shown(result: dict[str, Any]) -> str | None:
    """A hook gets a tool's result as data, where the model and the log get its text."""
    if job := result.get("backgroundTaskId"):
        return f"Command running in background with ID: {job}"
    if "agentId" in result and "content" in result:
        return text_of(result["content"])
    if "stdout" in result:
        return "\n".join(str(text) for key in ("stdout", "stderr") if (text := result.get(key)))
    if isinstance(task := result.get("task"), dict) and "output" in task:
        code = "" if task.get("exitCode") is None else f"<exit_code>{task['exitCode']}</exit_code>"
        return f"<status>{task.get('status')}</status>{code}\n{task['output']}"
    if isinstance(file := result.get("file"), dict) and "content" in file:
        return str(file["content"])
    if "structuredPatch" in result or result.get("type") in ("create", "update"):
        return "File created" if result.get("type") == "create" else "The file has been updated"
    return str(result["message"]) if "worktreePath" in result and "message" in result else None


def _report_to_parent(span: Span, agents: dict[str, Agent]) -> list[Span]:
    """No hook tells of a report from the background that arrives in the middle of a turn."""
    child = agents.get(span.agent_id)
    if span.kind is not SpanKind.LLM or not (child and child.parent_id and child.background):
        return []
    report = Span(name=NOTIFICATION, kind=SpanKind.MESSAGE, status=SpanStatus.OK)
    report.agent_id, report.attributes = child.parent_id, {"task": child.agent_id}
    report.start_time, report.output_data = span.start_time, span.output_data
    return [report]


def _let_succeed(call: Span, live: Live) -> None:
    call.status, call.end_time = SpanStatus.OK, call.start_time + _JUST_AFTER
    if call.action is Action.WRITE and call.path and edit_of(call).whole:
        is_there = can_look(live) and os.path.lexists(locate(call, call.path))
        call.output_data = {"value": "The file has been updated" if is_there else "File created"}


def can_look(live: Live) -> bool:
    """Whether the agent's folder is on this machine."""
    return live.options.on_this_machine and os.path.isdir(live.span.cwd or "")
