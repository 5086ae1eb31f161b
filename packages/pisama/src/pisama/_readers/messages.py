"""Lists of chat messages, bare or in a request or a state, from any provider or library."""

from collections.abc import Iterable, Iterator
from typing import Any

from pisama._model import Trace
from pisama._readers._builder import Builder
from pisama._readers._chat import add_message, message_of
from pisama._readers._dialects import in_common_form, langchain_message
from pisama._readers._values import Record, content_text, listed, object_at, pick
from pisama._readers.source import Reader, Source

_BODY_KEYS = {"content", "parts", "tool_calls"}
_LIST_KEYS = ("messages", "input", "contents", "history", "chat_history", "all_messages", "steps")
_MESSAGES_LOOKED_AT = 20


def _is_message(item: object) -> bool:
    raw = in_common_form(_as_record(item))
    return "role" in raw and bool(raw.keys() & _BODY_KEYS)


def _as_record(item: object) -> Record:
    """LangChain also takes a role and a text as a pair, and saves messages as they print."""
    return item if isinstance(item, dict) else langchain_message(item) or {}


def _conversation(record: object) -> list[Any]:
    """The messages of a record that holds a whole conversation."""
    holder = object_at(record, "request") or object_at(record, "body") or object_at(record)
    lists = [record] if isinstance(record, list) else [holder.get(key) for key in _LIST_KEYS]
    for items in map(listed, lists):
        if any(map(_is_message, items[:_MESSAGES_LOOKED_AT])):
            answer = object_at(record, "response")
            return [*items, answer] if _is_message(answer) else items
    return []


def _recognises(source: Source) -> bool:
    return any(_conversation(item) or _is_message(item) for item in source.opening)


def _read(source: Source) -> Iterator[Trace]:
    if any(map(_conversation, source.opening)):
        for line, request, messages in _conversations(source):
            yield _trace(source, request, ((line, raw) for raw in messages))
    else:
        yield _trace(source, {}, source.records(object))


def _conversations(source: Source) -> Iterator[tuple[int | None, Record, list[Any]]]:
    """A log of requests or of states repeats one conversation as it grows: the last has it all."""
    latest = None
    for position, (line, record) in enumerate(source.records(object), 1):
        if not (messages := _conversation(record)):
            source.skip(line or f" item {position}", "no list of messages")
            continue
        if latest and not _continues(messages, latest[2]):
            yield latest
        latest = line, object_at(record, "request") or object_at(record), messages
    if latest:
        yield latest


def _continues(messages: list[Any], earlier: list[Any]) -> bool:
    return len(messages) > len(earlier) and messages[: len(earlier)] == earlier


def _trace(source: Source, request: Record, messages: Iterable[tuple[int | None, Any]]) -> Trace:
    builder = Builder(source.file)
    if system := content_text(pick(request, "system", "instructions")):
        builder.note("system", system)
    for step, (line, item) in enumerate(messages, 1):
        if not (raw := _as_record(item)):
            builder.pass_over("a value that is no message")
        elif "record_type" not in raw:  # Early Codex rollouts have these between their items.
            message = message_of(raw)
            builder.at(step, line, message.time)
            builder.model = message.model or content_text(request.get("model")) or None
            add_message(builder, message)
    return builder.finish()


READER = Reader("messages", _recognises, _read, fallback=True)
