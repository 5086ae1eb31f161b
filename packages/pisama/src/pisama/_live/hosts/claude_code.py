"""Claude Code's command hooks."""

from typing import Any

from pisama._live.decision import Decision, GuardEvent
from pisama._live.hosts.payloads import (
    Payload,
    add_result,
    agent_of,
    call_span,
    final_reply,
    session_of,
    text_field,
)
from pisama._live.journal import MOST_OPEN_CALLS, Journal
from pisama._model import Moment, Span

_MOMENTS = {
    "PreToolUse": Moment.BEFORE_CALL,
    **dict.fromkeys(("PostToolUse", "PostToolUseFailure", "PostToolBatch"), Moment.AFTER_CALL),
    **dict.fromkeys(("Stop", "SubagentStop"), Moment.END_OF_TURN),
}


def event_of(payload: Payload, journal: Journal) -> GuardEvent | None:
    moment = _MOMENTS.get(text_field(payload, "hook_event_name") or "")
    if moment is None:
        return None
    if moment is Moment.BEFORE_CALL:
        spans = [call_span(payload)]
    elif moment is Moment.AFTER_CALL:
        spans = [span for call in _calls_in(payload) if (span := _ended(call, journal))]
    else:
        reply = final_reply(payload)
        spans = [reply] if reply and not payload.get("stop_hook_active") else []
    return GuardEvent(moment, spans, session_of(payload), text_field(payload, "prompt_id"))


def reply_to(payload: Payload, decision: Decision) -> dict[str, Any]:
    if not decision.message:
        return {}
    hook = payload["hook_event_name"]
    reply: dict[str, Any] = {"systemMessage": decision.message}
    if decision.verdict == "send_back":
        reply |= {"decision": "block", "reason": decision.message}
    elif decision.verdict in ("ask", "refuse"):
        reply["hookSpecificOutput"] = {
            "hookEventName": hook,
            "permissionDecision": "ask" if decision.verdict == "ask" else "deny",
            "permissionDecisionReason": decision.message,
        }
    elif _MOMENTS[hook] is not Moment.END_OF_TURN:
        reply["hookSpecificOutput"] = {"hookEventName": hook, "additionalContext": decision.message}
    return reply


def _calls_in(payload: Payload) -> list[Payload]:
    if not isinstance(batch := payload.get("tool_calls"), list):
        return [payload]
    return [{**payload, **call} for call in batch[-MOST_OPEN_CALLS:] if isinstance(call, dict)]


def _ended(call: Payload, journal: Journal) -> Span | None:
    agent_id, call_id = agent_of(call), text_field(call, "tool_use_id") or ""
    if journal.has_result(agent_id, call_id):
        return None
    announced = journal.open_call(agent_id, call_id)
    span = announced.span if announced else call_span(call)
    add_result(span, call, announced=bool(announced))
    return span
