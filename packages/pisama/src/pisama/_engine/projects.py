"""What a command learns across runs, and hands to the reports."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol, TypeVar

import msgspec

from pisama._engine.job import FileResult
from pisama._engine.stats import Tally
from pisama._model import Issue

Period = tuple[datetime | None, datetime | None]
"""Since and until."""
_Notes = TypeVar("_Notes", bound=msgspec.Struct)


@dataclass
class Project:
    """The runs of one repository, and what they teach."""

    name: str
    folders: list[str]
    files: list[str]
    """The `file` of each run's result, the earliest first."""
    stats: dict[str, Any]
    lessons: list[Issue]
    """The most valuable first. `details` has `sessions`, `first_seen` and `last_seen`."""
    details: dict[str, Any] = field(default_factory=dict)
    """Whatever else the command's JSON says of the project."""
    silenced: list[str] = field(default_factory=list)
    """The ids of lessons that were left out, as the user ignores them."""


class Survey(Protocol):
    """Sees each result of a batch go by, and then groups the runs into projects."""

    period: Period
    """That of the reports. The job's may be longer, for a comparison."""

    def admit(self, result: FileResult) -> bool:
        """Take note of a result, and say whether it belongs in the reports."""

    def projects(self) -> list[Project]: ...


def notes_of(result: FileResult, shape: type[_Notes]) -> _Notes | None:
    """What `Job.notes` took from the run. None for a file that gave no run."""
    return msgspec.msgpack.decode(result._notes, type=shape) if result._notes else None


def share_of(result: FileResult) -> Tally:
    """What a run adds to the counts of its batch: nothing that an earlier file holds too."""
    return result._share
