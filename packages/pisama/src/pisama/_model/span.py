"""One step of a run: a tool call, a model reply, a prompt or a message."""

import os
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from typing import Any

from pisama._model.stored import TRANSIENT, Stored
from pisama._model.times import UNTIMED, now
from pisama._model.tools import (
    COMMAND_KEYS,
    PATH_KEYS,
    UNCHANGED_RESULTS,
    Action,
    classify,
    first_argument,
)

MAIN_AGENT = "main"


class SpanKind(str, Enum):
    AGENT = "agent"
    AGENT_TURN = "agent_turn"
    TASK = "task"
    WORKFLOW = "workflow"
    CHAIN = "chain"
    TOOL = "tool"
    LLM = "llm"
    RETRIEVAL = "retrieval"
    MESSAGE = "message"
    HANDOFF = "handoff"
    SYSTEM = "system"
    HOOK = "hook"
    USER_INPUT = "user_input"
    USER_OUTPUT = "user_output"


class SpanStatus(str, Enum):
    UNSET = "unset"
    IN_PROGRESS = "in_progress"
    """For a call: the log holds no result."""
    OK = "ok"
    ERROR = "error"
    TIMEOUT = "timeout"
    CANCELLED = "cancelled"
    """Interrupted, or dropped because a parallel call failed."""
    BLOCKED = "blocked"
    """Refused by a person, a permission rule or a hook."""


class Platform(str, Enum):
    CLAUDE_CODE = "claude_code"
    CLAUDE_SDK = "claude_sdk"
    LANGCHAIN = "langchain"
    LANGGRAPH = "langgraph"
    AUTOGEN = "autogen"
    CREWAI = "crewai"
    N8N = "n8n"
    OPENCLAW = "openclaw"
    OPENHANDS = "openhands"
    DIFY = "dify"
    MOLTBOT = "moltbot"
    AUTORESEARCH = "autoresearch"
    MANAGED_AGENTS = "managed_agents"
    OPENAI = "openai"
    CODEX = "codex"
    BEDROCK = "bedrock"
    GEMINI = "gemini"
    GOOGLE_ADK = "google_adk"
    GENERIC = "generic"


_FAULTS = (SpanStatus.ERROR, SpanStatus.TIMEOUT)
_ON_A_PATH = (Action.READ, Action.WRITE, Action.SEARCH)
_NEVER_RAN = (SpanStatus.BLOCKED, SpanStatus.CANCELLED)
_SPOKEN = (SpanKind.USER_INPUT, SpanKind.MESSAGE)


def new_id() -> str:
    return os.urandom(16).hex()


def text_of(value: object) -> str:
    """The strings, numbers and flags inside JSON-like data, one a line."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        is_text_block = "text" in value and value.get("type") == "text"
        value = value["text"] if is_text_block else [*value.values()]
    if isinstance(value, (list, tuple)):
        return "\n".join(filter(None, map(text_of, value)))
    return "" if value is None else str(value)


@dataclass(slots=True)
class Usage(Stored):
    """Tokens of model requests. `input_tokens` leaves out the cached ones."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_1h_input_tokens: int = 0
    """Those of `cache_creation_input_tokens` that were cached for an hour, which costs more."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cache_creation_input_tokens + other.cache_creation_input_tokens,
            self.cache_read_input_tokens + other.cache_read_input_tokens,
            self.cache_creation_1h_input_tokens + other.cache_creation_1h_input_tokens,
        )

    def __reduce__(self) -> tuple[type["Usage"], tuple[int, ...]]:
        """Workers hand on one for each reply, and this is several times as quick as the default."""
        return Usage, (
            self.input_tokens,
            self.output_tokens,
            self.cache_creation_input_tokens,
            self.cache_read_input_tokens,
            self.cache_creation_1h_input_tokens,
        )

    def at_least(self, other: "Usage") -> "Usage":
        """The larger of each count, for two records of one request."""
        return Usage(
            max(self.input_tokens, other.input_tokens),
            max(self.output_tokens, other.output_tokens),
            max(self.cache_creation_input_tokens, other.cache_creation_input_tokens),
            max(self.cache_read_input_tokens, other.cache_read_input_tokens),
            max(self.cache_creation_1h_input_tokens, other.cache_creation_1h_input_tokens),
        )

    @property
    def prompt_tokens(self) -> int:
        """All that the model was sent, cached or not."""
        return self.input_tokens + self.cache_creation_input_tokens + self.cache_read_input_tokens

    @property
    def total(self) -> int:
        return self.prompt_tokens + self.output_tokens

    def to_dict(self) -> dict[str, Any]:
        stored = self.counts()
        if self.cache_creation_1h_input_tokens:
            stored["cache_creation_1h_input_tokens"] = self.cache_creation_1h_input_tokens
        return stored

    def counts(self) -> dict[str, int]:
        """As reports give it: the four kinds of token, which add up to `total`."""
        return {
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "cache_creation_input_tokens": self.cache_creation_input_tokens,
            "cache_read_input_tokens": self.cache_read_input_tokens,
        }


@dataclass(slots=True)
class Event(Stored):
    """Something that happened within a span."""

    name: str
    timestamp: datetime = field(default_factory=now)
    attributes: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class Span(Stored):
    """One step of a run.

    A tool call and its result are one span. Plain text stands under the key `value`: a prompt
    in `input_data`; a model's reply, a tool's result or a message in `output_data`.
    """

    span_id: str = field(default_factory=new_id)
    parent_id: str | None = None
    trace_id: str | None = None
    name: str = "unnamed"
    kind: SpanKind = SpanKind.SYSTEM
    platform: Platform = Platform.GENERIC
    platform_metadata: dict[str, Any] = field(default_factory=dict)
    start_time: datetime = field(default_factory=now)
    end_time: datetime | None = None
    status: SpanStatus = SpanStatus.UNSET
    error_message: str | None = None
    attributes: dict[str, Any] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    input_data: dict[str, Any] | None = None
    output_data: dict[str, Any] | None = None

    agent_id: str = MAIN_AGENT
    peer: str | None = None
    """The other agent: the child of a delegation, or the recipient of a message."""
    model: str | None = None
    usage: Usage | None = None
    action: Action | None = None
    """Set on calls alone. A tool span gets it, `path` and `command` from its name and input."""
    path: str | None = None
    command: str | None = None
    exit_code: int | None = None
    cwd: str | None = None
    file: str | None = None
    line: int | None = None
    result_line: int | None = None
    step: int | None = None
    """The 1-based position of the record, in a format without lines."""
    context_window: int | None = None
    """For a model's reply: the tokens that a request could hold, if the log says."""

    # What the guard notes of a live call.
    file_stamp: str | None = field(default=None, metadata=TRANSIENT, repr=False)
    """The time and size that the file had when it was read."""
    call_digest: str | None = field(default=None, metadata=TRANSIENT, repr=False)
    """Taken of the whole input, where a journal keeps only a part."""
    result_digest: str | None = field(default=None, metadata=TRANSIENT, repr=False)
    """The same for the result, less its times and ids."""
    verbatim_digest: str | None = field(default=None, metadata=TRANSIENT, repr=False)
    """For the result as it stands."""
    opening_digest: str | None = field(default=None, metadata=TRANSIENT, repr=False)
    """For the start of the result."""

    def __post_init__(self) -> None:
        if self.action is None and self.kind != SpanKind.TOOL:
            return
        arguments = self.input_data or {}
        self.action = self.action or classify(self.name, arguments)
        if self.action is Action.RUN:
            self.command = self.command or first_argument(arguments, COMMAND_KEYS)
        elif self.action in _ON_A_PATH:
            self.path = self.path or first_argument(arguments, PATH_KEYS)

    def to_dict(self) -> dict[str, Any]:
        stored = Stored.to_dict(self)
        if self.kind is SpanKind.TOOL and self.action is None:
            stored["is_call"] = False  # A result whose call is not in the log.
        return stored

    @property
    def input_text(self) -> str:
        return text_of(self.input_data)

    @property
    def output_text(self) -> str:
        data = self.output_data
        # Most output is plain text, and detectors ask for it often.
        plain = data.get("value") if type(data) is dict and len(data) == 1 else None
        return (plain if type(plain) is str else text_of(data)) or self.error_message or ""

    @property
    def failed(self) -> bool:
        """True for a fault; a refusal or a cancellation is none."""
        return self.status in _FAULTS

    @property
    def ran(self) -> bool:
        """True for a call that was neither refused nor cancelled."""
        return self.action is not None and self.status not in _NEVER_RAN

    @property
    def brings_news(self) -> bool:
        """Someone spoke to the agent, after which an old call may be worth making again."""
        if self.action is None:
            return self.kind in _SPOKEN
        return self.action is Action.ASK or self.kind is SpanKind.USER_INPUT

    @property
    def result_is_unchanged(self) -> bool:
        """The tool left the result out, as the model already has it from an equal call."""
        return self.output_text.startswith(UNCHANGED_RESULTS)

    @property
    def timed(self) -> bool:
        return self.start_time != UNTIMED

    @property
    def duration_ms(self) -> float | None:
        return (self.end_time - self.start_time).total_seconds() * 1000 if self.end_time else None

    @property
    def is_complete(self) -> bool:
        return self.status not in (SpanStatus.UNSET, SpanStatus.IN_PROGRESS)

    def add_event(self, name: str, attributes: dict[str, Any] | None = None) -> Event:
        self.events.append(Event(name, attributes=attributes or {}))
        return self.events[-1]

    def end(self, status: SpanStatus = SpanStatus.OK, error: str | None = None) -> None:
        self.end_time, self.status, self.error_message = now(), status, error or self.error_message


def unmark_call(span: Span, stored: object) -> None:
    """Take back the action that a tool span gets when it is built, if it was stored without."""
    if isinstance(stored, dict) and stored.get("is_call") is False:
        span.action = None
