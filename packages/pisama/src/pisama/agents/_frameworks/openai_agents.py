"""An `Agent` of the OpenAI Agents SDK, whose tools are guarded each time that it looks them up."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

from agents import (
    Agent,
    AgentsException,
    GuardrailFunctionOutput,
    OutputGuardrail,
    RunContextWrapper,
    Tool,
)

from pisama._model import text_of
from pisama.agents._frameworks.base import Run, RunEnded, Watch
from pisama.agents._frameworks.openai_tools import guarded_tool

GUARDRAIL = "pisama"


class _Ended(RunEnded, AgentsException):
    """The runner adds the run so far to this kind, as `run_data`."""


class Team:
    """The agents that one call has guarded, and those to which they hand over or delegate."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._runs: WeakKeyDictionary[RunContextWrapper[Any], Run] = WeakKeyDictionary()
        self._classes: dict[type, type] = {}

    def adopt(self, agent: Agent[Any]) -> None:
        """One that has a guard already keeps it."""
        if not isinstance(agent, _Guarded):
            self.take_over(agent)

    def take_over(self, agent: Agent[Any]) -> None:
        """In place and through its class, so that cycles of handoffs and clones are covered."""
        kind = type(agent)
        if kind not in self._classes:
            bases = (kind,) if isinstance(agent, _Guarded) else (_Guarded, kind)
            self._classes[kind] = type(kind.__name__, bases, {"_pisama": self})
        agent.__class__ = self._classes[kind]
        others = (each for each in agent.output_guardrails if each.name != GUARDRAIL)
        agent.output_guardrails = [*others, OutputGuardrail(_judge_reply, GUARDRAIL)]
        self.adopt_partners(agent, agent.tools)

    def adopt_partners(self, agent: Agent[Any], tools: list[Tool]) -> None:
        for tool in tools:
            if delegate := getattr(tool, "_agent_instance", None):  # Made by `as_tool`.
                self.adopt(delegate)
        for target in agent.handoffs:
            if isinstance(target, Agent):
                self.adopt(target)
            elif not isinstance(target.on_invoke_handoff, _Adopting):
                target.on_invoke_handoff = _Adopting(self, target.on_invoke_handoff)

    def run_of(self, context: RunContextWrapper[Any]) -> Run:
        """A handoff keeps the context, and an agent that is a tool gets one of its own."""
        if (run := self._runs.get(context)) is None:
            run = self._runs[context] = Run(self._watch)
            items: list[Any] = context.turn_input
            prompts = [text_of(item.get("content")) for item in items if item.get("role") == "user"]
            is_new = len(items) == 1 and not context.usage.requests
            run.note_prompt("prompt", "".join(prompts[-1:]), has_history=not is_new)
        return run


async def _judge_reply(
    context: RunContextWrapper[Any], agent: Agent[Any], output: object
) -> GuardrailFunctionOutput:
    """The SDK cannot send a turn back, so the application is given the objection."""
    objection = None
    if isinstance(output, str) and isinstance(agent, _Guarded):
        objection = await asyncio.to_thread(agent._pisama.run_of(context).objection_to, output)
    return GuardrailFunctionOutput(objection, tripwire_triggered=False)


class _Guarded(Agent[Any]):
    _pisama: ClassVar[Team]

    async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Tool]:
        run = self._pisama.run_of(run_context)
        if run.ended:
            raise _Ended(run.ended)
        tools = await super().get_all_tools(run_context)
        self._pisama.adopt_partners(self, tools)
        return [guarded_tool(tool, run) for tool in tools]


class _Adopting:
    """A handoff names its agent only when it is taken."""

    def __init__(self, team: Team, hand_over: Callable[[Any, str], Awaitable[Any]]) -> None:
        self._team, self._hand_over = team, hand_over

    async def __call__(self, context: RunContextWrapper[Any], arguments: str) -> Any:
        agent = await self._hand_over(context, arguments)
        self._team.adopt(agent)
        return agent
