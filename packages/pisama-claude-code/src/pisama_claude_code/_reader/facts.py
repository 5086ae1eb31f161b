"""What the reader knows of a session beyond the shared model, for this package's detectors."""

from bisect import bisect_right
from dataclasses import dataclass, field

from pisama.plugin import Agent, Span
from pisama.plugin.teams import moment


@dataclass
class Facts:
    is_stream: bool = False
    """stream-json, which has no times and omits what teammates say and do."""
    is_member: bool = False
    """The file of one teammate or sub-agent, which cannot see the rest of its team."""
    joins_late: bool = False
    """The log starts in a team that was made earlier, so some members have no spawn in it."""
    queue: list[Span] = field(default_factory=list)
    """The operations on the main agent's queue of input, each named as in the log."""
    named: dict[str, list[tuple[Span, Agent]]] = field(default_factory=dict)
    """By name in lower case, the spawns that made an agent which can be sent messages."""
    teams: dict[str, str] = field(default_factory=dict)
    """The team of each teammate, by agent id."""
    restarts: list[Span] = field(default_factory=list)
    """Where the CLI's process ended or started anew, which no running agent survives."""

    def holder(self, name: str, span: Span) -> Agent | None:
        """The agent that has a name at the time of a span. Successive teams reuse names."""
        if not (spawns := self.named.get(name.partition("@")[0].lower())):
            return None
        index = bisect_right(spawns, moment(span), key=lambda spawn: moment(spawn[0]))
        return spawns[max(index - 1, 0)][1]


def argument(call: Span, key: str) -> str:
    value = (call.input_data or {}).get(key)
    return str(value) if isinstance(value, str | int) else ""


def is_shutdown(call: Span, step: str = "request") -> bool:
    """Whether a `SendMessage` call, in its older or newer form, is a step of the shutdown."""
    arguments = call.input_data or {}
    message = arguments.get("message")
    fields = message if isinstance(message, dict) else arguments
    return fields.get("type") == f"shutdown_{step}" and fields.get("approve") is not False


def recipient(call: Span) -> str:
    return argument(call, "to") or argument(call, "recipient")
