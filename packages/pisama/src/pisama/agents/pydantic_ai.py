"""The guard for pydantic-ai."""

from typing import TYPE_CHECKING, Any

from pisama._live.config import GuardConfig
from pisama._model import Platform
from pisama.agents._frameworks.base import Folder, RunEnded, Watch, needs_extra

if TYPE_CHECKING:
    from pydantic_ai.capabilities import AbstractCapability

__all__ = ["RunEnded", "guard_capability"]


def guard_capability(
    config: GuardConfig | None = None, *, cwd: Folder = None, on_this_machine: bool = True
) -> "AbstractCapability[Any]":
    """For `Agent(capabilities=[...])`. `cwd` is the folder in which the tools work."""
    with needs_extra("pydantic-ai"):
        from pisama.agents._frameworks.pydantic_ai import PisamaGuard
    return PisamaGuard(Watch(Platform.GENERIC, config, cwd, on_this_machine))
