"""Gemini CLI: its saved sessions, as JSONL or in the older JSON, and its `stream-json` output."""

from collections.abc import Iterable, Iterator

from pisama._model import Platform, SpanKind, SpanStatus, Trace, Usage
from pisama._readers._builder import Builder
from pisama._readers._calls import Result
from pisama._readers._chat import add_result, message_of
from pisama._readers._gemini_output import read_output
from pisama._readers._values import Record, content_text, count, object_at, objects
from pisama._readers.source import Reader, Source

_Placed = tuple[int | None, Record]
_STATUSES = {"error": SpanStatus.ERROR, "cancelled": SpanStatus.CANCELLED}
_ENDED = ("success", *_STATUSES)
_SUMMARIES = ("<state_snapshot>", "<scratchpad>")
_SUMMARY = {"type": "compaction"}


def _is_session(record: Record) -> bool:
    return record.keys() >= {"sessionId", "projectHash"}


def _is_stream(record: Record) -> bool:
    return record.get("type") == "init" and record.keys() >= {"session_id", "model"}


def _recognises(source: Source) -> bool:
    if _is_session(source.first) or _is_stream(source.first):
        return True
    return any(record.get("type") == "gemini" and "id" in record for record in source.sample)


def _read(source: Source) -> Iterator[Trace]:
    builder = Builder(source.file, Platform.GEMINI)
    if _is_stream(source.first):
        _add_stream(builder, source.records(dict))
    else:
        for step, (line, message) in enumerate(_messages(source.records(dict)), 1):
            builder.at(step, line, message.get("timestamp"))
            _add_message(builder, message)
    yield builder.finish(source.first.get("sessionId") or source.first.get("session_id"))


def _messages(records: Iterable[_Placed]) -> Iterable[_Placed]:
    """Each message once, as last written. One that was rewound stays, as it did happen."""
    messages: dict[object, _Placed] = {}
    calls_seen: set[str] = set()
    has_replies = False
    for line, record in records:
        is_snapshot = "$set" in record or _is_session(record)
        listed = objects((object_at(record, "$set") or record).get("messages"))
        # A later snapshot repeats the history, after a compression under new ids.
        is_repeat = is_snapshot and has_replies
        for message in listed if is_snapshot or "$rewindTo" in record else [record]:
            key = str(message.get("id") or len(messages))
            calls = {str(call.get("id")) for call in objects(message.get("toolCalls"))}
            if not is_repeat or calls - calls_seen:
                messages[key] = line, message
            elif key not in messages and _is_summary(message):
                messages[key] = line, _SUMMARY | {"timestamp": message.get("timestamp")}
            calls_seen |= calls
            has_replies = has_replies or message.get("type") == "gemini"
    return messages.values()


def _is_summary(message: Record) -> bool:
    text = _text(message)
    return message.get("type") == "user" and any(mark in text for mark in _SUMMARIES)


def _text(message: Record) -> str:
    """Without the results, which the user's next message repeats."""
    return message_of({"role": "user", "content": message.get("content")}).text


def _add_message(builder: Builder, message: Record) -> None:
    kind, text = message.get("type"), _text(message)
    if kind == "gemini":
        builder.model = content_text(message.get("model")) or builder.model
        builder.reply(text, _usage(object_at(message, "tokens")))
        for call in objects(message.get("toolCalls")):
            _add_call(builder, call)
    elif kind == "user":
        if text:
            builder.prompt(text)
    elif kind == "error":
        _add_error(builder, text)
    elif kind in ("info", "warning"):
        builder.note("interrupt" if text == "Request cancelled." else kind, text)
    elif kind == _SUMMARY["type"]:
        builder.compaction()
    else:
        builder.pass_over(str(kind))


def _add_error(builder: Builder, text: str) -> None:
    """A failed request is the model's reply. Other errors are the interface's own."""
    span = builder.reply(text) if text.startswith("[API Error") else builder.note("notice", text)
    if span.kind is SpanKind.LLM:
        span.status, span.error_message = SpanStatus.ERROR, text


def _add_call(builder: Builder, call: Record) -> None:
    builder.call(call.get("id"), str(call.get("name")), call.get("args"))
    if call.get("status") not in _ENDED:
        return
    results = message_of({"role": "user", "content": call.get("result")}).results
    response = object_at(results[0].content if results else None)
    said = response.get("error") or response.get("output", response)
    shown = call.get("resultDisplay") if isinstance(call.get("resultDisplay"), str) else ""
    status = "error" if call["status"] == "success" and "error" in response else call["status"]
    _add_result(builder, call.get("id"), str(status), content_text(said or shown))


def _add_result(builder: Builder, call_id: object, logged: str, text: str) -> None:
    call = builder.waiting(call_id)
    ended = _STATUSES.get(logged, SpanStatus.OK)
    action = call.action if call else None
    add_result(builder, call, Result(call_id, *read_output(text, ended, action)))


def _usage(tokens: Record) -> Usage | None:
    cached = count(tokens, "cached")
    sent = max(count(tokens, "input_tokens", "input") + count(tokens, "tool") - cached, 0)
    received = count(tokens, "output_tokens", "output") + count(tokens, "thoughts")
    usage = Usage(sent, received, cache_read_input_tokens=cached)
    return usage if usage.total else None


def _add_stream(builder: Builder, events: Iterable[_Placed]) -> None:
    builder.trace.cut_short = True
    pieces: list[str] = []
    for step, (line, event) in enumerate(events, 1):
        kind = event.get("type")
        if kind == "message" and event.get("role") == "assistant":
            if not pieces:
                builder.at(step, line, event.get("timestamp"))
            pieces.append(content_text(event.get("content")))
            continue
        if pieces or kind == "tool_use":
            builder.reply("".join(pieces))
            pieces.clear()
        builder.at(step, line, event.get("timestamp"))
        _add_event(builder, event)
    if pieces:
        builder.reply("".join(pieces))


def _add_event(builder: Builder, event: Record) -> None:
    kind, error = event.get("type"), content_text(object_at(event, "error").get("message"))
    if kind == "init":
        builder.model = content_text(event.get("model")) or None
    elif kind == "message":
        builder.prompt(content_text(event.get("content")))
    elif kind == "tool_use":
        builder.call(event.get("tool_id"), str(event.get("tool_name")), event.get("parameters"))
    elif kind == "tool_result":
        text = content_text(event.get("output")) or error
        _add_result(builder, event.get("tool_id"), str(event.get("status")), text)
    elif kind == "error":
        builder.note("notice", content_text(event.get("message")))
    elif kind == "result":
        builder.trace.cut_short = False
        builder.total(_usage(object_at(event, "stats")))
        if event.get("status") == "error":
            builder.note("error", error, failed=True)
    else:
        builder.pass_over(str(kind))


READER = Reader("gemini", _recognises, _read)
