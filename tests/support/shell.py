"""Shows commands to the guard as text. None is ever executed."""

from pisama import SpanStatus
from pisama._live.config import GuardConfig
from pisama._live.decision import GuardEvent
from pisama._live.guard import Guard
from pisama._live.journal import Journal
from pisama._model import Moment
from support.spans import call

PROJECT = "/home/dev/shop"


def bash(command, cwd=PROJECT, **fields):
    span = call("Bash", command=command, **fields)
    span.cwd = cwd
    return span


class Session:
    """A guard with the rule on destructive commands alone."""

    def __init__(self, *, on_this_machine=False, **options):
        config = GuardConfig(enabled_detectors=["destructive_command"], **options)
        self.guard, self.journal = Guard(config, on_this_machine=on_this_machine), Journal()

    def before(self, span):
        """The issue with a call that is about to run, or None."""
        span.status = SpanStatus.IN_PROGRESS
        self.decision = self.guard.decide(GuardEvent(Moment.BEFORE_CALL, [span]), self.journal)
        assert "failed" not in (self.decision.fault or ""), self.decision.fault
        return next(iter(self.decision.issues), None)

    def ran(self, span, output="", status="ok"):
        """Tell the guard of a call and its result."""
        assert self.before(span) is None
        span.output_data = {"value": output}
        span.end(SpanStatus(status))
        self.guard.decide(GuardEvent(Moment.AFTER_CALL, [span]), self.journal)
