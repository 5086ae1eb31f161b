"""A row of commands that do nothing, such as `echo 1`, `echo 2`, `echo 3`."""

from pisama._detectors.calls._headway import IDLE_REFUSE_AT, IDLE_WARN_AT, does_nothing, patience
from pisama._detectors.calls._stretch import Stretch
from pisama._model import Issue, Level, RuleOptions, Span, Watcher
from pisama._text.evidence import describe, excerpt

_ADVICE = (
    "These commands change nothing and tell you nothing. Go on with the task or, if you are "
    "waiting for something, use a call that waits for it or end your turn."
)


class IdleWatcher(Watcher):
    def __init__(self, options: RuleOptions) -> None:
        self._warn_at = IDLE_WARN_AT * patience(options)
        self._refuse_at = IDLE_REFUSE_AT * patience(options)
        self._row: Stretch | None = None

    def before(self, span: Span) -> Issue | None:
        if self._row is None or self._row.length + 1 < self._refuse_at:
            return None
        return _issue(self._row, Level.FAILURE + 5) if does_nothing(span) else None

    def after(self, span: Span) -> Issue | None:
        if not does_nothing(span):
            if self._row and (span.ran or span.brings_news):
                self._row = None
            return None
        if not span.ran:
            return None
        self._row = self._row or Stretch(span)
        self._row.add(span)
        if self._row.length < self._warn_at:
            return None
        is_stuck = self._row.length >= self._refuse_at
        return _issue(self._row, Level.FAILURE + 5 if is_stuck else Level.WARNING + 5)


def _issue(row: Stretch, severity: int) -> Issue:
    return Issue(
        type="loop",
        summary=f"{row.length} commands in a row did nothing, the last "
        f"`{excerpt(describe(row.latest), 80)}`",
        severity=severity,
        confidence=0.9,
        evidence=row.evidence(),
        recommendation=_ADVICE,
        details={"pattern": "idle", "tool": row.latest.name, "repeats": row.length},
    )
