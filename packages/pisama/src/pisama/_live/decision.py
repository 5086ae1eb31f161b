"""What goes into the guard, and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Literal

from pisama._model import Issue, Moment, Span

Verdict = Literal["allow", "advise", "ask", "refuse", "send_back"]


@dataclass(slots=True)
class GuardEvent:
    """Something that one agent is about to do, or has done."""

    moment: Moment
    spans: Sequence[Span]
    """The call that is about to run, the calls that have ended, or the turn's last reply."""
    session_id: str = "unknown"
    """For the log."""
    turn_id: str | None = None
    """Changes with each prompt, after which an old call may be worth making again."""
    fault: str | None = None
    """What the adapter could not understand of the host's event."""
    started: float = field(default_factory=perf_counter)
    """The total deadline counts from here."""


@dataclass(slots=True)
class Decision:
    verdict: Verdict = "allow"
    """`allow` only means that the guard has nothing to say. `send_back` keeps a turn going."""
    message: str | None = None
    """What the model should read, with secrets masked."""
    issues: list[Issue] = field(default_factory=list)
    """The most serious first."""
    fault: str | None = None
    """Why the event was not judged in full."""
    timed_out: bool = False
