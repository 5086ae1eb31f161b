"""Codex CLI rollouts."""

from collections.abc import Iterator
from typing import Any

from pisama._model import Platform, Span, Trace
from pisama._readers._builder import Builder, content_text, object_at, usage_of
from pisama._readers._chat import add_message, message_of
from pisama._readers.source import Reader, Source

_LINE_TYPES = ("session_meta", "turn_context", "response_item", "event_msg")


class _Rollout:
    def __init__(self, source: Source) -> None:
        self.builder = Builder(source.file, Platform.CODEX)
        self.session_id: object = None
        self.reply: Span | None = None
        """The reply whose tokens come next."""
        self.totals: object = None

    def settings(self, payload: dict[str, Any]) -> None:
        builder, metadata = self.builder, self.builder.trace.metadata
        builder.cwd = content_text(payload.get("cwd")) or builder.cwd
        builder.model = content_text(payload.get("model")) or builder.model
        if version := content_text(payload.get("cli_version")):
            metadata.platform_version = version
        self.session_id = self.session_id or payload.get("id")

    def item(self, payload: dict[str, Any]) -> None:
        message = message_of(payload)
        if message.role == "assistant":
            self.reply = self.builder.reply(message.text)
            return
        if message.calls:
            self.reply = self.reply or self.builder.reply("")
        add_message(self.builder, message)

    def event(self, payload: dict[str, Any]) -> None:
        kind, builder = payload.get("type"), self.builder
        if kind in ("task_started", "task_complete", "turn_aborted"):
            builder.trace.cut_short = kind != "task_complete"
        elif kind == "error":
            builder.note("error", content_text(payload.get("message")), failed=True)
        elif kind == "token_count" and (info := object_at(payload, "info")):
            # The counts are logged again whenever the rate limits change.
            if (totals := info.get("total_token_usage", info)) == self.totals:
                return
            usage = usage_of(info.get("last_token_usage"))
            if self.reply:
                self.reply.usage = usage
            else:
                builder.total(usage)
            self.reply, self.totals = None, totals


def _read(source: Source) -> Iterator[Trace]:
    rollout = _Rollout(source)
    for step, (line, record) in enumerate(source.records(dict), 1):
        rollout.builder.at(step, line, record.get("timestamp"))
        kind, payload = record.get("type"), object_at(record, "payload")
        if kind == "response_item":
            rollout.item(payload)
        elif kind == "event_msg":
            rollout.event(payload)
        elif kind in _LINE_TYPES:
            rollout.settings(payload)
    yield rollout.builder.finish(rollout.session_id)


READER = Reader(
    "codex",
    lambda source: any(r.get("type") in _LINE_TYPES and "payload" in r for r in source.sample),
    _read,
)
