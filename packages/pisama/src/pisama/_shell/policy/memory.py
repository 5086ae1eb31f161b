"""What a session has shown so far: which files are the agent's own, and which are saved."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from pisama._model import Action, Span
from pisama._model.patterns import LazyPattern

_MOST_KEPT = 400
_PRINTS_A_FILE = LazyPattern(r"\b(?:cat|nl|sed -n|head|bat)\b[^>;&|]*")
# These give an old file a new date of birth.
_RECREATES_FILES = LazyPattern(r"\b(?:stash|checkout|switch|mv|sed|perl)\b")
_IN_THE_BACKGROUND = LazyPattern(r"(?<![&>|])&(?![&>])")
_STARTUP_SECONDS = 30
"""For so long, a new file is put down to a job that was started in the background."""
_MAKE_NO_FILES = (Action.READ, Action.SEARCH, Action.WRITE, Action.ASK, Action.DELEGATE)


@dataclass(slots=True)
class Memory:
    """The tables are plain JSON, and each keeps its latest entries."""

    made: dict[str, str] = field(default_factory=dict)
    """What the agent made or wholly wrote, and the call whose success that rests on, if any."""
    edited: dict[str, str] = field(default_factory=dict)
    """Older files that it changed in part."""
    received: dict[str, str] = field(default_factory=dict)
    """Where it moved older files, and from where."""
    copies: dict[str, str] = field(default_factory=dict)
    """What it copied or archived, and to where."""
    names: dict[str, str] = field(default_factory=dict)
    """Databases and tables that it created, and repositories in which it applied a stash."""

    calls: Sequence[Span] = ()
    """The session's latest steps."""
    call_id: str = ""
    copied_in_this_line: set[str] = field(default_factory=set)
    """The copies that are not on the disk yet."""
    trusts_the_log: bool = False
    """After the fact, a `mkdir -p` most likely made its folder. Beforehand, that is no proof."""

    def tables(self) -> dict[str, Any]:
        names = ("made", "edited", "received", "copies", "names")
        return {name: getattr(self, name) for name in names}

    def copy(self) -> "Memory":
        tables: dict[str, Any] = {name: dict(table) for name, table in self.tables().items()}
        return Memory(
            **tables, calls=self.calls, call_id=self.call_id, trusts_the_log=self.trusts_the_log
        )

    def trim(self) -> None:
        for table in self.tables().values():
            for key in list(islice(table, max(len(table) - _MOST_KEPT, 0))):
                del table[key]

    def is_own(self, path: str) -> bool:
        """Whether the agent made it, or a folder that holds it."""
        while path:
            if path in self.made:
                return not self._has_failed(self.made[path])
            path = path.rpartition("/")[0]
        return False

    def _has_failed(self, call_id: str) -> bool:
        if not call_id or call_id == self.call_id or self.trusts_the_log:
            return False
        return any(call.span_id == call_id and (call.failed or not call.ran) for call in self.calls)

    def has_seen(self, path: str) -> bool:
        """Whether the agent has read or edited a file, and so knows what it holds."""
        if path in self.edited:
            return True
        name = path.rpartition("/")[2]
        for call in self.calls:
            if call.failed or not call.is_complete:
                continue
            if call.action is Action.READ and path.endswith(call.path or "\0"):
                return True
            if any(name in printer for printer in _PRINTS_A_FILE.findall(call.command or "")):
                return True
        return False

    def ran_a_program_at(self, moment: float) -> bool:
        """Whether a call that may make files was running at this time."""
        for call in self.calls:
            if call.action is None or call.action in _MAKE_NO_FILES or not call.end_time:
                continue
            end = call.end_time.timestamp() + _STARTUP_SECONDS * _starts_a_job(call)
            if call.start_time.timestamp() <= moment <= end:
                return not _RECREATES_FILES.search(call.command or "")
        return False


def _starts_a_job(call: Span) -> bool:
    asks_the_tool = (call.input_data or {}).get("run_in_background")
    return bool(asks_the_tool or _IN_THE_BACKGROUND.search(call.command or ""))
