"""The live engine, for a host that has no adapter yet: an event goes in, a decision comes out."""

from pisama._live.config import GuardConfig
from pisama._live.decision import Decision, GuardEvent
from pisama._live.guard import Guard
from pisama._live.journal import Journal
from pisama._live.journal_file import open_journal

__all__ = ["Decision", "Guard", "GuardConfig", "GuardEvent", "Journal", "open_journal"]
