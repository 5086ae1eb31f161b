"""LangChain messages, in each of the ways that they get saved."""

import ast
import re
from functools import lru_cache

from pisama._model import SpanStatus, text_of
from pisama._readers import _chat
from pisama._readers._builder import (
    Builder,
    Record,
    content_text,
    listed,
    object_at,
    objects,
    pick,
)

_ROLES = {"user": "human", "assistant": "ai", "AIMessageChunk": "ai"}
_PRINTED = r"(?:\w+Message\()?content="
_FIELD_GAP = r"""('(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?)|(?<!,) (?=\w+=)"""


def message_of(value: object) -> Record | None:
    """The fields of a message, with `type` as `human`, `ai`, `tool` or `system`."""
    if isinstance(value, str):
        return _from_print(value) if re.match(_PRINTED, value) else None
    if isinstance(value, list) and len(value) == 2 and value[0] in (*_ROLES, "human", "ai"):
        value = {"role": value[0], "content": value[1]}
    outer = object_at(value)
    fields = object_at(outer.get("kwargs") or outer.get("data")) or outer
    role = str(fields.get("type") or fields.get("role") or outer.get("type"))
    role = _ROLES.get(role, role)
    known = "content" in fields and role in ("human", "ai", "tool", "system")
    return {**fields, "type": role} if known else None


@lru_cache(maxsize=1024)
def _from_print(text: str) -> Record | None:
    """A message as `json.dumps(..., default=str)` or `default=repr` leaves it."""
    source = text
    if text.startswith("content="):
        source = f"Message({re.sub(_FIELD_GAP, lambda gap: gap[1] or ', ', text)})"
    try:
        call = ast.parse(source, mode="eval").body
        fields = {each.arg: ast.literal_eval(each.value) for each in getattr(call, "keywords", ())}
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return None
    if "tool_call_id" in fields:
        return {"status": "success", **fields, "type": "tool"}
    by_model = "tool_calls" in fields or fields.get("response_metadata")
    return {**fields, "type": "ai" if by_model else "human"}


def messages_in(values: Record) -> list[Record]:
    """The conversation in a state or an update."""
    found: list[Record] = []
    for key, value in values.items():
        if "message" in key.lower():
            items = [value] if message_of(value) else listed(value)
            found += filter(None, map(message_of, items))
    return found


class Conversation:
    """Makes a span of each message, once, however many states repeat it."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._seen: set[str] = set()

    def hear(self, messages: list[Record], earlier: list[Record]) -> None:
        if len(messages) > len(earlier) and messages[: len(earlier)] == earlier:
            messages = messages[len(earlier) :]
        for message in messages:
            if not message.get("id") or str(message["id"]) not in self._seen:
                self._seen.add(str(message.get("id")))
                self._add(message, content_text(message.get("content")))

    def _add(self, message: Record, text: str) -> None:
        builder = self._builder
        if message["type"] == "tool":
            call_id, status = message.get("tool_call_id"), message.get("status")
            # A stream that was resumed, or comes from a single node, lacks the call.
            if not (call := builder.waiting(call_id)):
                call = builder.call(call_id, str(message.get("name") or "tool"), str(call_id))
                builder.waiting(call_id)
            builder.result(call, text, None if status is None else status == "error")
        elif message["type"] != "system":
            model = pick(object_at(message, "response_metadata"), "model_name", "model")
            builder.model = text_of(model) or None
            own = {"role": message["type"], "content": text, "usage": message.get("usage_metadata")}
            _chat.add_message(builder, _chat.message_of(message | own))
            for asked in objects(message.get("invalid_tool_calls")):
                call = builder.call(asked.get("id"), str(asked.get("name")), asked.get("args"))
                call.status = SpanStatus.ERROR
                call.error_message = str(asked.get("error") or "the arguments are not valid JSON")
