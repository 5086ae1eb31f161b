"""OpenHands events, V0 and SDK: a list, a folder of event files or a benchmark's output."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pisama._model import Platform, Span, SpanStatus, Trace, TraceError, Usage
from pisama._readers._builder import Builder
from pisama._readers._chat import message_of
from pisama._readers._usage import usage_of
from pisama._readers._values import content_text, integer, object_at, objects, pick
from pisama._readers.source import Reader, Source

_EVENT_FILE = re.compile(r"(?:event-)?(\d+)(?:-[\w-]+)?\.json")
_LISTS = ("history", "events", "items", "trajectory")
_NO_CALL = {"null", "change_agent_state", "recall", "condensation_request"}
_BOOKKEEPING = (
    "Conversation",
    "Condensation",
    "Pause",
    "Token",
    "LLMCompletionLog",
    "Hook",
    "Stream",
)
_NO_ARGUMENT = {"kind", "thought", "security_risk", "confirmation_state", "hidden", "blocking"}
_Placed = tuple[str | None, int | None, dict[str, Any]]


class Events:
    """Takes the events of one conversation, one by one."""

    def __init__(self, file: str | None = None) -> None:
        self.builder = Builder(file, Platform.OPENHANDS)
        self._count = 0
        self._response_id: object = None
        self._stats: dict[str, Any] = {}

    def add(self, event: dict[str, Any], line: int | None = None) -> Span | None:
        """The span that the event starts or completes, if any."""
        self._count += 1
        self.builder.at(self._count, line, event.get("timestamp"))
        if "kind" in event:
            return self._sdk(event)
        if isinstance(action := event.get("action"), str):
            return self._action(action, event)
        return self._observation(event)

    def finish(self, trace_id: object = None) -> Trace:
        for metrics in object_at(self._stats, "usage_to_metrics").values():
            self.builder.model = content_text(object_at(metrics).get("model_name")) or None
            self.builder.total(usage_of(object_at(metrics, "accumulated_token_usage")))
        return self.builder.finish(trace_id)

    def _sdk(self, event: dict[str, Any]) -> Span | None:
        builder, kind = self.builder, event["kind"]
        if kind == "ActionEvent":
            self._reply(event.get("llm_response_id"), event.get("thought"))
            # A call that the SDK could not parse has no `action`.
            given = event.get("action") or object_at(event, "tool_call").get("arguments")
            return self._call(event.get("tool_call_id"), event.get("tool_name"), given)
        if kind == "MessageEvent":
            return self._message(event, message_of(object_at(event, "llm_message")).text)
        if kind == "Condensation":
            return builder.compaction()
        if kind == "SystemPromptEvent":
            return builder.note("system", content_text(event.get("system_prompt")))
        if kind == "ConversationErrorEvent":
            return builder.note("error", f"{event.get('code')}: {event.get('detail')}", failed=True)
        if kind == "ConversationStateUpdateEvent" and event.get("key") == "stats":
            self._stats = object_at(event, "value")
        if kind not in ("ObservationEvent", "AgentErrorEvent", "UserRejectObservation"):
            if not str(kind).startswith(_BOOKKEEPING):
                builder.pass_over(str(kind))
            return None
        call, seen = builder.waiting(event.get("tool_call_id")), object_at(event, "observation")
        if kind == "UserRejectObservation":
            return self._refused(call, event.get("rejection_reason"))
        content = event.get("error") or pick(seen, "content", "output", "error")
        return self._result(call, content, seen, kind == "AgentErrorEvent" or seen.get("is_error"))

    def _action(self, action: str, event: dict[str, Any]) -> Span | None:
        given = object_at(event, "args")
        if action in ("message", "system"):
            text = content_text(given.get("content") or event.get("message"))
            return self._message(event, text, action)
        if action == "condensation":
            return self.builder.compaction()
        if action in _NO_CALL or event.get("source") in ("user", "environment"):
            return None
        metadata = object_at(event, "tool_call_metadata")
        response = object_at(metadata, "model_response")
        self.builder.model = content_text(response.get("model")) or self.builder.model
        self._reply(response.get("id"), given.get("thought"), usage_of(response.get("usage")))
        # `args` is the runtime's translation; the reply has what the model asked for.
        for choice in objects(response.get("choices")):
            for call in message_of(object_at(choice, "message")).calls:
                if call.id == metadata.get("tool_call_id"):
                    given = call.arguments
        return self._call(event.get("id"), metadata.get("function_name") or action, given)

    def _observation(self, event: dict[str, Any]) -> Span | None:
        builder, kind, extras = self.builder, event.get("observation"), object_at(event, "extras")
        if kind == "agent_state_changed" and extras.get("agent_state") == "error":
            return builder.note("error", content_text(extras.get("reason")), failed=True)
        if kind is None:
            builder.pass_over("neither an action nor an observation")
        if kind in (None, "null", "agent_state_changed", "recall"):
            return None
        call, content = builder.waiting(event.get("cause")), event.get("content")
        if kind == "user_rejected":
            return self._refused(call, content)
        content = extras.get("formatted_output_and_error") or content
        return self._result(call, content, extras, kind == "error" or extras.get("error"))

    def _message(self, event: dict[str, Any], text: str, kind: str = "message") -> Span:
        if kind == "system" or event.get("source") == "environment":
            return self.builder.note("system", text)
        return (self.builder.reply if event.get("source") == "agent" else self.builder.prompt)(text)

    def _reply(self, response_id: object, thought: object, usage: Usage | None = None) -> None:
        if response_id is None or response_id != self._response_id:
            self.builder.reply(content_text(thought), usage)
        self._response_id = response_id

    def _call(self, call_id: object, name: object, given: object) -> Span:
        span = self.builder.call(call_id, str(name), given)
        span.input_data = {
            k: v for k, v in (span.input_data or {}).items() if k not in _NO_ARGUMENT
        }
        return span

    def _result(
        self, call: Span | None, content: object, facts: dict[str, Any], failed: object
    ) -> Span:
        metadata = object_at(facts, "metadata")
        code = integer(facts.get("exit_code", metadata.get("exit_code")))
        text = content_text(content) + content_text(metadata.get("suffix"))
        self.builder.cwd = content_text(metadata.get("working_dir")) or self.builder.cwd
        # -1 stands for a command that has not ended.
        span = self.builder.result(
            call, text, True if failed else None, None if code == -1 else code
        )
        if failed and not span.failed:
            span.status, span.error_message = SpanStatus.ERROR, text
        return span

    def _refused(self, call: Span | None, reason: object) -> Span:
        span = self.builder.result(call, reason, False)
        span.status = SpanStatus.BLOCKED
        return span


def _is_event(record: dict[str, Any]) -> bool:
    if str(record.get("kind")).endswith("Event"):
        return "source" in record or "id" in record
    return (isinstance(record.get("action"), str) and "args" in record) or (
        isinstance(record.get("observation"), str) and bool(record.keys() & {"content", "extras"})
    )


def _event_files(source: Source) -> list[Path]:
    if not (source.path and source.is_folder):
        return []
    folder = source.path if source.path.name == "events" else source.path / "events"
    names = ((_EVENT_FILE.fullmatch(file.name), file) for file in folder.glob("*.json"))
    return [file for _, file in sorted((int(name[1]), file) for name, file in names if name)]


def _recognises(source: Source) -> bool:
    files = _event_files(source)
    records = Source(files[0]).sample if files else source.sample
    return any(map(_is_event, records + objects(pick(source.first, *_LISTS))[:3]))


def _from_files(source: Source, files: list[Path]) -> Iterator[_Placed]:
    for file in files:
        try:
            yield str(file), None, Source(file).first
        except TraceError as error:
            source.warnings.append(f"{error}; the event is skipped")


def _trace(placed: Iterable[_Placed], trace_id: object = None) -> Trace:
    events = Events()
    for events.builder.file, line, event in placed:
        events.add(event, line)
    return events.finish(trace_id)


def _read(source: Source) -> Iterator[Trace]:
    if files := _event_files(source):
        yield _trace(_from_files(source, files), files[0].resolve().parents[1].name)
    elif any(map(_is_event, source.sample)):
        yield _trace((source.file, line, event) for line, event in source.records(dict))
    else:
        for line, run in source.records(dict):
            if events := objects(pick(run, *_LISTS)):
                yield _trace(((source.file, line, e) for e in events), run.get("instance_id"))


READER = Reader("openhands", _recognises, _read)
