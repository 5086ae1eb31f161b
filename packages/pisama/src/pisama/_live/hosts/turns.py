"""The hook events of Claude Code that are not about a call. Codex sends the same."""

from collections.abc import Mapping
from typing import Any

from pisama._live.decision import GuardEvent
from pisama._model import MAIN_AGENT, Moment, Span, SpanKind, SpanStatus
from pisama._model.clipping import Clipper

STOP_EVENTS = ("Stop", "SubagentStop")
NEWS_EVENTS = ("UserPromptSubmit", "SubagentStart", "PreCompact")
"""They are noted and never answered. So is `SessionStart`, which only command hooks get."""
_ROOM = 128_000


def turn_event(payload: Mapping[str, Any], **fields: Any) -> GuardEvent | None:
    """`None` for an event that tells the guard nothing. `fields` are those of `GuardEvent`."""
    texts = {key: value for key, value in payload.items() if isinstance(value, str)}
    event = _event(payload, texts, fields)
    for span in event.spans if event else ():
        span.agent_id, span.cwd = texts.get("agent_id") or MAIN_AGENT, texts.get("cwd")
    return event


def _event(
    payload: Mapping[str, Any], texts: dict[str, str], fields: dict[str, Any]
) -> GuardEvent | None:
    hook, agent_id = texts.get("hook_event_name"), texts.get("agent_id") or MAIN_AGENT
    if hook == "UserPromptSubmit":
        return _prompt(texts.get("prompt", ""), fields)
    if hook == "SubagentStart" and agent_id != MAIN_AGENT:
        return GuardEvent.agent_started(agent_id, role=texts.get("agent_type", ""), **fields)
    if hook == "PreCompact" or (hook == "SessionStart" and texts.get("source") == "resume"):
        return GuardEvent.history_lost(**fields)
    is_compaction = texts.get("agent_type") == ""
    if hook not in STOP_EVENTS or is_compaction:
        return None
    event = GuardEvent.turn_ended(texts.get("last_assistant_message", ""), agent_id, **fields)
    event.was_sent_back = bool(payload.get("stop_hook_active"))
    if isinstance(tasks := payload.get("background_tasks"), list):
        listed = (task for task in tasks if isinstance(task, dict))
        event.still_running = [
            str(task.get("id")) for task in listed if task.get("status", "running") == "running"
        ]
    return event


def _prompt(text: str, fields: dict[str, Any]) -> GuardEvent:
    """The same hook brings the end of background work, and what other agents write."""
    from pisama._text.incoming import parse

    if messages := [item for item in parse(text) if item.kind is SpanKind.MESSAGE]:
        spans = [
            Span(
                name=item.name,
                kind=item.kind,
                status=SpanStatus.OK,
                attributes=Clipper(_ROOM).clip(item.attributes),
                output_data={"value": Clipper(_ROOM).clip(item.text)},
            )
            for item in messages
        ]
        return GuardEvent(Moment.AFTER_CALL, spans, **fields)
    return GuardEvent.prompt(text, **fields)
