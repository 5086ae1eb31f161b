"""The conversation in a graph's states and updates."""

from pisama.plugin.readers import (
    Builder,
    Record,
    add_message,
    content_text,
    langchain_message,
    listed,
    message_of,
)


def messages_in(values: Record) -> list[Record]:
    """The conversation in a state or an update."""
    found: list[Record] = []
    for key, value in values.items():
        if "message" in key.lower():
            items = [value] if langchain_message(value) else listed(value)
            found += filter(None, map(langchain_message, items))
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
            said = message_of({key: value for key, value in message.items() if key != "role"})
            builder.model = said.model
            add_message(builder, said)
