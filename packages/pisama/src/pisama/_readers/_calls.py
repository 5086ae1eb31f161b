"""Tool calls and results as parts of messages, in the spellings of providers and libraries."""

from dataclasses import dataclass
from typing import Any

from pisama._model import SpanStatus
from pisama._readers._values import Record, content_text, integer, listed, object_at, objects, pick

CALL_KEYS = ("function_call", "functionCall", "toolUse")
RESULT_KEYS = ("function_response", "functionResponse", "toolResult")
_CALL_TYPES = ("tool_use", "_call", "tool-call")
_RESULT_TYPES = (
    *("tool_result", "tool_call_response", "_call_output", "_call_result", "tool_search_output"),
    *("tool-result", "tool-error", "tool-return", "tool-output-denied", "program_output"),
)
_ID_KEYS = (
    *("call_id", "tool_call_id", "tool_use_id", "toolUseId", "toolCallId", "callId", "tool_id"),
)
_NAME_KEYS = ("name", "toolName", "tool_name", "function")
_ARGUMENT_KEYS = ("arguments", "input", "args", "parameters", "action", "operation", "code")
_CONTENT_KEYS = ("content", "output", "response", "result", "tools")
_RUN_BY_PROVIDER = (
    *("web_search_call", "file_search_call", "image_generation_call", "code_interpreter_call"),
    "mcp_call",
)
# A `status`, pydantic-ai's `outcome`, the type of Inspect's `error`, and Vercel's types and states.
_ENDINGS = {
    **dict.fromkeys(
        ("error", "failed", "retried", "tool-error", "error-text", "error-json", "output-error"),
        SpanStatus.ERROR,
    ),
    **dict.fromkeys(
        ("denied", "approval", "execution-denied", "output-denied", "tool-output-denied"),
        SpanStatus.BLOCKED,
    ),
    **dict.fromkeys(("interrupted", "skipped", "cancelled"), SpanStatus.CANCELLED),
    "timeout": SpanStatus.TIMEOUT,
}
_VERCEL_OUTPUTS = ("text", "json", "content", "error-text", "error-json", "execution-denied")
_UNANSWERED = ("input-", "approval-", "call", "partial-call")


@dataclass(slots=True)
class Call:
    id: Any
    name: str
    arguments: Any


@dataclass(slots=True)
class Result:
    id: Any
    content: Any
    status: SpanStatus | None = None
    """None where the format does not say, so that the text decides."""
    exit_code: int | None = None


def calls_and_results(part: Record) -> list[Call | Result]:
    """What a part of a message holds of them. Some formats keep both in one part."""
    kind = str(part.get("type"))
    if kind.endswith(_RESULT_TYPES) or pick(part, *RESULT_KEYS):
        inner = object_at(pick(part, *RESULT_KEYS)) or part
        return [result_of(inner, pick(inner, *_ID_KEYS, "id"), pick(inner, *_CONTENT_KEYS))]
    if kind.endswith(_CALL_TYPES) or kind == "program" or pick(part, *CALL_KEYS):
        call = call_of(object_at(pick(part, *CALL_KEYS)) or part)
        if kind in _RUN_BY_PROVIDER or "result" in part:
            content = pick(part, "output", "outputs", "results", "result")
            is_picture = kind == "image_generation_call"
            return [call, result_of(part, call.id, "[image]" if is_picture else content)]
        return [call]
    invocation = object_at(part, "toolInvocation") or part
    if "toolCallId" in invocation and "state" in invocation:
        return _invocation(invocation, kind.removeprefix("tool-"))
    return []


def call_of(raw: Record) -> Call:
    named = object_at(raw, "function") or object_at(raw, "custom") or raw
    name = pick(named, *_NAME_KEYS) or str(raw.get("type") or "tool").removesuffix("_call")
    arguments = pick(named, *_ARGUMENT_KEYS)
    if commands := listed(object_at(raw, "action").get("commands")):
        arguments = {"command": "\n".join(map(str, commands))}
    return Call(pick(raw, *_ID_KEYS, "id"), str(name), arguments)


def result_of(raw: Record, call_id: Any, content: Any) -> Result:
    if (outputs := objects(content)) and all("outcome" in each for each in outputs):
        return _shell_result(call_id, outputs)
    wrapper = object_at(content)
    signs = [raw[key] for key in ("status", "outcome", "type", "state") if key in raw]
    if wrapper.get("type") in _VERCEL_OUTPUTS and wrapper.keys() & {"value", "reason"}:
        content = pick(wrapper, "value", "reason")
    if "toolName" in raw:
        signs.append(wrapper.get("type"))
    if error := pick(raw, "error", "errorText"):
        signs = [object_at(error).get("type"), "error"]
        said = pick(object_at(error), "message", "content") or error
        content = "\n".join(filter(None, [content_text(said), content_text(content)]))
    endings = (_ENDINGS.get(str(sign).lower()) for sign in signs)
    return Result(call_id, content, next(filter(None, endings), None) or _flagged(raw))


def result_id(raw: Record) -> Any:
    return pick(raw, *_ID_KEYS)


def _flagged(raw: Record) -> SpanStatus | None:
    flag = pick(raw, "is_error", "isError")
    if isinstance(flag, bool):
        return SpanStatus.ERROR if flag else SpanStatus.OK
    return None


def _shell_result(call_id: Any, outputs: list[Record]) -> Result:
    """The Responses API's shell tool gives an outcome for each command."""
    streams = (content_text(each.get(key)) for each in outputs for key in ("stdout", "stderr"))
    outcomes = [object_at(each, "outcome") for each in outputs]
    codes = [integer(pick(outcome, "exit_code", "exitCode")) for outcome in outcomes]
    timed_out = any(outcome.get("type") == "timeout" for outcome in outcomes)
    return Result(
        call_id,
        "\n".join(filter(None, streams)),
        status=SpanStatus.TIMEOUT if timed_out else None,
        exit_code=None if timed_out else next(filter(None, codes), codes[-1]),
    )


def _invocation(part: Record, tool: str) -> list[Call | Result]:
    """In the messages of Vercel's chat interface, a call gains its result in place."""
    call = call_of({"name": part.get("toolName") or tool, **part})
    if str(part["state"]).startswith(_UNANSWERED):
        return [call]
    return [call, result_of(part, call.id, pick(part, "output", "result"))]
