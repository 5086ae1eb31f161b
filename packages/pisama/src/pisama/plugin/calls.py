"""For rules on tool calls: sameness, repeats, polling and shell commands."""

from pisama._detectors.calls._polling import is_polling
from pisama._detectors.calls._repeats import find_loops
from pisama._detectors.calls._replay import replay
from pisama._detectors.calls._same_calls import LoopWatcher
from pisama._detectors.calls.destructive_command import destructive_command
from pisama._detectors.calls.tool_failure_cascade import tool_failure_cascade
from pisama._model.edits import edit_of
from pisama._shell import Command, simple_commands
from pisama._shell.command import resolve
from pisama._shell.effects import git_call
from pisama._text.sameness import call_key
from pisama._text.volatile import stable

__all__ = [
    "Command",
    "LoopWatcher",
    "call_key",
    "destructive_command",
    "edit_of",
    "find_loops",
    "git_call",
    "is_polling",
    "replay",
    "resolve",
    "simple_commands",
    "stable",
    "tool_failure_cascade",
]
