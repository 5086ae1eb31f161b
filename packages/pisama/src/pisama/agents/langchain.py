"""The guard for LangChain's `create_agent`."""

from typing import TYPE_CHECKING, Any

from pisama._live.config import GuardConfig
from pisama._model import Platform
from pisama.agents._frameworks.base import Folder, RunEnded, Watch, needs_extra

if TYPE_CHECKING:
    from langchain.agents.middleware import AgentMiddleware

__all__ = ["RunEnded", "guard_middleware"]


def guard_middleware(
    config: GuardConfig | None = None, *, cwd: Folder = None, on_this_machine: bool = True
) -> "AgentMiddleware[Any, Any]":
    """For `create_agent(middleware=[...])`. `cwd` is the folder in which the tools work."""
    with needs_extra("langchain"):
        from pisama.agents._frameworks.langchain import PisamaGuard
    return PisamaGuard(Watch(Platform.LANGCHAIN, config, cwd, on_this_machine))
