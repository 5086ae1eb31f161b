"""The public LangGraph functions."""

from dataclasses import replace

from pisama_detectors._framework import public_functions
from pisama_detectors._langgraph.reader import READER, understands

_READER = replace(READER, recognises=understands)

__getattr__ = public_functions(
    _READER,
    langgraph_checkpoint_corruption="F3",
    langgraph_edge_misroute="F12",
    langgraph_parallel_sync="F11",
    langgraph_recursion="F11",
    langgraph_state_corruption="F3",
    langgraph_tool_failure="F14",
)
