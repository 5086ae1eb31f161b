"""What goes into the guard, and what comes out."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, Literal

from pisama._model import MAIN_AGENT, Issue, Moment, Span, SpanKind, SpanStatus
from pisama._model.clipping import Clipper
from pisama._model.notices import COMPACTION

Verdict = Literal["allow", "advise", "ask", "refuse", "send_back"]
_ROOM = 128_000


@dataclass(slots=True)
class GuardEvent:
    """Something that one agent is about to do, or has done.

    The class methods make the events that are not calls. They take the other fields by name.
    """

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
    project: str | None = None
    """The folder in which the session began, where the host names one."""
    can_ask: bool = False
    """The host can put a question to a person, so a loss that is sometimes meant gives `ask`."""
    is_allowed: Callable[[Span], bool] | None = None
    """Whether the user lets this call through. Asked only of one that would be refused."""
    was_sent_back: bool = False
    """A hook has already kept this turn from ending."""
    still_running: Collection[str] | None = None
    """At the end of a turn: the ids of background agents and jobs, if the host lists them."""

    @classmethod
    def prompt(cls, text: str, **fields: Any) -> "GuardEvent":
        """The user speaks."""
        words = {"value": Clipper(_ROOM).clip(text)}
        return cls._of(Span(name="prompt", kind=SpanKind.USER_INPUT, input_data=words), fields)

    @classmethod
    def agent_started(
        cls, agent_id: str, name: str = "", role: str = "", **fields: Any
    ) -> "GuardEvent":
        """Without a `name`, a sub-agent is named after the call that started it."""
        span = Span(name="brief", kind=SpanKind.HANDOFF, agent_id=agent_id)
        span.attributes = {"name": name, "role": role}
        return cls._of(span, fields)

    @classmethod
    def history_lost(cls, **fields: Any) -> "GuardEvent":
        """The session was resumed or compacted, so the agent may know what the journal lacks."""
        return cls._of(Span(name=COMPACTION), fields)

    @classmethod
    def turn_ended(cls, reply: str, agent_id: str = MAIN_AGENT, **fields: Any) -> "GuardEvent":
        """An agent ends its turn with these words, if any. For a sub-agent that is its end."""
        span = Span(name="reply", kind=SpanKind.LLM, status=SpanStatus.OK, agent_id=agent_id)
        span.output_data = {"value": Clipper(_ROOM).clip(reply)} if reply else None
        return cls(Moment.END_OF_TURN, [span], **fields)

    @classmethod
    def _of(cls, span: Span, fields: dict[str, Any]) -> "GuardEvent":
        span.status = SpanStatus.OK
        return cls(Moment.AFTER_CALL, [span], **fields)


@dataclass(slots=True)
class Decision:
    """What the host should do about an event."""

    verdict: Verdict = "allow"
    """`allow` only means that the guard has nothing to say. `send_back` keeps a turn going."""
    message: str | None = None
    """What the model should read, with secrets masked."""
    issues: list[Issue] = field(default_factory=list)
    """The most serious first."""
    fault: str | None = None
    """Why the event was not judged in full."""
    timed_out: bool = False
    ends_run: bool = False
    """With `refuse`: the host should also end the run, and show `message` as the reason."""
    sometimes_meant: bool = False
    """With `ask` or `refuse`: a person may well want this call, such as a forced push."""
