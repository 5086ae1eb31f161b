"""The guard for the OpenAI Agents SDK."""

from typing import TYPE_CHECKING, Any, TypeVar

from pisama._live.config import GuardConfig
from pisama._model import Platform
from pisama.agents._frameworks.base import Folder, RunEnded, Watch, needs_extra

if TYPE_CHECKING:
    from agents import Agent, RunResult, RunResultStreaming

__all__ = ["RunEnded", "guarded", "objection_to"]

_A = TypeVar("_A", bound="Agent[Any]")


def guarded(
    agent: _A,
    config: GuardConfig | None = None,
    *,
    cwd: Folder = None,
    on_this_machine: bool = True,
) -> _A:
    """The same agent, from now on guarded, as are those to which it hands over or delegates.

    `cwd` is the folder in which the tools work.
    """
    with needs_extra("openai-agents"):
        from pisama.agents._frameworks.openai_agents import Team
    Team(Watch(Platform.OPENAI, config, cwd, on_this_machine)).take_over(agent)
    return agent


def objection_to(result: "RunResult | RunResultStreaming") -> str | None:
    """The proof against a finished run's last reply, as a message for the model."""
    from pisama.agents._frameworks.openai_agents import GUARDRAIL

    ours = (each for each in result.output_guardrail_results if each.guardrail.name == GUARDRAIL)
    return next((each.output.output_info for each in ours), None)
