"""Turns the `{session_id, events}` dicts of existing callers into transcript records."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pisama.plugin import text_of
from pisama.plugin.readers import count, object_at, objects, pick

Record = dict[str, Any]

_SENT = ("message.sent", "message.send", "agent.message")
_RECEIVED = ("message.received", "user.message")


def recognises(session: Record) -> bool:
    if not isinstance(events := session.get("events"), list):
        return False
    kinds = (str(event.get("type")) for event in objects(events))
    known = any(kind.startswith(("tool.", "session.", *_SENT, *_RECEIVED)) for kind in kinds)
    return known or (not events and "session_id" in session)


def entry(session: Record) -> Record:
    elevated = session.get("elevated_mode")
    return {
        "lastChannel": session.get("channel"),
        "systemPromptReport": {"sandbox": {"sandboxed": session.get("sandbox_enabled")}},
        "elevatedLevel": {"True": "full", "False": "off"}.get(str(elevated), elevated),
    }


def records(session: Record) -> Iterator[tuple[int, Record]]:
    waiting: dict[str, list[int]] = defaultdict(list)
    latest, depth = "", 0
    for step, given in enumerate(session["events"], 1):
        event = object_at(given, "data") | object_at(given)
        kind, text = event.get("type"), pick(event, "content", "message", "text")
        peer = pick(event, "target_agent", "target_session", "agent", "target", "recipient")
        if kind in _RECEIVED:
            yield step, _message("user", content=text)
        elif kind in _SENT:
            sent = {"action": "send", "message": text, "channel": event.get("channel"), "to": peer}
            yield from _call(step, "message", sent)
        elif kind == "session.send":
            yield from _call(step, "sessions_send", {"sessionKey": peer, "message": text})
        elif kind == "session.spawn":
            # This shape lists a chain, link by link. A spawn with a task is the session's own.
            depth = count(event, "depth") or (1 if "task" in event else depth + 1)
            child = pick(event, "spawned_session_id", "child_session_id") or f"child {step}"
            details = {"status": "accepted", "childSessionKey": child, "spawnDepth": depth}
            task = {"task": event.get("task") or peer, "label": peer}
            yield from _call(step, "sessions_spawn", task, details)
        elif kind == "tool.call":
            waiting[latest := text_of(event.get("tool_name"))].append(step)
            yield from _call(step, latest, event.get("tool_input"), event.get("tool_result"))
        elif kind == "tool.result":
            calls = waiting[tool := text_of(event.get("tool_name", latest))]
            yield step, _result(calls.pop() if calls else step, tool, event.get("tool_result"))


def _call(
    step: int, name: object, arguments: object, result: object = None
) -> Iterator[tuple[int, Record]]:
    """A call that has run. These callers often log no result, and a later one replaces this."""
    block = {"type": "toolCall", "id": step, "name": name, "arguments": arguments}
    yield step, _message("assistant", content=[block])
    yield step, _result(step, name, result)


def _result(call: int, name: object, result: object) -> Record:
    return _message("toolResult", toolCallId=call, toolName=name, content=result, details=result)


def _message(role: str, **fields: object) -> Record:
    return {"type": "message", "message": {"role": role, **fields}}
