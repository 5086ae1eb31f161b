"""One agent of a run, and its place in the tree of agents."""

from dataclasses import dataclass
from datetime import datetime
from enum import Enum

from pisama._model.stored import Stored


class AgentOutcome(str, Enum):
    """How an agent really ended, whatever status its framework logged."""

    COMPLETED = "completed"
    FAILED = "failed"
    KILLED = "killed"
    UNKNOWN = "unknown"


@dataclass(slots=True)
class Agent(Stored):
    """The main agent, a sub-agent or a teammate."""

    agent_id: str
    name: str = ""
    """What a report calls it: its given name, or the description of its job."""
    role: str = ""
    parent_id: str | None = None
    brief: str = ""
    report: str = ""
    outcome: AgentOutcome = AgentOutcome.UNKNOWN
    error: str | None = None
    background: bool = False
    internal: bool = False
    """Started by the framework for its own ends, such as warm-up or compaction."""
    isolated: bool = False
    """It works on a copy of the project of its own, such as a git worktree."""
    separate: bool = False
    """Its file gives a result of its own; it is here for what passed between the agents."""
    spawn_id: str | None = None
    """The parent's span that started it."""
    result_id: str | None = None
    """The parent's span through which its report arrived."""
    start_time: datetime | None = None
    end_time: datetime | None = None
    cwd: str | None = None
    file: str | None = None
    steps_missing: bool = False
    """The log is known to hold only a part of its requests."""
    reported_tokens: int = 0
    """What its parent was told that it used. That may be its last request alone."""
    reported_calls: int = 0

    @property
    def label(self) -> str:
        return self.name or self.role or self.agent_id

    @property
    def knows_beyond_its_calls(self) -> bool:
        """A fork has its parent's context, and a workflow has the reports of its own agents."""
        return self.role in ("fork", "workflow")
