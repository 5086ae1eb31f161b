"""Finds what went wrong between the agents of a Claude Code session.

Installing this package adds the `pisama-cc` command, and teaches `pisama.analyze` to read sessions.
"""

__version__ = "1.0.0"
__all__ = ["__version__"]
