"""The capability for a pydantic-ai `Agent`."""

import asyncio
from collections.abc import Awaitable, Callable
from copy import copy
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ApprovalRequired, CallDeferred, SkipToolExecution
from pydantic_ai.messages import ModelResponse, ToolCallPart, ToolReturn

from pisama.agents._frameworks.base import Outcome, Run, RunEnded, Watch

_NO_FAILURES = (ApprovalRequired, CallDeferred, SkipToolExecution)


class PisamaGuard(AbstractCapability[Any]):
    def __init__(self, watch: Watch) -> None:
        self._watch, self._run = watch, Run(watch)

    @classmethod
    def get_serialization_name(cls) -> None:
        return None  # It cannot be made from a spec.

    async def for_run(self, ctx: RunContext[Any]) -> "PisamaGuard":
        own = copy(self)
        own._run = Run(self._watch)
        return own

    async def before_run(self, ctx: RunContext[Any]) -> None:
        parts = [ctx.prompt] if isinstance(ctx.prompt, str) else ctx.prompt or ()
        text = "\n".join(part for part in parts if isinstance(part, str))
        self._run.note_prompt("prompt", text, has_history=bool(ctx.messages))

    async def before_model_request(self, ctx: RunContext[Any], request_context: Any) -> Any:
        if self._run.ended:
            raise RunEnded(self._run.ended)
        return request_context

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: Any, response: ModelResponse
    ) -> ModelResponse:
        if response.tool_calls or not response.text:
            return response
        # A queued message costs none of the agent's retries, as `ModelRetry` would.
        if objection := await asyncio.to_thread(self._run.objection_to, response.text):
            ctx.enqueue(objection)
        return response

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: Any,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        judged = await asyncio.to_thread(self._run.begin, call.tool_name, call.args_as_dict())
        if judged.refusal:
            return judged.refusal
        try:
            return await judged.perform_async(lambda: handler(args), _outcome, _NO_FAILURES)
        finally:
            if judged.advice:
                ctx.enqueue(judged.advice)


def _outcome(result: object) -> Outcome:
    return Outcome(result.return_value if isinstance(result, ToolReturn) else result)
