"""The memory of a smolagents agent, as steps or as messages."""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import Any

from pisama._model import Span, Trace
from pisama._readers._builder import Builder
from pisama._readers._calls import Call, call_of
from pisama._readers._chat import add_message, message_of
from pisama._readers._usage import usage_of
from pisama._readers._values import Record, content_text, object_at, objects
from pisama._readers.source import Reader, Source

_ROLES = ("tool-call", "tool-response")
_CALL_ID = re.compile(r"Call id: [^\n]*\n")
_RETRY = "\nNow let's retry: take care not to repeat previous errors!"
# Where a call fails, the messages keep only its error, which names it.
_FAILED_CALL = re.compile(
    r"(?:Error executing tool|Invalid call to tool|(?:Error executing request to|Invalid request"
    r" to) team member) '([^'\n]+)' with arguments (\{.*?\}|.*?): "
)
# An agent that writes code ends its run from inside it.
_ANSWERS = re.compile(r"^final_answer\(", re.MULTILINE)
_LAST_OUTPUT = "Last output from code snippet:\n"
_LONGEST_CALL = 20_000
_UNREADABLE_REPLY = ("AgentParsingError", "Error while parsing tool call", "Error in code parsing")
_FATAL = ("AgentMaxStepsError", "AgentGenerationError")


def _items(record: Record) -> list[Record]:
    return objects(record.get("steps") or record.get("messages"))


def _is_ours(item: Record) -> bool:
    is_step = item.keys() >= {"step_number", "observations"} or "task_images" in item
    return is_step or item.get("role") in _ROLES


def _recognises(source: Source) -> bool:
    return any(map(_is_ours, _items(source.first) or source.sample))


def _read(source: Source) -> Iterator[Trace]:
    if not _items(source.first):
        yield _trace(source, source.records(dict))
        return
    for line, result in source.records(dict):
        yield _trace(source, ((line, item) for item in _items(result)))


def _trace(source: Source, items: Iterable[tuple[int | None, Record]]) -> Trace:
    builder = Builder(source.file)
    calls: list[Span] = []
    for position, (line, item) in enumerate(items, 1):
        builder.at(position, line, object_at(item, "timing").get("start_time"))
        if item.get("role") == "tool-call":
            calls = _add_calls(builder, _printed_calls(builder, content_text(item.get("content"))))
        elif item.get("role") == "tool-response":
            _add_response(builder, calls, content_text(item.get("content")))
        elif "role" in item:
            calls = add_message(builder, message_of(item))
        else:
            _add_step(builder, item)
    return builder.finish()


def _add_step(builder: Builder, step: Record) -> None:
    said = object_at(step, "model_output_message")
    builder.model = content_text(object_at(said, "raw").get("model")) or builder.model
    usage = usage_of(object_at(said, "raw").get("usage")) or usage_of(step.get("token_usage"))
    if "task" in step:
        builder.prompt(content_text(step["task"]))
    elif "plan" in step:
        builder.reply(content_text(step["plan"]), usage)
    elif "step_number" in step:
        if said or step.get("model_output") or step.get("tool_calls") or usage:
            builder.reply(content_text(step.get("model_output")), usage)
        # A step lists its calls only once they have succeeded.
        asked = objects(step.get("tool_calls")) or objects(said.get("tool_calls"))
        calls = [builder.call(each.id, each.name, each.arguments) for each in map(call_of, asked)]
        _observe(builder, calls, content_text(step.get("observations")))
        if error := object_at(step, "error"):
            _fail(builder, calls, content_text(error.get("message")), str(error.get("type")))
    elif not step.keys() & {"system_prompt", "output"}:
        builder.pass_over(", ".join(sorted(step)))


def _add_calls(builder: Builder, calls: list[Call]) -> list[Span]:
    spans = builder.trace.spans
    if calls and not (spans and spans[-1].name == "reply"):
        builder.reply("")
    return [builder.call(call.id, call.name, call.arguments) for call in calls]


def _printed_calls(builder: Builder, text: str) -> list[Call]:
    calls = _literal(text.removeprefix("Calling tools:"))
    if not isinstance(calls, list):
        builder.pass_over("tool-call")
    return list(map(call_of, objects(calls)))


def _add_response(builder: Builder, calls: list[Span], text: str) -> None:
    named = _CALL_ID.match(text)
    text = text[named.end() if named else 0 :]
    if not text.startswith("Error:"):
        _observe(builder, calls, text.removeprefix("Observation:\n"))
        return
    error = text.removeprefix("Error:\n").partition(_RETRY)[0]
    if not named:
        failed = _FAILED_CALL.match(error, 0, _LONGEST_CALL)
        asked = [Call(None, failed[1], _literal(failed[2]))] if failed else []
        calls = _add_calls(builder, asked)
    _fail(builder, calls, error, "AgentMaxStepsError" if error == "Reached max steps." else "")


def _observe(builder: Builder, calls: list[Span], text: str) -> None:
    """The calls of one step share one text. A failure is told apart, as the step's error."""
    for call in calls:
        builder.result(call, text, is_error=False)
        if call.name == "python_interpreter" and _ANSWERS.search(call.input_text):
            builder.reply(text.rpartition(_LAST_OUTPUT)[2])


def _fail(builder: Builder, calls: list[Span], error: str, kind: str) -> None:
    if kind in _FATAL:
        builder.note("error", error, failed=True)
    elif calls:
        named = (call for call in calls if f"'{call.name}'" in error)
        builder.result(next(named, calls[0]), error, is_error=True)
    elif kind in _UNREADABLE_REPLY or error.startswith(_UNREADABLE_REPLY):
        builder.rejection(error)
    else:
        # Such as an unknown tool or a wrong argument, of which the messages keep no call.
        (call,) = _add_calls(builder, [Call(None, "tool", {"unrecorded": error})])
        builder.result(call, error, is_error=True)


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text.strip())
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return text


READER = Reader("smolagents", _recognises, _read)
