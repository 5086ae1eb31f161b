"""Inspect's evaluation logs, as JSON or `.eval`, and single samples. Each sample is a run."""

from collections.abc import Iterator
from typing import Any

from pisama._model import MAIN_AGENT, Action, Agent, Span, SpanStatus, Trace, TraceError
from pisama._readers._builder import Builder
from pisama._readers._calls import result_of
from pisama._readers._chat import add_message, add_result, message_of
from pisama._readers._usage import usage_of
from pisama._readers._values import Record, content_text, count, object_at, objects
from pisama._readers.source import Reader, Source

_ATTACHMENT = "attachment://"
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_ARCHIVE_MARKS = ("header.json", "_journal/start.json")


def _is_log(record: Record) -> bool:
    return isinstance(record.get("eval"), dict) and bool(record.keys() & {"plan", "samples"})


def _is_sample(record: Record) -> bool:
    return record.keys() >= {"epoch", "input"} and bool(record.keys() & {"messages", "events"})


def _recognises(source: Source) -> bool:
    if source.is_archive:
        return any(name in _ARCHIVE_MARKS for name in source.member_names())
    return _is_log(source.first) or _is_sample(source.first)


def _read(source: Source) -> Iterator[Trace]:
    if source.is_archive:
        for name in source.member_names():
            if name.startswith("samples/") and name.endswith(".json"):
                yield _Sample(source, None, object_at(source.member(name))).trace()
        return
    for line, record in source.records(dict):
        samples = objects(record.get("samples")) if _is_log(record) else [record]
        if not samples:
            raise TraceError(f"{source.name}: the log holds no samples; run with `log_samples`")
        yield from (_Sample(source, line, sample).trace() for sample in samples)


class _Sample:
    def __init__(self, source: Source, line: int | None, sample: Record) -> None:
        self.builder = Builder(source.file)
        self.builder.line = line
        self.sample = sample
        self.attachments = object_at(sample, "attachments")
        self.events = objects(sample.get("events"))
        self.scopes = {str(e.get("id")): e for e in self.events if e.get("event") == "span_begin"}
        self.agents: dict[str, str] = {}
        """The agent at work in each scope."""
        self.calls_by_scope: dict[str, Span] = {}
        self.tool_scope = ""
        """A tool's scope begins just before its event."""

    def trace(self) -> Trace:
        builder, sample = self.builder, self.sample
        messages = objects(sample.get("messages"))
        answered = {str(message.get("tool_call_id")) for message in messages}
        ran = {str(event.get("id")) for event in self.events if event.get("event") == "tool"}
        # Messages lack the work of sub-agents and what was compacted. Events lack a bridged
        # agent's results.
        if messages and ran <= answered:
            self._add_messages(messages)
        else:
            self._add_events()
        self._add_other_tokens()
        self._add_ending()
        metadata = builder.trace.metadata
        metadata.title = f"sample {sample.get('id')}, epoch {sample.get('epoch')}"
        metadata.reward = _reward(object_at(sample, "scores"))
        return builder.finish(sample.get("uuid"))

    def _add_messages(self, messages: list[Record]) -> None:
        events = {_message_id(event): event for event in self.events}
        for step, raw in enumerate(messages, 1):
            event = events.get(str(raw.get("id")), {})
            time = event.get("completed" if raw.get("role") == "tool" else "timestamp")
            self.builder.at(step, self.builder.line, time)
            self._add_message(raw, event)

    def _add_message(self, raw: Record, event: Record) -> None:
        message = message_of(self._resolved(raw))
        message.usage = usage_of(object_at(event, "output").get("usage"))
        self.builder.model = content_text(event.get("model")) or message.model
        add_message(self.builder, message)

    def _add_events(self) -> None:
        builder, given = self.builder, self.sample.get("input")
        builder.at(None, builder.line, self.sample.get("started_at"))
        for raw in objects(given) or [{"role": "user", "content": given}]:
            self._add_message(raw, {})
        for step, event in enumerate(self.events, 1):
            kind = event.get("event")
            if kind == "span_begin" and event.get("type") == "tool":
                self.tool_scope = str(event.get("id"))
            if kind not in ("model", "tool", "compaction"):
                continue
            builder.at(step, builder.line, event.get("timestamp"))
            if not (agent := self._agent(str(event.get("span_id")))):
                continue
            builder.agent_id = agent
            if kind == "tool":
                self._add_tool(self._resolved(event))
            elif kind == "compaction":
                builder.compaction()
            elif error := content_text(event.get("error")):
                reply = builder.reply("")
                reply.status, reply.error_message = SpanStatus.ERROR, error
            else:
                self._add_message({"role": "assistant", **_reply(event)}, event)
        builder.agent_id = MAIN_AGENT

    def _add_tool(self, event: Record) -> None:
        builder, call_id = self.builder, event.get("id")
        call = builder.waiting(call_id)
        call = call or builder.call(call_id, str(event.get("function")), event.get("arguments"))
        self.calls_by_scope[self.tool_scope] = call
        if not event.get("pending"):
            builder.at(builder.step, builder.line, event.get("completed"))
            add_result(builder, call, result_of(event, call_id, event.get("result")))

    def _agent(self, scope_id: str) -> str:
        """An agent's scope inside a tool's is a sub-agent. A scorer is no part of the run: ''."""
        if scope_id in self.agents or not (scope := self.scopes.get(scope_id)):
            return self.agents.get(scope_id, MAIN_AGENT)
        self.agents[scope_id] = MAIN_AGENT  # Ends a circle of parents.
        parent_id = str(scope.get("parent_id"))
        agent = "" if scope.get("type") in ("scorers", "scorer") else self._agent(parent_id)
        if agent and scope.get("type") == "agent" and (spawn := self.calls_by_scope.get(parent_id)):
            child = Agent(scope_id, str(scope.get("name")), parent_id=agent, file=self.builder.file)
            spawn.action, spawn.peer, child.spawn_id = Action.DELEGATE, scope_id, spawn.span_id
            self.builder.trace.agents.append(child)
            agent = scope_id
        self.agents[scope_id] = agent
        return agent

    def _add_other_tokens(self) -> None:
        """Those of the sample's totals that no reply above has."""
        spans = list(self.builder.trace.spans)
        for model, counts in object_at(self.sample, "model_usage").items():
            rest = dict(object_at(counts))
            for key, name in _TOKEN_NAMES.items():
                used = sum(getattr(s.usage, name) for s in spans if s.usage and s.model == model)
                rest[key] = max(count(rest, key) - used, 0)
            self.builder.model = model
            self.builder.total(usage_of(rest))

    def _add_ending(self) -> None:
        if error := object_at(self.sample, "error"):
            self.builder.note("exception", content_text(error.get("message")), failed=True)
        elif limit := object_at(self.sample, "limit"):
            self.builder.trace.metadata.custom["exit_status"] = (
                f"{limit.get('type')}_limit_exceeded"
            )

    def _resolved(self, value: Any) -> Any:
        """Long texts are kept once, apart."""
        if isinstance(value, dict):
            return {key: self._resolved(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._resolved, value))
        if isinstance(value, str) and value.startswith(_ATTACHMENT):
            return self.attachments.get(value.removeprefix(_ATTACHMENT), value)
        return value


_TOKEN_NAMES = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "input_tokens_cache_write": "cache_creation_input_tokens",
    "input_tokens_cache_read": "cache_read_input_tokens",
}


def _reply(event: Record) -> Record:
    choices = objects(object_at(event, "output").get("choices"))
    return object_at(choices[0], "message") if choices else {}


def _message_id(event: Record) -> str:
    return str(_reply(event).get("id") or event.get("message_id") or "")


def _reward(scores: Record) -> float | None:
    """The sample's score, if it has just one."""
    if len(scores) != 1:
        return None
    value = object_at(*scores.values()).get("value")
    return float(value) if isinstance(value, int | float) else _GRADES.get(str(value))


READER = Reader("inspect", _recognises, _read)
