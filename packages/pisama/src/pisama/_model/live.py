"""What a rule is given, beside the trace, while the run is still going."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from pisama._model.span import Span


class Moment(str, Enum):
    """When a rule runs."""

    BEFORE_CALL = "before_call"
    AFTER_CALL = "after_call"
    END_OF_TURN = "end_of_turn"
    STORED = "stored"

    @property
    def in_words(self) -> str:
        return _IN_WORDS[self]


_IN_WORDS = {
    Moment.BEFORE_CALL: "before a call",
    Moment.AFTER_CALL: "after a call",
    Moment.END_OF_TURN: "at the end of a turn",
    Moment.STORED: "on a stored trace",
}
LIVE_MOMENTS = (Moment.BEFORE_CALL, Moment.AFTER_CALL, Moment.END_OF_TURN)
NEWS = "news"
"""The name of a step that stands for a prompt or a call which the guard was not shown."""
UNWATCHED = "unwatched"
"""An attribute of such a step, if it stands for a call."""
ANSWER = "answer"
"""The name of a step that holds the user's answer to the agent's question."""


@dataclass(frozen=True)
class RuleOptions:
    """What a user can set for the live rules. A stored trace is judged with these defaults."""

    loop_warn_at: int = 3
    loop_block_at: int = 5
    longest_cycle: int = 50
    allow_commands: Sequence[str] = ()
    deny_commands: Sequence[str] = ()
    budget_ms: float = 80
    """The time for all the rules on one event."""
    on_this_machine: bool = False
    """The agent's files are here, so a rule may look at the disk and ask git."""


@dataclass(slots=True, eq=False, repr=False)
class Step:
    """One entry of a journal. A call has two: before it runs, and after."""

    number: int
    moment: Moment
    span: Span
    size: int
    """The characters that it adds to the journal."""


@dataclass(slots=True, eq=False, repr=False)
class Live:
    """`Trace.live`: the step being judged, and those that led to it."""

    moment: Moment
    span: Span
    """The call that is about to run or has just ended, or the reply that ends the turn."""
    options: RuleOptions
    steps: Sequence[Step] = ()
    """The journal's latest steps, this one last."""
    notes: dict[str, Any] = field(default_factory=dict)
    """Plain JSON that rules keep for the session, each under its own name."""
    memo: dict[Hashable, Any] = field(default_factory=dict)
    """Work to reuse at this agent's next step. A new process starts with none."""
    project: str | None = None
    """The folder in which the session began."""
    is_refused: bool = False
    """An earlier rule has found enough to refuse the call."""
    shared: dict[Hashable, Any] = field(default_factory=dict)
    """Work that several rules need at this one step."""
