"""What the reader knows of a session beyond the shared model, for this package's detectors."""

from bisect import bisect_right
from dataclasses import dataclass, field

from pisama._model import Agent, Span
from pisama._model.team import moment


@dataclass
class Facts:
    is_stream: bool = False
    """stream-json, which has no times and omits what teammates say and do."""
    is_member: bool = False
    """The file of one teammate or sub-agent, which cannot see the rest of its team."""
    has_attachments: bool = False
    """The log records what is delivered in the middle of a turn."""
    queue: list[Span] = field(default_factory=list)
    """The operations on the main agent's queue of input, each named as in the log."""
    named: dict[str, list[tuple[Span, Agent]]] = field(default_factory=dict)
    """By name in lower case, the spawns that made an agent which can be sent messages."""
    teams: dict[str, str] = field(default_factory=dict)
    """The team of each teammate, by agent id."""
    isolated: set[str] = field(default_factory=set)
    """Agents with a worktree of their own."""

    def holder(self, name: str, span: Span) -> Agent | None:
        """The agent that has a name at the time of a span. Successive teams reuse names."""
        if not (spawns := self.named.get(name.partition("@")[0].lower())):
            return None
        index = bisect_right(spawns, moment(span), key=lambda spawn: moment(spawn[0]))
        return spawns[max(index - 1, 0)][1]


def argument(call: Span, key: str) -> str:
    value = (call.input_data or {}).get(key)
    return str(value) if isinstance(value, str | int) else ""


def recipient(call: Span) -> str:
    return argument(call, "to") or argument(call, "recipient")
