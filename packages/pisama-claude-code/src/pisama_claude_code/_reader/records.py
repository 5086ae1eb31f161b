"""The fields of a transcript's records that we read. The decoder skips all others unparsed."""

from typing import Any

from msgspec import Struct, field

KNOWN_TYPES = frozenset(
    """user assistant system progress attachment queue-operation result summary ai-title
    custom-title agent-name agent-color agent-setting tag file-history-snapshot file-history-delta
    last-prompt mode permission-mode pr-link worktree-state bridge-session atis-latch api-request
    api-request-blob api-request-route api-request-shape tools-used call-started cost-state
    rate_limit_event stream_event""".split()  # noqa: SIM905
)


class Block(Struct, gc=False):
    type: str = ""
    text: Any = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: Any = None
    is_error: bool | None = None


class CacheWrites(Struct, gc=False):
    for_an_hour: int | None = field(default=None, name="ephemeral_1h_input_tokens")


class Tokens(Struct, gc=False):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation: CacheWrites | None = None
    iterations: "list[Iteration] | None" = None


class Iteration(Tokens, gc=False):
    """One of the requests that the API made to produce a reply."""

    type: str | None = None
    model: str | None = None


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: str | list[Block | str] | None = None
    usage: Tokens | None = None


class Details(Struct, gc=False, omit_defaults=True):
    """Beside a tool's result. Any tool may use these keys for values of any type."""

    status: Any = None
    content: Any = None
    agent: Any = field(default=None, name="agentId")
    task: Any = field(default=None, name="taskId")
    run: Any = field(default=None, name="runId")
    name: Any = None
    team: Any = field(default=None, name="team_name")
    tool_calls: Any = field(default=None, name="totalToolUseCount")
    tokens: Any = field(default=None, name="totalTokens")
    worktree: Any = field(default=None, name="worktreePath")


class Origin(Struct, gc=False):
    kind: str | None = None
    sender: str | None = field(default=None, name="from")
    body: Any = None


class Attachment(Struct, gc=False):
    type: str = ""
    prompt: Any = None
    origin: Origin | str | None = None


class Progress(Struct, gc=False, rename="camel"):
    type: str = ""
    agent_id: str | None = None
    message: "Record | str | None" = None


class Record(Struct, gc=False, rename="camel"):
    type: str = ""
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    request_id: str | None = None
    timestamp: str | float | None = None
    cwd: str | None = None
    version: Any = None
    is_sidechain: bool | None = None
    agent_id: str | None = None
    team_name: str | None = None
    agent_name: str | None = None

    message: Message | str | None = None
    tool_use_result: Details | list[Any] | str | float | bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    origin: Origin | str | None = None

    attachment: Attachment | None = None
    data: Progress | list[Any] | str | None = None
    progress_of: str | None = field(default=None, name="parentToolUseID")
    operation: str | None = None
    content: Any = None
    summary: Any = None
    ai_title: str | None = None
    custom_title: str | None = None

    # stream-json
    stream_id: str | None = field(default=None, name="session_id")
    stream_parent: str | None = field(default=None, name="parent_tool_use_id")
    stream_result: Details | list[Any] | str | float | bool | None = field(
        default=None, name="tool_use_result"
    )
    stream_version: str | None = field(default=None, name="claude_code_version")
    task_id: Any = field(default=None, name="task_id")
    call_id: str | None = field(default=None, name="tool_use_id")
    status: Any = None
    result: Any = None
    usage: Any = None


class Meta(Struct, rename="camel"):
    """An `agent-<id>.meta.json` file."""

    agent_type: str | None = None
    description: str | None = None
    name: str | None = None
    tool_use_id: str | None = None
    parent_agent_id: str | None = None
    worktree_path: str | None = None
