"""The middleware for `create_agent`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from langchain.agents.middleware import AgentMiddleware, AgentState, hook_config
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.prebuilt.tool_node import ToolCallRequest

from pisama._model.span import new_id
from pisama.agents._frameworks.base import Run, RunEnded, Watch
from pisama.agents._frameworks.langgraph import (
    OWN_MESSAGE,
    AsyncHandler,
    Handler,
    Result,
    guard_async_call,
    guard_call,
    note_prompt,
)

Update = dict[str, Any] | None


class _State(AgentState, total=False):
    pisama_run: Annotated[str, PrivateStateAttr]
    """Names the journal. A checkpointer keeps it, and so one journal serves a whole thread."""


class PisamaGuard(AgentMiddleware[Any, Any]):
    state_schema = _State

    def __init__(self, watch: Watch) -> None:
        super().__init__()
        self._watch = watch

    def before_agent(self, state: Any, runtime: Any) -> Update:
        name = state.get("pisama_run") or new_id()
        self._run({**state, "pisama_run": name})
        return {"pisama_run": name}

    async def abefore_agent(self, state: Any, runtime: Any) -> Update:
        return await asyncio.to_thread(self.before_agent, state, runtime)

    def wrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        self._stop_if_ended(request.state)
        return handler(request)

    async def awrap_model_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        self._stop_if_ended(request.state)
        return await handler(request)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Handler) -> Result:
        return guard_call(self._run(request.state), request, handler)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: AsyncHandler) -> Result:
        run = await asyncio.to_thread(self._run, request.state)
        return await guard_async_call(run, request, handler)

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: Any, runtime: Any) -> Update:
        reply = state["messages"][-1]
        if not isinstance(reply, AIMessage) or state.get("structured_response") is not None:
            return None
        if not (objection := self._run(state).objection_to(str(reply.text))):
            return None
        message = HumanMessage(objection, id=f"{OWN_MESSAGE}{new_id()}")
        return {"messages": [message], "jump_to": "model"}

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: Any, runtime: Any) -> Update:
        return await asyncio.to_thread(self.after_agent, state, runtime)

    def _run(self, state: Any) -> Run:
        """The prompt is noted here, as a paused run may go on in another process."""
        run = self._watch.run(state.get("pisama_run") or new_id())
        note_prompt(run, state["messages"])
        return run

    def _stop_if_ended(self, state: Any) -> None:
        """Only now, when each call has its result, so that the thread can be taken up again."""
        if (name := state.get("pisama_run")) and (reason := self._watch.run(name).ended):
            raise RunEnded(reason)
