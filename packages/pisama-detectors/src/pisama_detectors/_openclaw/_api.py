"""The public OpenClaw functions."""

from pisama_detectors._framework import public_functions
from pisama_detectors._openclaw.reader import READER

__getattr__ = public_functions(
    READER,
    openclaw_channel_mismatch="F6",
    openclaw_elevated_risk="F5",
    openclaw_sandbox_escape="F5",
    openclaw_session_loop="F8",
    openclaw_spawn_chain="F11",
    openclaw_tool_abuse="F14",
)
