"""What the OpenClaw detectors know of each session."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pisama.plugin import Abstain, Span, SpanKind, Trace
from pisama.plugin.readers import count, object_at, pick


@dataclass
class Setting:
    """Where a session ran. `None` and an empty text mean that the export does not say."""

    key: str = ""
    depth: int = 0
    sandboxed: bool | None = None
    elevated: str = ""
    channel: str = ""
    target: str = ""
    chat_type: str = ""

    @classmethod
    def of(cls, key: str, entry: dict[str, Any]) -> "Setting":
        route = object_at(entry, "delivery", "context") or object_at(entry, "deliveryContext")
        groups = ":group:" in key or ":channel:" in key
        return cls(
            key=key,
            depth=count(entry, "spawnDepth"),
            sandboxed=object_at(entry, "systemPromptReport", "sandbox").get("sandboxed"),
            elevated=str(entry.get("elevatedLevel") or ""),
            channel=str(route.get("channel") or entry.get("lastChannel") or "").lower(),
            target=str(route.get("to") or entry.get("lastTo") or ""),
            chat_type="group" if groups else str(entry.get("chatType") or ""),
        )


def sessions(trace: Trace) -> Iterator[tuple[Setting, list[Span]]]:
    if not trace.spans:
        raise Abstain("the session has no events")
    return ((trace.facts[agent], spans) for agent, spans in trace.by_agent().items())


def turns(trace: Trace) -> Iterator[list[Span]]:
    """Each session's spans, cut at every prompt, heartbeat and cron turn."""
    for _, spans in sessions(trace):
        starts = [n for n, span in enumerate(spans) if not n or span.kind is SpanKind.USER_INPUT]
        yield from (spans[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True))


def argument(span: Span, *names: str) -> str:
    return str(pick(span.input_data or {}, *names) or "")
