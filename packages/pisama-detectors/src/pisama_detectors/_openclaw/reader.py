"""Reads OpenClaw sessions, each with its tree of sub-agents."""

import re
from collections.abc import Iterator

from pisama.plugin import (
    MAIN_AGENT,
    Action,
    Agent,
    AgentOutcome,
    Platform,
    Span,
    SpanKind,
    SpanStatus,
    Trace,
    Usage,
    text_of,
)
from pisama.plugin.readers import (
    Builder,
    Reader,
    Source,
    content_text,
    count,
    integer,
    object_at,
    objects,
)
from pisama_detectors._openclaw._facts import Setting, argument
from pisama_detectors._openclaw._store import Record, Session, is_part, recognises, records, roots

_GATEWAY_MODELS = ("delivery-mirror", "gateway-injected")
_STATUSES = {
    "error": SpanStatus.ERROR,
    "failed": SpanStatus.ERROR,
    "timeout": SpanStatus.TIMEOUT,
    "forbidden": SpanStatus.BLOCKED,
    "denied": SpanStatus.BLOCKED,
    "blocked": SpanStatus.BLOCKED,
}
_OUTCOMES = {
    "done": AgentOutcome.COMPLETED,
    "completed": AgentOutcome.COMPLETED,
    "failed": AgentOutcome.FAILED,
    "timeout": AgentOutcome.FAILED,
    "timed": AgentOutcome.FAILED,
    "killed": AgentOutcome.KILLED,
}
_COMPLETION = r"(?m)^session_key: (\S+)\r?\n(?:.*\n){0,5}?status: ((\w+).*)"
_REFUSAL = (
    r"Path escapes sandbox root|elevated is not available|exec host not allowed|exec denied"
    r"|Cross-context messaging denied|^CRITICAL: (?:Called|You are|attempted|.* repeated)"
)
_ANSWERS_NO = {"grep", "egrep", "rg", "diff", "cmp", "test", "[", "which", "pgrep"}
# What OpenClaw itself puts round fetched text: a warning that quotes attacks, and random marks.
_FRAME = (
    r"(?s)(?:SECURITY NOTICE: The following content is from an EXTERNAL.{0,800}?)?"
    r"<<<(?:END_)?EXTERNAL_UNTRUSTED_CONTENT[^<>]{0,40}>>>"
)


def _unframed(text: str) -> str:
    return re.sub(_FRAME, "", text) if "UNTRUSTED_CONTENT" in text else text


class _Tree(Builder):
    """One session and the sessions that it spawned."""

    def __init__(self, root: Session, source: Source) -> None:
        super().__init__(source.file, Platform.OPENCLAW)
        self.settings: dict[str, Setting] = {}
        self.children: dict[str, Agent] = {}
        self.calls: dict[str, Span] = {}
        self.replies: set[tuple[object, object]] = set()
        self.store, sessions = root.store, [root]
        for session in sessions:
            self.file = str(session.path) if session.path else None
            self.agent_id = MAIN_AGENT if session is root else session.key
            self.settings[self.agent_id] = Setting.of(session.key, session.entry)
            self.spawned: list[Agent] = []
            for step, line, record in records(session, source):
                self.at(step, line, record.get("timestamp"))
                self._record(record)
            for child in session.children:
                agent = self._child(child.key, text_of(child.entry.get("label")))
                agent.file = str(child.path)
                if agent.outcome is AgentOutcome.UNKNOWN:
                    _conclude(agent, child.entry.get("status"), child.entry.get("lastRunError"))
            sessions += session.children

    def done(self, trace_id: str) -> Trace:
        self.trace.agents = list(self.children.values())
        known = [(agent, agent.result_id, agent.brief) for agent in self.trace.agents]
        trace = self.finish(trace_id)
        # A spawn answers at once, so its result is not the child's.
        for agent, result_id, task in known:
            agent.result_id, agent.brief = result_id, task or agent.brief
        trace.facts = self.settings
        return trace

    def _child(self, key: str, name: str) -> Agent:
        blank = Agent(key, name, parent_id=self.agent_id, background=True)
        return self.children.setdefault(key, blank)

    def _record(self, record: Record) -> None:
        message = object_at(record, "message")
        if record.get("type") == "session":
            self.cwd = text_of(record.get("cwd")) or None
        elif record.get("type") == "compaction":
            self.compaction()
        elif message.get("role") == "user":
            self._heard(content_text(message.get("content")), object_at(message, "provenance"))
        elif message.get("role") == "assistant":
            self._said(message)
        elif message.get("role") == "toolResult":
            # OpenClaw keeps the result of a call to an unknown tool, but not the call.
            call_id, name = message.get("toolCallId"), text_of(message.get("toolName"))
            call = self.calls.get(str(call_id)) or self.call(call_id, name, {})
            if call.agent_id == self.agent_id:  # A forked child starts with its parent's history.
                self._result(call, message)

    def _heard(self, text: str, origin: Record) -> None:
        if origin.get("kind") != "inter_session":
            self.prompt(text)
            return
        sender, tool = text_of(origin.get("sourceSessionKey")), origin.get("sourceTool")
        span = self.add("message", SpanKind.MESSAGE, output_data={"value": text}, peer=sender)
        span.attributes["from"] = sender
        if tool == "subagent_settle":  # It holds the results of all that were still out.
            while self.spawned:
                agent = self.spawned.pop()
                agent.result_id = agent.result_id or span.span_id
        elif tool == "subagent_announce":
            span.attributes["channel"] = text_of(origin.get("sourceChannel")).lower()
            if sender in self.store:
                span.attributes["requester"] = self.store[sender].entry.get("spawnedBy")
            # One message may carry the results of several children, and its origin names one.
            for key, status, word in re.findall(_COMPLETION, text) or [(sender, "", "")]:
                if child := self.children.get(key):
                    child.result_id = span.span_id
                    _conclude(child, word, status)

    def _said(self, message: Record) -> None:
        blocks = objects(content := message.get("content"))
        text = text_of([block.get("text") for block in blocks] if blocks else content)
        # A rewritten branch of the transcript repeats earlier replies.
        identity = message.get("responseId"), message.get("timestamp")
        if message.get("model") in _GATEWAY_MODELS or (all(identity) and identity in self.replies):
            return
        self.replies.add(identity)
        self.model = text_of(message.get("model")) or None
        tokens = object_at(message, "usage")
        usage = Usage(*(count(tokens, k) for k in ("input", "output", "cacheWrite", "cacheRead")))
        reply = self.reply(text, usage if usage.total else None)
        if message.get("stopReason") == "error":
            reply.status = SpanStatus.ERROR
            reply.error_message = text_of(message.get("errorMessage"))
        for block in (block for block in blocks if block.get("type") == "toolCall"):
            name, given = text_of(block.get("name")), block.get("arguments")
            if name == "tool_call" and isinstance(given, dict):  # A tool from the catalogue.
                name, given = text_of(given.get("id")).rpartition(":")[2], given.get("args", given)
            call = self.calls[str(block.get("id"))] = self.call(block.get("id"), name, given)
            if call.action is Action.MESSAGE:
                call.peer = argument(call, "sessionKey", "label") or None
            elif name == "process" and argument(call, "action") in ("poll", "log"):
                call.action = Action.WAIT

    def _result(self, call: Span, message: Record) -> None:
        if message.get("toolName") == "tool_call":
            message = message | object_at(message, "details", "result")
        text, details = content_text(message.get("content")), object_at(message, "details")
        self.result(call, _unframed(text), False, integer(details.get("exitCode")))
        call.status = _status(call, details, bool(message.get("isError")))
        if call.status is not SpanStatus.OK:
            call.error_message = text_of(details.get("error")) or text
            if re.search(_REFUSAL, call.error_message[:100]):
                call.status = SpanStatus.BLOCKED
        elif call.action is Action.DELEGATE and (key := text_of(details.get("childSessionKey"))):
            agent = self._child(key, argument(call, "label", "taskName"))
            agent.spawn_id, agent.brief, call.peer = call.span_id, argument(call, "task"), key
            self.spawned.append(agent)
            depth = count(details, "spawnDepth") or self.settings[self.agent_id].depth + 1
            self.settings.setdefault(key, Setting(key, depth=depth))


def _conclude(agent: Agent, status: object, detail: object) -> None:
    agent.outcome = _OUTCOMES.get(str(status), agent.outcome)
    if agent.outcome is AgentOutcome.FAILED:
        agent.error = text_of(detail or status).strip()


def _status(call: Span, details: Record, is_error: bool) -> SpanStatus:
    """Most failures have `isError: false`, and show only in `details`."""
    stated = details.get("status")
    if details.get("timedOut"):
        return SpanStatus.TIMEOUT
    if call.exit_code == 1 and call.command:
        from pisama.plugin.calls import simple_commands

        if any(last.name in _ANSWERS_NO for last in simple_commands(call.command)[-1:]):
            return SpanStatus.OK
    failed = is_error or call.exit_code or details.get("error") or details.get("ok") is False
    otherwise = SpanStatus.ERROR if failed or (integer(stated) or 0) >= 400 else SpanStatus.OK
    return _STATUSES.get(str(stated), otherwise)


def _read(source: Source) -> Iterator[Trace]:
    return (_Tree(root, source).done(root.id) for root in roots(source))


READER = Reader("openclaw", recognises, _read, is_part, facts=dict[str, Setting])
