"""OpenAI and Anthropic message lists, bare or in a request."""

from collections.abc import Iterable, Iterator
from typing import Any

from pisama._model import Trace
from pisama._readers._builder import Builder, content_text, objects
from pisama._readers._chat import add_message, message_of
from pisama._readers.source import Reader, Source

_BODY_KEYS = {"content", "parts", "tool_calls"}


def _recognises(source: Source) -> bool:
    records = objects(source.first.get("messages")) or source.sample
    return any("role" in record and record.keys() & _BODY_KEYS for record in records)


def _read(source: Source) -> Iterator[Trace]:
    if "messages" not in source.first:
        yield _trace(source, {}, source.records(dict))
        return
    for line, request in source.records(dict):
        yield _trace(source, request, ((line, raw) for raw in objects(request["messages"])))


def _trace(
    source: Source, request: dict[str, Any], messages: Iterable[tuple[int | None, dict[str, Any]]]
) -> Trace:
    builder = Builder(source.file)
    if system := content_text(request.get("system")):
        builder.note("system", system)
    for step, (line, raw) in enumerate(messages, 1):
        builder.at(step, line, raw.get("timestamp"))
        builder.model = content_text(raw.get("model") or request.get("model")) or None
        add_message(builder, message_of(raw))
    return builder.finish()


READER = Reader("messages", _recognises, _read, fallback=True)
