"""Text that reaches an agent of Claude Code as a prompt, which is mostly not from a person."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

from pisama._model import SpanKind
from pisama._model.notices import COMPACTION, SENT_BACK
from pisama._model.patterns import LazyPattern

NOTIFICATIONS = ("<task-notification>", "<agent-notification>")
_MESSAGES = ("<teammate-message", "<agent-message", "Another Claude session sent a message")
_MESSAGE = LazyPattern(r'^<(teammate|agent)-message (?:teammate_id|from)="([^"]*)"[^\n]*\n?', re.M)
_HARNESS = ("<local-command-", "<bash-", "<system-reminder>", "<ide_")
_EVENTS = {
    "[Request interrupted by user": "interrupt",
    "This session is being continued from another machine": "resume",
    "This session is being continued from a previous conversation": COMPACTION,
    "Continue from where you left off": "resume",
    "<command-name>/exit": "exit",
}
_COUNTS = LazyPattern(r"(tool_uses|agent_count|agents_error)(?:>|: )(\d{1,9})")

_TOKENS = LazyPattern(r"(?:total|subagent)_tokens(?:>|: )(\d{1,12})")


class Incoming(NamedTuple):
    kind: SpanKind
    name: str
    text: str
    attributes: dict[str, Any]


class Origin(Protocol):
    """Where a log says that a text came from."""

    kind: str | None
    sender: str | None
    body: Any


def parse(
    text: str, origin: Origin | str | None = None, is_meta: bool = False
) -> Iterator[Incoming]:
    """Markers count only at the start of the text: elsewhere they are quotations."""
    text = text.lstrip()
    if origin is None or isinstance(origin, str):
        kind, source, content = origin, None, None
    else:
        kind, source, content = origin.kind, origin.sender, origin.body
    if text.startswith(NOTIFICATIONS) or kind == "task-notification":
        yield from map(notification, re.split(r"(?<=</task-notification>)\s*(?=<task-not)", text))
    elif (text.startswith(_MESSAGES) or kind == "peer") and _MESSAGE.search(text):
        parts = _MESSAGE.split(text)
        for tag, sender, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            yield _message(sender, body.rsplit(f"</{tag}-message>", 1)[0].strip())
    elif kind in ("peer", "coordinator"):
        yield _message(source or "main", str(content or text))
    elif event := next((name for start, name in _EVENTS.items() if text.startswith(start)), None):
        yield Incoming(SpanKind.SYSTEM, event, text, {})
    elif text.startswith("Stop hook feedback"):
        yield Incoming(SpanKind.HOOK, SENT_BACK, text, {})
    elif text.startswith("<command-message>"):
        command = f"{tag_text(text, 'command-name')} {tag_text(text, 'command-args')}"
        yield Incoming(SpanKind.USER_INPUT, "prompt", command.strip(), {})
    elif text and not is_meta and not text.startswith((*_HARNESS, "<command-name>")):
        yield Incoming(SpanKind.USER_INPUT, "prompt", text, {})


def tag_text(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def notification(text: str) -> Incoming:
    """The end of background work. It is not XML: the result holds raw `<`, and may quote tags."""
    head, _, rest = text.partition("<result>")
    result, _, tail = rest.rpartition("</result>")
    attributes: dict[str, Any] = {
        "task": tag_text(head, "task-id") or tag_text(head, "agent-id"),
        "call": tag_text(head, "tool-use-id"),
        "status": tag_text(head, "status"),
        "summary": tag_text(head, "summary"),
        "from": "",
    }
    attributes |= {key: int(count) for key, count in _COUNTS.findall(tail or head)}
    attributes["tokens"] = reported_tokens(tail or head)
    body = result.strip() or attributes["summary"]
    return Incoming(SpanKind.MESSAGE, "notification", body, attributes)


def reported_tokens(text: str) -> int:
    """From the `<usage>` block that ends a child's result; 0 if there is none."""
    _, has_block, block = text.rpartition("<usage>")
    match = _TOKENS.search(block) if has_block else None
    return int(match[1]) if match else 0


def json_object(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text)) if text.startswith("{") else {}
    except ValueError:
        return {}


def _message(sender: str, body: str) -> Incoming:
    """Prose has the name `message`; a protocol message has the name of its type."""
    fields = json_object(body)
    name = str(fields.get("type", "message"))
    if name == "teammate_terminated":
        sender = str(fields.get("message", "")).partition(" has shut down")[0]
    return Incoming(SpanKind.MESSAGE, name, body, {**fields, "from": sender})
