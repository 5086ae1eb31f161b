"""Plays spans to the hooks, as the events that the Claude Agent SDK would send."""

import uuid

from pisama import SpanKind, SpanStatus
from pisama.agents import (
    BridgeConfig,
    DetectionBridge,
    PostToolUseHook,
    PreToolUseHook,
    SessionManager,
)


def finish(coroutine):
    """The result of a coroutine that never waits."""
    try:
        coroutine.send(None)
    except StopIteration as done:
        return done.value
    raise AssertionError("the hook waited")


def decision(reply):
    """`deny`, `advise` or `quiet`."""
    own = reply.get("hookSpecificOutput", {})
    return own.get("permissionDecision") or ("advise" if own else "quiet")


class Host:
    """One session with a bridge of its own, and no deadline unless one is given."""

    def __init__(self, detectors=None, **options):
        config = BridgeConfig(**{"detection_timeout_ms": 60_000, **options})
        self.bridge = DetectionBridge(config, detectors, SessionManager())
        self.pre, self.post = PreToolUseHook(self.bridge), PostToolUseHook(self.bridge)
        self.common = {"session_id": "session", "prompt_id": "first"}

    def send(self, payload):
        hook = self.pre if payload["hook_event_name"] == "PreToolUse" else self.post
        return finish(hook({**self.common, **payload}, payload.get("tool_use_id"), {}))

    def play(self, span, *, obey=True):
        """The replies before and after a call. With `obey`, a denied call does not run."""
        if span.action is None:
            if span.kind in (SpanKind.USER_INPUT, SpanKind.MESSAGE):
                self.common["prompt_id"] = uuid.uuid4().hex
            return {}, {}
        call = {"tool_name": span.name, "tool_input": span.input_data or {}}
        call |= {"tool_use_id": uuid.uuid4().hex, "agent_id": span.agent_id, "cwd": span.cwd}
        before = self.send({"hook_event_name": "PreToolUse", **call})
        if span.status is SpanStatus.IN_PROGRESS:
            return before, {}
        if span.status is SpanStatus.BLOCKED or (obey and decision(before) == "deny"):
            calls = [{**call, "tool_response": "Refused."}]
            end = {"hook_event_name": "PostToolBatch", "tool_calls": calls}
            return before, self.send({**end, "agent_id": span.agent_id})
        if span.failed or span.status is SpanStatus.CANCELLED:
            end = {"hook_event_name": "PostToolUseFailure", "error": span.output_text}
            end["is_interrupt"] = not span.failed
        else:
            end = {"hook_event_name": "PostToolUse", "tool_response": span.output_data}
        return before, self.send({**call, **end})

    def denied(self, spans):
        """The positions, from 1, of the calls that are denied."""
        replies = [self.play(span)[0] for span in spans]
        return [n for n, reply in enumerate(replies, 1) if decision(reply) == "deny"]
