"""What Codex itself records of a command, a patch or an MCP call, beside what the model saw."""

import re
from dataclasses import dataclass
from urllib.parse import unquote, urlparse

from pisama._model import SpanStatus
from pisama._readers._calls import Call, Result
from pisama._readers._values import (
    Record,
    command_line,
    content_text,
    integer,
    object_at,
    objects,
    pick,
)

# An item of a rollout or of `codex exec --json`, and the event of older rollouts.
_COMMANDS = ("CommandExecution", "command_execution", "exec_command_end")
_PATCHES = ("FileChange", "file_change", "patch_apply_end")
_MCP_CALLS = ("McpToolCall", "mcp_tool_call", "mcp_tool_call_end")
_STATUSES = {"failed": SpanStatus.ERROR, "declined": SpanStatus.BLOCKED}
_IN_A_SHELL = re.compile(r"\S*sh -l?c (?:'([^']*)'|([^\s'\"]+))")
_REJECTED = re.compile(r"rejected by user|Rejected\(|rejected due to|rejected: blocked by policy")
_OPENING = 2_000


@dataclass
class Act:
    call: Call
    result: Result
    cwd: str | None = None


def act_of(item: Record) -> Act | None:
    kind, item_id = item.get("type"), pick(item, "call_id", "id")
    status = _STATUSES.get(str(item.get("status")))
    streams = "".join(content_text(item.get(key)) for key in ("stdout", "stderr"))
    if kind in _COMMANDS:
        call = Call(item_id, "exec_command", {"cmd": _command(item.get("command"))})
        output, code = item.get("aggregated_output") or streams, integer(item.get("exit_code"))
        return Act(call, Result(item_id, output, status, code), _folder(item.get("cwd")))
    if kind in _PATCHES:
        status = status or (SpanStatus.ERROR if item.get("success") is False else SpanStatus.OK)
        changes = item.get("changes")
        paths = [*object_at(changes), *(change.get("path") for change in objects(changes))]
        arguments = {"path": next(iter(paths), None), "changes": changes}
        return Act(Call(item_id, "apply_patch", arguments), Result(item_id, streams, status))
    if kind in _MCP_CALLS:
        return _mcp_call(item, item_id, status)
    return None


def was_rejected(error: str) -> bool:
    """Whether the user, a rule or the automatic reviewer refused the call."""
    return bool(_REJECTED.search(error, 0, _OPENING))


def _mcp_call(item: Record, item_id: object, status: SpanStatus | None) -> Act:
    asked, outcome = object_at(item, "invocation") or item, object_at(item, "result")
    answer = object_at(outcome, "Ok") or outcome
    error = outcome.get("Err") or object_at(item, "error").get("message")
    if error or pick(answer, "isError", "is_error") is True:
        status = status or SpanStatus.ERROR
    call = Call(item_id, f"mcp__{asked.get('server')}__{asked.get('tool')}", asked.get("arguments"))
    return Act(call, Result(item_id, error or answer.get("content"), status))


def _command(given: object) -> str:
    if not isinstance(given, str):
        return command_line(given) or ""
    wrapped = _IN_A_SHELL.fullmatch(given)
    return wrapped[1] or wrapped[2] or "" if wrapped else given


def _folder(given: object) -> str | None:
    folder = content_text(given)
    return unquote(urlparse(folder).path) if folder.startswith("file://") else folder or None
