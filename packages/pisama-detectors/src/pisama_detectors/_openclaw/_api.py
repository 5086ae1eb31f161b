"""The public OpenClaw functions."""

from pisama_detectors._framework import public_function
from pisama_detectors._openclaw.channel_mismatch import openclaw_channel_mismatch
from pisama_detectors._openclaw.elevated_risk import openclaw_elevated_risk
from pisama_detectors._openclaw.reader import READER
from pisama_detectors._openclaw.sandbox_escape import openclaw_sandbox_escape
from pisama_detectors._openclaw.session_loop import openclaw_session_loop
from pisama_detectors._openclaw.spawn_chain import openclaw_spawn_chain
from pisama_detectors._openclaw.tool_abuse import openclaw_tool_abuse

detect_openclaw_channel_mismatch = public_function(READER, openclaw_channel_mismatch, "F6")
detect_openclaw_elevated_risk = public_function(READER, openclaw_elevated_risk, "F5")
detect_openclaw_sandbox_escape = public_function(READER, openclaw_sandbox_escape, "F5")
detect_openclaw_session_loop = public_function(READER, openclaw_session_loop, "F8")
detect_openclaw_spawn_chain = public_function(READER, openclaw_spawn_chain, "F11")
detect_openclaw_tool_abuse = public_function(READER, openclaw_tool_abuse, "F14")
