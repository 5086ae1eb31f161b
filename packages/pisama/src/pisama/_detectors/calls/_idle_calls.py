"""A row of commands that do nothing, such as `echo 1`, `echo 2`, `echo 3`."""

from itertools import islice, takewhile

from pisama._detectors.calls._replay import calls_that_ran
from pisama._detectors.calls._stretch import Stretch, patience
from pisama._model import Issue, Level, Live, RuleOptions, Span, Watcher
from pisama._model.patterns import LazyPattern
from pisama._text.evidence import describe, excerpt

_ADVICE = (
    "These commands change nothing and tell you nothing. Go on with the task or, if you are "
    "waiting for something, use a call that waits for it or end your turn."
)
_WARN_AT, _REFUSE_AT = 10, 15
_LONGEST_COMMAND = 300
_OPENINGS = ("echo", "printf", "true", ":", "pwd", "date", "whoami", "sleep 0")
_SEPARATOR = LazyPattern(r";|&&|\n")
# With a pipe, a redirect or a variable, `echo` does something or shows something.
_DOES_NOTHING = LazyPattern(r"(?:echo|printf|true|:|pwd|whoami)(?: [^|&<>$`*]*)?|date|sleep [0.]+")


def may_be_idle(live: Live) -> bool:
    row = takewhile(_does_nothing, calls_that_ran(live))
    return _does_nothing(live.span) and len(list(islice(row, _WARN_AT))) == _WARN_AT


class IdleWatcher(Watcher):
    def __init__(self, options: RuleOptions) -> None:
        self._warn_at = _WARN_AT * patience(options)
        self._refuse_at = _REFUSE_AT * patience(options)
        self._row: Stretch | None = None

    def before(self, span: Span) -> Issue | None:
        if self._row is None or self._row.length + 1 < self._refuse_at:
            return None
        return _issue(self._row, Level.FAILURE + 5) if _does_nothing(span) else None

    def after(self, span: Span) -> Issue | None:
        if not _does_nothing(span):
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


def _does_nothing(span: Span) -> bool:
    command = span.command
    if not (command and command.startswith(_OPENINGS)) or len(command) > _LONGEST_COMMAND:
        return False
    parts = filter(None, map(str.strip, _SEPARATOR.split(command)))
    return all(map(_DOES_NOTHING.fullmatch, parts))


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
