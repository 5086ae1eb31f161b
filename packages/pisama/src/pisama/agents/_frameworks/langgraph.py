"""The wrappers of a `ToolNode`, which LangChain's middleware uses too."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from pisama._model import SpanStatus, text_of
from pisama._model.span import new_id
from pisama.agents._frameworks.base import Call, Outcome, Run, RunEnded, Watch

Result = ToolMessage | Command[Any]
Handler = Callable[[ToolCallRequest], Result]
AsyncHandler = Callable[[ToolCallRequest], Awaitable[Result]]
OWN_MESSAGE = "pisama-"
"""How the id of a message from the guard starts."""


class _Ended(RunEnded, GraphBubbleUp):
    """A node that handles errors lets this kind through."""


def guard_call(run: Run, request: ToolCallRequest, handler: Handler) -> Result:
    call = run.begin(request.tool_call["name"], request.tool_call["args"])
    if call.refusal:
        return _refusal(call.refusal, request)
    return _advised(call.perform(lambda: handler(request), _outcome, (GraphBubbleUp,)), call)


async def guard_async_call(run: Run, request: ToolCallRequest, handler: AsyncHandler) -> Result:
    call = await asyncio.to_thread(run.begin, request.tool_call["name"], request.tool_call["args"])
    if call.refusal:
        return _refusal(call.refusal, request)
    result = await call.perform_async(lambda: handler(request), _outcome, (GraphBubbleUp,))
    return _advised(result, call)


def note_prompt(run: Run, messages: Sequence[BaseMessage]) -> None:
    at = _latest_prompt(messages)
    prompt = messages[at] if at >= 0 else HumanMessage("")
    text = text_of(prompt.content)
    has_history = any(isinstance(message, AIMessage) for message in messages[:-1])
    run.note_prompt(prompt.id or f"{at} {text}", text, has_history=has_history)


def _latest_prompt(messages: Sequence[BaseMessage]) -> int:
    for at in reversed(range(len(messages))):
        is_ours = (messages[at].id or "").startswith(OWN_MESSAGE)
        if isinstance(messages[at], HumanMessage) and not is_ours:
            return at
    return -1


def _refusal(reason: str, request: ToolCallRequest) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(reason, name=call["name"], tool_call_id=call["id"], status="error")


def _answer_in(result: object) -> ToolMessage | None:
    """A tool that updates the state puts its answer into a `Command`."""
    if isinstance(result, Command):
        update = result.update
        return _answer_in(update.get("messages") if isinstance(update, dict) else update)
    if isinstance(result, list):
        return next(filter(None, map(_answer_in, reversed(result))), None)
    return result if isinstance(result, ToolMessage) else None


def _outcome(result: Result) -> Outcome:
    if (answer := _answer_in(result)) is None:
        return Outcome("")
    code = answer.artifact.get("exit_code") if isinstance(answer.artifact, dict) else None
    status = SpanStatus.ERROR if answer.status == "error" else None
    return Outcome(answer.content, status, code if isinstance(code, int) else None)


def _advised(result: Result, call: Call) -> Result:
    if call.advice and (answer := _answer_in(result)):
        if isinstance(answer.content, str):
            answer.content = call.with_advice(answer.content)
        else:
            answer.content = [*answer.content, {"type": "text", "text": call.advice}]
    return result


def tool_node(watch: Watch, tools: Sequence[Any], options: dict[str, Any]) -> ToolNode:
    if taken := options.keys() & {"wrap_tool_call", "awrap_tool_call"}:
        raise TypeError(f"{min(taken)} is the guard's place; use create_agent to have several")

    def run_of(request: ToolCallRequest) -> Run:
        messages = _messages_in(request.state, options.get("messages_key", "messages"))
        run = watch.run(_name_of_run(request, messages))
        note_prompt(run, messages)
        return run

    def unless_ended(run: Run, result: Result) -> Result:
        if run.ended:
            raise _Ended(run.ended)
        return result

    def wrap(request: ToolCallRequest, handler: Handler) -> Result:
        run = run_of(request)
        return unless_ended(run, guard_call(run, request, handler))

    async def wrap_async(request: ToolCallRequest, handler: AsyncHandler) -> Result:
        run = await asyncio.to_thread(run_of, request)
        return unless_ended(run, await guard_async_call(run, request, handler))

    return ToolNode(tools, wrap_tool_call=wrap, awrap_tool_call=wrap_async, **options)


def _messages_in(state: object, key: str) -> list[BaseMessage]:
    found = state.get(key) if isinstance(state, dict) else getattr(state, key, state)
    listed = found if isinstance(found, Sequence) else ()
    return [each for each in listed if isinstance(each, BaseMessage)]


def _name_of_run(request: ToolCallRequest, messages: list[BaseMessage]) -> str:
    """A thread, and the sub-graph in it. Without one, the first reply to the latest prompt."""
    settings = request.runtime.config.get("configurable", {})
    if (thread := settings.get("thread_id")) is not None:
        return f"{thread} {settings.get('checkpoint_ns', '').rpartition('|')[0]}"
    for message in messages[_latest_prompt(messages) + 1 :]:
        if isinstance(message, AIMessage) and message.id:
            return message.id
    return new_id()
