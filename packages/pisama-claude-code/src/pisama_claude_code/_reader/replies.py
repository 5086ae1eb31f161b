"""Which records make up one reply of the model, and what the reply used.

Each block of a reply is a record of its own, which repeats the reply's id and its usage so far.
The id alone does not do: some gateways give every reply the same one.
"""

from dataclasses import dataclass

from pisama.plugin import Span, Usage
from pisama_claude_code._reader.records import Iteration, Message, Record, Tokens

_BILLED_APART = ("advisor_message", "compaction")
"""The kinds of request inside a reply that its own counts leave out."""


@dataclass(slots=True)
class _Latest:
    """The reply that a conversation had last."""

    message_id: str
    request_id: str | None
    span: Span
    was_answered: bool = False


class Replies:
    """The replies of one session. A conversation is any object that stands for one."""

    def __init__(self) -> None:
        self._first_by_id: dict[str, tuple[Span, object]] = {}
        self._by_origin: dict[tuple[str, str | None], Span] = {}
        self._latest: dict[object, _Latest] = {}

    def __len__(self) -> int:
        return len(self._first_by_id)

    def find(self, conversation: object, key: str, record: Record, message: Message) -> Span | None:
        """The reply that a record continues or repeats. None if it starts one."""
        if key not in self._first_by_id:
            return None
        origin = _origin(record)
        if origin and (reply := self._by_origin.get((key, origin))):
            return reply
        latest = self._latest.get(conversation)
        if latest and latest.message_id == key:
            reply = latest.span if _continues(latest, record, message) else None
        else:
            reply = self._replayed(conversation, key, message)
        if reply:
            self._by_origin[key, origin] = reply
        return reply

    def new_id(self, key: str, record: Record) -> str:
        """An id for the span of a reply that starts with this record."""
        if key not in self._first_by_id:
            return key
        return record.uuid or f"{key}-{len(self._by_origin)}"

    def add(self, conversation: object, key: str, record: Record, reply: Span) -> None:
        self._first_by_id.setdefault(key, (reply, conversation))
        self._by_origin[key, _origin(record) or reply.span_id] = reply
        self._latest[conversation] = _Latest(key, record.request_id, reply)

    def note_input(self, conversation: object) -> None:
        """A result or a prompt arrived, after which the model may be asked again."""
        if latest := self._latest.get(conversation):
            latest.was_answered = True

    def _replayed(self, conversation: object, key: str, message: Message) -> Span | None:
        """A side conversation repeats its parent's replies, under new ids of requests."""
        first, owner = self._first_by_id[key]
        size = _prompt_tokens(message)
        if size != _prompt_tokens_so_far(first):
            return None
        return first if size or owner is conversation else None


def _origin(record: Record) -> str | None:
    return record.request_id or record.uuid


def _continues(latest: _Latest, record: Record, message: Message) -> bool:
    if not latest.was_answered:
        return True
    if record.request_id and latest.request_id:
        return record.request_id == latest.request_id
    # Results can stand between a reply's calls, but only a new request has them in its prompt.
    size = _prompt_tokens(message)
    return bool(size) and size == _prompt_tokens_so_far(latest.span)


def _prompt_tokens(message: Message) -> int:
    return usage_so_far(None, message.usage).prompt_tokens if message.usage else 0


def _prompt_tokens_so_far(reply: Span) -> int:
    return reply.usage.prompt_tokens if reply.usage else 0


def usage_so_far(earlier: Usage | None, tokens: Tokens) -> Usage:
    usage = Usage(
        tokens.input_tokens or 0,
        tokens.output_tokens or 0,
        tokens.cache_creation_input_tokens or 0,
        tokens.cache_read_input_tokens or 0,
        (tokens.cache_creation and tokens.cache_creation.for_an_hour) or 0,
    )
    return usage if earlier is None else earlier.at_least(usage)


def inner_requests(tokens: Tokens) -> list[Iteration]:
    """Such as those to an advisor, which is another model."""
    return [each for each in tokens.iterations or () if each.type in _BILLED_APART]
