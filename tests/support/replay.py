"""The hook payloads that Claude Code would have sent during a logged session."""

import gzip
import json
from functools import lru_cache

from pisama import Action, SpanKind, SpanStatus

_SPOKEN_TO = (SpanKind.USER_INPUT, SpanKind.MESSAGE, SpanKind.HANDOFF, SpanKind.HOOK)


def payloads_of(trace):
    """Each payload in order of time, with the span that it comes from."""
    roles = {agent.agent_id: agent.role or "general-purpose" for agent in trace.agents}
    children = {agent.agent_id: agent for agent in trace.agents if agent.parent_id}
    timed = []
    for agent_id, spans in trace.by_agent().items():
        child = children.get(agent_id)
        if child and (child.internal or child.separate):
            continue
        own = {"agent_id": agent_id, "agent_type": roles[agent_id]} if child else {}
        for time, span, payload in _of_one_agent(spans, child):
            timed.append((time, span, {"session_id": "replay", "cwd": span.cwd, **own, **payload}))
    turn = 0
    for _, span, payload in sorted(timed, key=lambda each: each[0]):
        turn += payload["hook_event_name"] == "UserPromptSubmit"
        yield span, {**payload, "prompt_id": str(turn)}


def _of_one_agent(spans, child):
    if child:
        start = {"hook_event_name": "SubagentStart", "cwd": child.cwd or spans[0].cwd}
        yield spans[0].start_time, spans[0], start
    steps = [each for each in spans if each.kind is not SpanKind.SYSTEM or each.name != "usage"]
    is_idle = True
    for at, span in enumerate(steps):
        if span.action:
            is_idle = False
            yield from _of_call(span)
        elif span.kind is SpanKind.LLM and _ends_turn(span, steps[at + 1 : at + 9]):
            is_idle = True
            stop = {"hook_event_name": "SubagentStop" if child else "Stop"}
            yield span.start_time, span, {**stop, "last_assistant_message": span.output_text}
        elif span.name == "compaction":
            yield span.start_time, span, {"hook_event_name": "PreCompact"}
        # A message that arrives in the middle of a turn fires no hook.
        elif not child and (text := _as_prompt(span)) and (is_idle or not span.output_data):
            yield span.start_time, span, {"hook_event_name": "UserPromptSubmit", "prompt": text}


def _ends_turn(reply, following):
    if reply.failed or not reply.output_text:
        return False
    after = next((each for each in following if each.kind is not SpanKind.SYSTEM), None)
    is_interrupted = any(each.name == "interrupt" for each in following[:1])
    return not is_interrupted and (after is None or after.kind in _SPOKEN_TO)


def _as_prompt(span):
    if span.kind is SpanKind.USER_INPUT:
        return span.input_text
    if span.kind is not SpanKind.MESSAGE:
        return None
    facts = span.attributes
    if span.name != "notification":
        return f'<teammate-message teammate_id="{facts.get("from")}">\n{span.output_text}'
    return (
        f"<task-notification>\n<task-id>{facts['task']}</task-id>\n<status>{facts['status']}"
        f"</status>\n<result>{span.output_text}</result>\n</task-notification>"
    )


def _of_call(span):
    call = {"tool_name": span.name, "tool_input": span.input_data, "tool_use_id": span.span_id}
    text, ended = span.output_text, span.end_time or span.start_time
    is_invalid = span.failed and text.startswith("<tool_use_error>")
    if not is_invalid:
        yield span.start_time, span, {"hook_event_name": "PreToolUse", **call}
    if is_invalid or span.status is SpanStatus.BLOCKED:
        calls = [{**call, "tool_response": text}]
        yield ended, span, {"hook_event_name": "PostToolBatch", "tool_calls": calls}
    elif span.status is SpanStatus.OK:
        response = _result_as_data(span) or text
        if span.action is Action.DELEGATE and isinstance(response, str):
            response = {"status": span.attributes["status"], "agentId": span.peer, "content": text}
        yield ended, span, {"hook_event_name": "PostToolUse", **call, "tool_response": response}
    elif span.is_complete:
        failure = {"error": text, "is_interrupt": not span.failed}
        yield ended, span, {"hook_event_name": "PostToolUseFailure", **call, **failure}


def _result_as_data(call):
    """What a hook gets is what the log keeps beside the text, where it does."""
    if not (call.file and call.result_line):
        return None
    try:
        return json.loads(_lines(call.file)[call.result_line - 1]).get("toolUseResult")
    except ValueError:
        return None


@lru_cache(maxsize=4)
def _lines(path):
    with (gzip.open if path.endswith(".gz") else open)(path, "rb") as file:
        return file.read().split(b"\n")
