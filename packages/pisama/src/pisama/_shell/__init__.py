"""What a shell command line would run."""

from pisama._shell.command import Command, Redirect
from pisama._shell.walk import simple_commands

__all__ = ["Command", "Redirect", "simple_commands"]
