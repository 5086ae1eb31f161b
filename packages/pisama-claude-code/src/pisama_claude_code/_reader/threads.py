"""Turns records into spans, sorted into one thread for each conversation in the files."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from sys import intern
from typing import Any

from pisama.plugin import (
    UNTIMED,
    Action,
    Platform,
    Span,
    SpanKind,
    SpanStatus,
    TraceError,
    incoming,
    parse_time,
    text_of,
)
from pisama.plugin.readers import COMPACTION, Source, count, error_status, object_at
from pisama_claude_code._reader import clipping, files, results
from pisama_claude_code._reader.records import (
    KNOWN_TYPES,
    Block,
    Details,
    Message,
    Meta,
    Progress,
    Record,
    Tokens,
)
from pisama_claude_code._reader.replies import Replies, inner_requests, usage_so_far


@dataclass(eq=False)
class Thread:
    """One agent's conversation, and whatever ties it to the call that started it."""

    agent_id: str | None = None
    meta: Meta = field(default_factory=Meta)
    file: str | None = None
    spans: list[Span] = field(default_factory=list)
    team: str | None = None


class Threads:
    """The conversations of one top-level file and its agent files."""

    def __init__(self, source: Source, clipper: clipping.Clipper) -> None:
        self.main = Thread(file=source.file)
        self.children: dict[str, Thread] = {}
        self.first = Record()
        """The first message, which names the session and, for a teammate, its team."""
        self.version: str | None = None
        self.titles: dict[str, str] = {}
        self.unknown: Counter[str] = Counter()
        self.queue: list[Span] = []
        """The operations on the main agent's queue of input."""
        self.is_stream = False
        self.warnings = source.warnings
        self.gaps: list[str] = []
        """Why files or folders of sub-agents could not be read."""

        self._clip = clipper
        self._file = source.file
        self._calls: dict[str, Span] = {}
        self._replies = Replies()
        self._inner_requests: dict[str, Span] = {}
        self._early: dict[str, tuple[Thread, str | None, int | None, Record, Block]] = {}
        self._seen: set[str] = set()
        self._chains: dict[str | None, Thread] = {}
        self._unread: dict[str, Path] = {}
        # Shared, they save a sixth of a span's memory.
        self._empties: tuple[Any, ...] = ({}, {}, []) if source.read_only else ()
        self._read_session(source)

    def _read_session(self, source: Source) -> None:
        path = source.path
        self._standalone = path is not None and files.is_agent_file(path)
        if path and not self._standalone:
            self._unread = self._agent_files(source, path, files.stem(path))
        for line, record in source.records(Record):
            self._take(self._thread_of(record), line, record)
        logged = self.first.session_id
        if path and not self._standalone and logged and logged != files.stem(path):
            self._unread = self._agent_files(source, path, logged) | self._unread
        for agent_id in list(self._unread):
            self._child(agent_id)
        for call_id, (thread, file, line, record, block) in self._early.items():
            self._file = file
            span = self._add(thread, line, record, call_id, SpanKind.TOOL, "result")
            span.action = None  # Its call is not in the log.
            self._finish(span, line, record, block)

    def _agent_files(self, source: Source, path: Path, session_id: str) -> dict[str, Path]:
        source.will_look_up(path, (session_id,))
        return files.agent_files(path, session_id, self.gaps)

    def _thread_of(self, record: Record) -> Thread:
        if record.stream_parent:
            return self._child(record.stream_parent, record.stream_parent, named=False)
        if not record.is_sidechain or self._standalone:
            return self.main
        if record.agent_id:
            return self._child(record.agent_id)
        # CLI 1.0 writes children into the main file, as chains of records without an agent id.
        thread = self._chains.get(record.parent_uuid) or self._child(record.uuid or "", named=False)
        self._chains[record.uuid or ""] = thread
        return thread

    def _child(self, key: str, call_id: str | None = None, *, named: bool = True) -> Thread:
        if (thread := self.children.get(key)) is None:
            thread = self.children[key] = Thread(key if named else None, file=self._file)
            # An agent's own file comes first: the progress records that repeat it lack its prose.
            if path := self._unread.get(key):
                self._read_agent(thread, path)
        thread.meta.tool_use_id = thread.meta.tool_use_id or call_id
        return thread

    def _read_agent(self, thread: Thread, path: Path) -> None:
        source, outer = Source(path), self._file
        thread.meta, thread.file, self._file = files.read_meta(path), source.file, source.file
        try:
            for line, record in source.records(Record):
                self._take(thread, line, record)
        except TraceError as error:
            if type(error) is not TraceError:
                raise
            self.gaps.append(str(error))
        self.warnings += source.warnings
        self._file = outer

    def _take(self, thread: Thread, line: int | None, record: Record) -> None:
        kind, message = record.type, record.message
        if kind == "assistant" and isinstance(message, Message):
            self._assistant(thread, line, record, message)
        elif kind == "user" and isinstance(message, Message):
            self._user(thread, line, record, message)
        elif kind == "progress":
            data = record.data
            if isinstance(data, Progress) and isinstance(inner := data.message, Record):
                key = data.agent_id or record.progress_of or ""
                child = self._child(key, record.progress_of, named=bool(data.agent_id))
                inner.timestamp, inner.cwd = inner.timestamp or record.timestamp, record.cwd
                if data.type == "agent_progress":
                    self._take(child, line, inner)
        elif kind == "attachment":
            if (item := record.attachment) and item.type == "queued_command":
                record.origin = item.origin
                self._text(thread, line, record, text_of(item.prompt))
        elif kind in KNOWN_TYPES:
            self._bookkeeping(thread, line, record)
        else:
            self.unknown[kind] += 1

    def _bookkeeping(self, thread: Thread, line: int | None, record: Record) -> None:
        kind, place = record.type, record.uuid or f"line-{line or len(thread.spans)}"
        if (
            title := record.custom_title
            or record.ai_title
            or (kind == "summary" and record.summary)
        ):
            self.titles[kind] = str(title)
        elif kind == "queue-operation" and thread is self.main:
            span = self._add(Thread(), line, record, place, SpanKind.SYSTEM, record.operation or "")
            if (text := text_of(record.content)).startswith(incoming.NOTIFICATIONS):
                self._fill(span, incoming.notification(text))
            self.queue.append(span)
        elif kind == "result":
            span = self._add(thread, line, record, place, SpanKind.SYSTEM, "end")
            span.output_data = {"value": text_of(record.result)}
            span.attributes["subtype"] = record.subtype
            if (record.subtype or "").startswith("error"):
                span.status, span.error_message = SpanStatus.ERROR, record.subtype
        elif record.subtype == "local_command" and "<command-name>/exit" in text_of(record.content):
            self._add(thread, line, record, place, SpanKind.SYSTEM, "exit")
        elif record.subtype == "init":
            self.is_stream, self.version = True, record.stream_version
        elif record.subtype == "task_notification":
            span = self._add(thread, line, record, place, SpanKind.MESSAGE, "notification")
            span.output_data = {"value": (summary := text_of(record.summary))}
            span.attributes.update(task=text_of(record.task_id), call=record.call_id)
            span.attributes |= {"status": text_of(record.status), "summary": summary, "from": ""}
            span.attributes["tokens"] = count(object_at(record.usage), "total_tokens")

    def _assistant(
        self, thread: Thread, line: int | None, record: Record, message: Message
    ) -> None:
        key = message.id or record.uuid or f"reply-{len(self._replies)}"
        synthetic = message.model == "<synthetic>"
        if (reply := self._replies.find(thread, key, record, message)) is None:
            self._note_session(thread, record)
            span_id = self._replies.new_id(key, record)
            reply = self._add(thread, line, record, span_id, SpanKind.LLM, "reply")
            reply.model = None if synthetic or not message.model else intern(message.model)
            self._replies.add(thread, key, record, reply)
        if (tokens := message.usage) and not synthetic:
            reply.usage = usage_so_far(reply.usage, tokens)
            if tokens.iterations:
                self._count_inner_requests(thread, line, record, reply, tokens)
        for block in _blocks(message):
            if block.type == "tool_use":
                self._call(thread, line, record, block, reply.span_id)
            elif block.type == "text" and (text := text_of(block.text).strip()):
                text = self._clip.text(text, clipping.PROSE)
                if record.is_api_error_message:
                    reply.status, reply.error_message = SpanStatus.ERROR, text
                elif synthetic and text == "No response requested.":
                    reply.kind, reply.name = SpanKind.SYSTEM, "resume"
                elif reply.output_data is None:
                    reply.output_data = {"value": text}
                    reply.file, reply.line = self._file, line
                elif text not in (said := reply.output_data["value"]):
                    reply.output_data["value"] = self._clip.text(f"{said}\n{text}", clipping.PROSE)

    def _count_inner_requests(
        self, thread: Thread, line: int | None, record: Record, reply: Span, tokens: Tokens
    ) -> None:
        for number, request in enumerate(inner_requests(tokens), 1):
            span_id = f"{reply.span_id}-request-{number}"
            if (span := self._inner_requests.get(span_id)) is None:
                span = self._add(thread, line, record, span_id, SpanKind.SYSTEM, "usage")
                span.parent_id, span.model = reply.span_id, request.model or reply.model
                self._inner_requests[span_id] = span
            span.usage = usage_so_far(span.usage, request)

    def _call(
        self, thread: Thread, line: int | None, record: Record, block: Block, reply_id: str
    ) -> None:
        if (call_id := block.id or f"call-{len(self._calls)}") in self._calls:
            return
        name, arguments = intern(block.name or "unnamed"), self._clip.arguments(block.input)
        span = self._add(thread, line, record, call_id, SpanKind.TOOL, name, arguments)
        span.parent_id, span.status = reply_id, SpanStatus.IN_PROGRESS
        self._calls[call_id] = span
        if early := self._early.pop(call_id, None):
            self._finish(span, *early[2:])

    def _user(self, thread: Thread, line: int | None, record: Record, message: Message) -> None:
        self._replies.note_input(thread)
        texts = []
        for block in _blocks(message):
            if block.type == "text":
                texts.append(text_of(block.text))
            elif block.type == "tool_result":
                if call := self._calls.get(call_id := block.tool_use_id or ""):
                    self._finish(call, line, record, block)
                elif block.is_error or call_id not in self._early:
                    self._early[call_id] = thread, self._file, line, record, block
        if texts:
            self._note_session(thread, record)
            self._text(thread, line, record, *texts)

    def _finish(self, call: Span, line: int | None, record: Record, block: Block) -> None:
        if call.output_data and not (block.is_error and call.status is SpanStatus.OK):
            return
        text = _result_text(block.content)
        most = clipping.FETCHED if call.action is Action.FETCH else clipping.OUTPUT
        if call.name in results.COORDINATING:
            details = record.tool_use_result or record.stream_result
            details = details if isinstance(details, Details) else Details()
            call.attributes = results.coordination(call.name, text, details)
            most = clipping.PROSE
            if call.name in results.SPAWNING and call.attributes["status"] == "completed":
                text = text_of(details.content) or results.bare_report(text)
        call.output_data = {"value": (text := self._clip.text(text, most))}
        call.status, call.end_time = SpanStatus.OK, _time(record.timestamp)
        call.result_line = line if call.file == self._file else None
        if block.is_error:
            call.status, call.exit_code = error_status(text)
            call.error_message = text

    def _text(self, thread: Thread, line: int | None, record: Record, *texts: str) -> None:
        key = record.uuid or f"input-{len(self._seen)}"
        if key in self._seen:
            return
        self._seen.add(key)
        if record.is_compact_summary:
            self._add(thread, line, record, key, SpanKind.SYSTEM, COMPACTION)
            return
        items = (incoming.parse(text, record.origin, bool(record.is_meta)) for text in texts)
        for number, item in enumerate(item for parsed in items for item in parsed):
            span_id = f"{key}-{number}" if number else key
            span = self._add(thread, line, record, span_id, item.kind, item.name)
            if item.kind is SpanKind.USER_INPUT and (
                record.is_sidechain or thread is not self.main
            ):
                span.kind, span.name = SpanKind.HANDOFF, "brief"
            self._fill(span, item)

    def _fill(self, span: Span, item: incoming.Incoming) -> None:
        span.attributes = item.attributes
        if item.kind is SpanKind.USER_INPUT:
            most = clipping.PROSE if span.kind is SpanKind.HANDOFF else clipping.INPUT
            span.input_data = {"value": self._clip.text(item.text, most)}
        else:
            span.output_data = {"value": self._clip.text(item.text, clipping.PROSE)}

    def _note_session(self, thread: Thread, record: Record) -> None:
        thread.team = thread.team or record.team_name
        if thread is self.main and not self.first.type:
            self.first = record
            self.is_stream |= record.stream_id is not None and record.session_id is None
            self.version = self.version or text_of(record.version) or None

    def _add(
        self,
        thread: Thread,
        line: int | None,
        record: Record,
        span_id: str,
        kind: SpanKind,
        name: str,
        arguments: dict[str, Any] | None = None,
    ) -> Span:
        # With keywords throughout, making a span takes twice as long.
        start, platform = _time(record.timestamp) or UNTIMED, Platform.CLAUDE_CODE
        span = Span(span_id, None, None, name, kind, platform, {}, start, input_data=arguments)
        span.status, span.cwd = SpanStatus.OK, record.cwd and intern(record.cwd)
        span.file, span.line = self._file, line
        if self._empties and (kind is SpanKind.TOOL or kind is SpanKind.LLM):
            span.platform_metadata, span.attributes, span.events = self._empties
        thread.spans.append(span)
        return span


def _blocks(message: Message) -> list[Block]:
    content = [message.content] if isinstance(message.content, str) else message.content or []
    return [Block("text", block) if isinstance(block, str) else block for block in content]


def _result_text(content: Any) -> str:
    if isinstance(content, list):
        # Screenshots are megabytes of base64.
        content = [f"[{item['type']}]" if _is_media(item) else item for item in content]
    return text_of(content)


def _is_media(item: Any) -> bool:
    return isinstance(item, dict) and item.get("type") in ("image", "document")


def _time(value: str | float | None) -> datetime | None:
    if isinstance(value, str) and value.endswith("Z"):
        try:
            return datetime.fromisoformat(f"{value[:-1]}+00:00")  # Ten times as fast.
        except ValueError:
            pass
    return parse_time(value)
