"""What a shell command line would run."""

from typing import TYPE_CHECKING

from pisama._lazy import lazy_exports
from pisama._shell.command import Command, Redirect

if TYPE_CHECKING:
    from pisama._shell.walk import simple_commands
else:  # A hook that finds a line harmless by its words never parses it.
    __getattr__ = lazy_exports(__name__, {".walk": "simple_commands"})

__all__ = ["Command", "Redirect", "simple_commands"]
