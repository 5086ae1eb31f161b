"""Codex CLI: its rollouts, and the output of `codex exec --json`."""

from collections.abc import Iterator

from pisama._model import Platform, Span, SpanStatus, Trace
from pisama._readers._builder import Builder
from pisama._readers._calls import Result
from pisama._readers._chat import add_message, add_result, message_of
from pisama._readers._codex_items import act_of, was_rejected
from pisama._readers._codex_scripts import Scripts
from pisama._readers._usage import usage_of
from pisama._readers._values import Record, content_text, integer, listed, object_at
from pisama._readers.source import Reader, Source

_LINE_TYPES = ("session_meta", "turn_context", "response_item", "event_msg")
_REPEATED_ELSEWHERE = ("world_state", "token_usage_record")
_STREAM_START = "thread.started"
_METADATA = "internal_chat_message_metadata_passthrough"


class _Rollout:
    def __init__(self, source: Source) -> None:
        self.builder = Builder(source.file, Platform.CODEX)
        self.scripts = Scripts(self.builder)
        self.session_id: object = None
        self.reply: Span | None = None
        """The reply whose tokens come next."""
        self.totals: object = None
        self.endings: dict[str, SpanStatus | None] = {}
        """For each direct call of the model, how Codex's own record says that it ended."""
        self.error = ""

    def add(self, kind: object, payload: Record) -> None:
        if kind == "response_item":
            self.item(payload)
        elif kind == "event_msg":
            self.event(payload)
        elif kind == "compacted":
            self.builder.compaction()
        elif kind in _LINE_TYPES:
            self.settings(payload)
        elif kind not in _REPEATED_ELSEWHERE:
            self.builder.pass_over(str(kind))

    def settings(self, payload: Record) -> None:
        builder, metadata = self.builder, self.builder.trace.metadata
        builder.cwd = content_text(payload.get("cwd")) or builder.cwd
        builder.model = content_text(payload.get("model")) or builder.model
        if version := content_text(payload.get("cli_version")):
            metadata.platform_version = version
        self.session_id = self.session_id or payload.get("id")

    def item(self, payload: Record) -> None:
        builder, message = self.builder, message_of(payload)
        if message.role == "assistant":
            self.reply = builder.reply(message.text)
        elif message.role == "user" and _is_injected(payload):
            builder.note("context", message.text)
        elif message.calls:
            self.reply = self.reply or builder.reply("")
            call = message.calls[0]
            if call.name == "exec" and payload.get("type") == "custom_tool_call":
                self.scripts.start(call)
                return
            if call.name == "wait":
                self.scripts.wait(call)
            self.endings[str(call.id)] = None
            add_message(builder, message)
        elif message.results:
            self.result(message.results[0])
        else:
            add_message(builder, message)

    def result(self, result: Result) -> None:
        if self.scripts.finish(result):
            return
        result.status = result.status or self.endings.get(str(result.id))
        call = add_result(self.builder, self.builder.waiting(result.id), result)
        if call.failed and call.exit_code is None and was_rejected(call.output_text):
            call.status, call.error_message = SpanStatus.BLOCKED, None

    def event(self, payload: Record) -> None:
        kind = payload.get("type")
        if kind in ("task_started", "task_complete", "turn_aborted"):
            self.builder.trace.cut_short = kind != "task_complete"
            self.fail(object_at(payload, "error"))
            self.error = ""
        elif kind == "error":
            self.fail(payload)
        elif kind == "token_count":
            self.count(object_at(payload, "info"))
        elif act := act_of(object_at(payload, "item") if kind == "item_completed" else payload):
            if str(act.call.id) in self.endings:
                self.endings[str(act.call.id)] = act.result.status
            else:
                self.scripts.record(act)

    def fail(self, error: Record) -> None:
        """The end of a turn repeats the error that ended it."""
        message, code = content_text(error.get("message")), error.get("codex_error_info")
        if error and message != self.error:
            is_named = isinstance(code, str) and code != "other"
            self.builder.note("error", f"{code}: {message}" if is_named else message, failed=True)
            self.error = message

    def count(self, info: Record) -> None:
        # The counts are logged again whenever the rate limits change.
        if not info or (totals := info.get("total_token_usage", info)) == self.totals:
            return
        usage = usage_of(info.get("last_token_usage"))
        if self.reply:
            self.reply.usage = usage
            self.reply.context_window = integer(info.get("model_context_window"))
        else:
            self.builder.total(usage)
        self.reply, self.totals = None, totals

    def add_streamed(self, event: Record) -> None:
        builder, kind = self.builder, event.get("type")
        if kind == _STREAM_START:
            self.session_id = self.session_id or event.get("thread_id")
        elif kind in ("turn.started", "turn.completed", "turn.failed"):
            builder.trace.cut_short = kind == "turn.started"
            builder.total(usage_of(event.get("usage")))
            self.fail(object_at(event, "error"))
            self.error = ""
        elif kind == "item.completed":
            self.streamed_item(object_at(event, "item"))
        elif kind not in ("item.started", "item.updated", "error"):  # The turn's end repeats it.
            builder.pass_over(str(kind))

    def streamed_item(self, item: Record) -> None:
        builder, kind = self.builder, item.get("type")
        if kind == "agent_message":
            builder.reply(content_text(item.get("text")))
        elif act := act_of(item):
            call = builder.call(act.call.id, act.call.name, act.call.arguments)
            add_result(builder, call, act.result)
        elif kind in ("web_search", "collab_tool_call"):
            asked = {key: item[key] for key in ("query", "prompt") if key in item}
            call = builder.call(item.get("id"), str(item.get("tool") or kind), asked)
            builder.result(call, item.get("agents_states"), item.get("status") == "failed")
        elif kind not in ("reasoning", "todo_list", "error"):
            builder.pass_over(str(kind))


def _is_injected(message: Record) -> bool:
    """Newer rollouts say where each part of a message in the user's role came from."""
    kinds = listed(object_at(message, _METADATA).get("content_item_kinds"))
    return bool(kinds) and not any(str(kind).startswith(("user.", "unknown")) for kind in kinds)


def _is_streamed(record: Record) -> bool:
    return record.get("type") == _STREAM_START and "thread_id" in record


def _recognises(source: Source) -> bool:
    return any(
        _is_streamed(record) or (record.get("type") in _LINE_TYPES and "payload" in record)
        for record in source.sample
    )


def _read(source: Source) -> Iterator[Trace]:
    rollout, is_stream = _Rollout(source), any(map(_is_streamed, source.sample))
    for step, (line, record) in enumerate(source.records(dict), 1):
        rollout.builder.at(step, line, record.get("timestamp"))
        if is_stream:
            rollout.add_streamed(record)
        else:
            rollout.add(record.get("type"), object_at(record, "payload"))
    rollout.scripts.drop_calls_that_never_ran()
    yield rollout.builder.finish(rollout.session_id)


READER = Reader("codex", _recognises, _read)
