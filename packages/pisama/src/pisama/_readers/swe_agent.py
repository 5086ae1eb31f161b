"""SWE-agent and mini-swe-agent trajectories."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from pisama._model import Span, Trace
from pisama._readers._builder import Builder
from pisama._readers._chat import add_message, message_of
from pisama._readers._usage import usage_of
from pisama._readers._values import content_text, object_at, objects
from pisama._readers.source import Reader, Source
from pisama._text.failures import rejects_reply

_TOOLS = {
    *("open", "goto", "scroll_up", "scroll_down", "create", "edit", "insert", "submit"),
    *("find_file", "search_dir", "search_file"),
}
_SUBMITS = ("COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT", "MINI_SWE_AGENT_FINAL_OUTPUT")


def _is_full(source: Source) -> bool:
    first = source.first
    # Gemini's saved chats are a `history` too, of messages with `parts`.
    said = objects(first.get("history"))[:1]
    return any("role" in each and "parts" not in each for each in said) or any(
        {"action", "observation"} <= step.keys() for step in objects(first.get("trajectory"))[:1]
    )


def _is_mini(source: Source) -> bool:
    first = source.first
    marked = "trajectory_format" in first or "exit_status" in object_at(first, "info")
    return marked and "messages" in first


def _read(source: Source) -> Iterator[Trace]:
    for line, run in source.records(dict):
        builder = Builder(source.file)
        builder.at(None, line)
        said = objects(run.get("history") or run.get("messages"))
        if steps := objects(run.get("trajectory")):
            opening = (each for each in said if not each.get("is_demo"))
            _converse(builder, [*takewhile(lambda each: each.get("role") != "assistant", opening)])
            _add_steps(builder, steps)
        else:
            _converse(builder, said)
        stats = object_at(run, "info", "model_stats")
        sent, received = stats.get("tokens_sent"), stats.get("tokens_received")
        builder.total(usage_of({"prompt_tokens": sent, "completion_tokens": received}))
        builder.trace.metadata.custom["exit_status"] = object_at(run, "info").get("exit_status")
        yield builder.finish(run.get("instance_id"))


def _add_steps(builder: Builder, steps: list[dict[str, Any]]) -> None:
    for number, step in enumerate(steps, 1):
        builder.at(number, builder.line)
        thought, action = (content_text(step.get(key)).strip() for key in ("thought", "action"))
        if not action or action.startswith("exit_"):
            builder.note("exit", thought)  # The harness's closing remark.
        else:
            builder.reply(thought)
            builder.result(_call(builder, action), step.get("observation"))


def _converse(builder: Builder, said: list[dict[str, Any]]) -> None:
    """Without function calling, a reply holds a command and the user's role its output."""
    for number, raw in enumerate(said, 1):
        if raw.get("is_demo"):
            continue
        builder.at(number, builder.line, raw.get("timestamp"))
        if linked := raw.get("tool_call_ids"):
            raw = raw | {"tool_call_id": linked[0]}
        message = message_of(raw)
        if response := object_at(raw, "extra", "response"):
            builder.model = content_text(response.get("model")) or None
            message.usage = usage_of(response.get("usage"))
        is_output = message.role in ("user", "exit") and not message.results
        if is_output and (call := builder.waiting(None)):
            submits = any(word in (call.command or "") for word in _SUBMITS)
            builder.result(call, message.text, False if submits else None)
        elif message.role == "user" and number > 2 and rejects_reply(message.text):
            builder.observation(message.text)
        elif not add_message(builder, message) and message.role == "assistant":
            if action := content_text(raw.get("action")).strip():
                _call(builder, action)
            elif len(commands := _fenced(message.text)) == 1:
                builder.call(None, "bash", {"command": commands[0]})


def _call(builder: Builder, action: str) -> Span:
    tool, *words = action.split(maxsplit=3)
    if tool == "str_replace_editor":
        return builder.call(None, tool, dict(zip(("command", "path", "rest"), words, strict=False)))
    return builder.call(None, tool if tool in _TOOLS else "bash", {"command": action})


def _fenced(text: str) -> list[str]:
    """The bodies of the fenced shell blocks."""
    commands, start = [], 0
    text = text.replace("```mswea_bash_command", "```bash")
    while (start := text.find("```bash", start)) >= 0 and (end := text.find("\n```", start)) >= 0:
        opening, _, command = text[start:end].partition("\n")
        if opening.rstrip().endswith("```bash"):
            commands.append(command.strip())
        start = end + 4
    return commands


READER = Reader("swe_agent", _is_full, _read)
MINI_READER = Reader("mini_swe_agent", _is_mini, _read)
