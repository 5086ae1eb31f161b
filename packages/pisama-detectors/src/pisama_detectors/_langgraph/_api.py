"""The public LangGraph functions."""

from dataclasses import replace

from pisama_detectors._framework import public_function
from pisama_detectors._langgraph.checkpoint_corruption import langgraph_checkpoint_corruption
from pisama_detectors._langgraph.edge_misroute import langgraph_edge_misroute
from pisama_detectors._langgraph.parallel_sync import langgraph_parallel_sync
from pisama_detectors._langgraph.reader import READER, understands
from pisama_detectors._langgraph.recursion import langgraph_recursion
from pisama_detectors._langgraph.state_corruption import langgraph_state_corruption
from pisama_detectors._langgraph.tool_failure import langgraph_tool_failure

_READER = replace(READER, recognises=understands)

detect_langgraph_checkpoint_corruption = public_function(
    _READER, langgraph_checkpoint_corruption, "F3"
)
detect_langgraph_edge_misroute = public_function(_READER, langgraph_edge_misroute, "F12")
detect_langgraph_parallel_sync = public_function(_READER, langgraph_parallel_sync, "F11")
detect_langgraph_recursion = public_function(_READER, langgraph_recursion, "F11")
detect_langgraph_state_corruption = public_function(_READER, langgraph_state_corruption, "F3")
detect_langgraph_tool_failure = public_function(_READER, langgraph_tool_failure, "F14")
