"""The guard for a LangGraph graph of your own."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pisama._live.config import GuardConfig
from pisama._model import Platform
from pisama.agents._frameworks.base import Folder, RunEnded, Watch, needs_extra

if TYPE_CHECKING:
    from langgraph.prebuilt import ToolNode

__all__ = ["RunEnded", "guarded_tool_node"]


def guarded_tool_node(
    tools: Sequence[Any],
    config: GuardConfig | None = None,
    *,
    cwd: Folder = None,
    on_this_machine: bool = True,
    **options: Any,
) -> "ToolNode":
    """`ToolNode(tools, **options)` with the guard. `cwd` is the folder in which the tools work."""
    with needs_extra("langgraph"):
        from pisama.agents._frameworks.langgraph import tool_node
    return tool_node(Watch(Platform.LANGGRAPH, config, cwd, on_this_machine), tools, options)
