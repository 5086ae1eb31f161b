from collections import deque
from dataclasses import replace

from pisama._detectors.calls._attempts import Attempts
from pisama._detectors.calls._headway import FAILURES_REFUSE_AT, FAILURES_WARN_AT
from pisama._detectors.calls._polling import is_polling
from pisama._detectors.calls._replay import last_calls, replay
from pisama._detectors.calls._results import sort_of
from pisama._model import (
    Action,
    Evidence,
    Issue,
    Level,
    RuleOptions,
    Span,
    Trace,
    Watcher,
    detector,
)
from pisama._model.patterns import LazyPattern
from pisama._text.evidence import cite, describe, excerpt
from pisama._text.sameness import call_key, result_key

_FIX = (
    "Read the first of the errors, and mend their common cause: a missing program, a wrong folder "
    "or a tool's description. If the agent could have known, add a line to its instructions."
)
_ADVICE = (
    "Read the errors and find their common cause before going on: check the working folder, the "
    "paths and the file's present text with a simple call, or report what blocks you."
)
_ASKS_IF_THERE = LazyPattern(r"(?:which|command -v|type|pgrep|test -\w) [^;&|\n]{1,200}(?:&1)?")
_HOPELESS_AT = 10
"""From so many failures in a row, any call of a sort that has failed counts as a retry."""
_NEARLY_EQUAL = 90
"""In per cent of the characters."""
_COMPARED_CHARACTERS = 2_000
_SHORT_ROW = Level.WARNING + 5
"""Each further failure adds five."""
_LONG_ROW = Level.FAILURE + 2
"""Each further failure adds one."""
_GRAVEST = Level.CRITICAL + 5
_MOST_CITED = 5
_MOST_REMEMBERED = 100
_LONGEST_PARSED_COMMAND = 4_000


@detector(fix=_ADVICE, defers_to=("loop",))
def tool_failure_cascade(trace: Trace) -> list[Issue]:
    """One tool call after another fails, with no success between.

    Catches: failures in a row, across tools. Three are a warning and five a failure. From then on
    the guard refuses a call that has already failed in that row or is nearly equal to five that
    have, and from the tenth any call of a tool or program that has failed. Other calls run.
    Afterwards, a row that the agent got out of is advice, unless it took ten attempts or more.
    Calls that were asked for at once are one attempt.

    Proof: the first and the latest errors of one agent, with no successful call, prompt or message
    between them.

    Leaves alone: calls that a person, a rule or a hook refused, calls cancelled by a sibling's
    error, checks on something that is not up yet, and a `which` that finds nothing.
    """
    issues = replay(trace, _CascadeWatcher)
    if trace.live or not issues:
        return issues
    endings = last_calls(trace)
    return [_in_hindsight(issue, endings) for issue in issues]


def _in_hindsight(issue: Issue, endings: set[str]) -> Issue:
    """The issue for the reader of a finished run, who knows what came of it."""
    severity = issue.severity if _is_worth_a_look(issue, endings) else Level.ADVICE
    return replace(issue, severity=severity, recommendation=_FIX)


def _is_worth_a_look(issue: Issue, endings: set[str]) -> bool:
    attempts: int = issue.details["attempts"]
    if issue.outcome == "recovered":
        return attempts >= _HOPELESS_AT
    if attempts >= FAILURES_REFUSE_AT:
        return True
    ends_the_run = not endings.isdisjoint(issue.evidence[-1]["span_ids"])
    return ends_the_run and attempts >= FAILURES_WARN_AT


class _Row:
    """Calls that failed one after another."""

    def __init__(self, attempt: int) -> None:
        self.length = 0
        self._first_attempt = self._last_attempt = attempt
        self._latest: deque[Span] = deque(maxlen=_HOPELESS_AT)
        self._cited: list[Span] = []
        self._tools: list[str] = []
        self._tried: deque[str] = deque(maxlen=_MOST_REMEMBERED)

    def add(self, span: Span, attempt: int) -> None:
        self.length += 1
        self._last_attempt = attempt
        self._latest.append(span)
        self._cited.append(span)
        if len(self._cited) > _MOST_CITED:
            del self._cited[1]  # The first stays, as it names the event.
        if span.name not in self._tools and len(self._tools) < _MOST_CITED:
            self._tools.append(span.name)
        if self._tried and not self.has_tried(span) and _may_have_edited(span):
            self._tried.clear()  # The edit earns the earlier calls another try.
        self._tried.append(call_key(span))

    def has_tried(self, span: Span) -> bool:
        return call_key(span) in self._tried

    def is_retried_by(self, span: Span) -> bool:
        if self.has_tried(span):
            return True
        same_sort = [each for each in self._latest if sort_of(each) == sort_of(span)]
        if self._attempts >= _HOPELESS_AT:
            return bool(same_sort)
        alike = [each for each in same_sort if _is_nearly_equal(each, span)]
        return len(alike) >= FAILURES_REFUSE_AT and _fail_alike(alike)

    @property
    def _attempts(self) -> int:
        return self._last_attempt - self._first_attempt + 1

    def issue(self) -> Issue:
        tools = [excerpt(name, 60) for name in self._tools]
        last_error = excerpt(self._cited[-1].output_text, 120) or "no message"
        is_long = self.length >= FAILURES_REFUSE_AT
        if is_long:
            severity = min(_LONG_ROW + self.length - FAILURES_REFUSE_AT, _GRAVEST)
        else:
            severity = _SHORT_ROW + 5 * (self.length - FAILURES_WARN_AT)
        return Issue(
            type="tool_failure_cascade",
            summary=f"{self.length} tool calls failed in a row ({', '.join(tools)}), "
            f"the last with `{last_error}`",
            severity=severity,
            confidence=0.85 if is_long else 0.6,
            evidence=[_cite_failure(span) for span in self._cited],
            recommendation=_ADVICE,
            details={"failures": self.length, "attempts": self._attempts, "tools": tools},
        )


class _CascadeWatcher(Watcher):
    def __init__(self, options: RuleOptions) -> None:
        self._row: _Row | None = None
        self._attempts = Attempts()

    def before(self, span: Span) -> Issue | None:
        if self._row is None or self._row.length < FAILURES_REFUSE_AT:
            return None
        if not self._row.is_retried_by(span):
            return None  # A new call may be the way out.
        issue = self._row.issue()
        issue.summary += f"; `{excerpt(describe(span), 100)}` is a retry of one of them"
        issue.evidence.append(cite(span, "the retry"))
        return issue

    def after(self, span: Span) -> Issue | None:
        if span.action is None:
            self._attempts.take(span)
        if self._row is None and not span.failed:
            return None
        if span.brings_news:
            self._row = None
            return None
        if not span.ran:
            return None
        return self._take_failure(span) if span.failed else self._take_success(span)

    def _take_failure(self, span: Span) -> Issue | None:
        if is_polling(span):
            return None  # What it checks is not up yet.
        if _answers_no(span):
            return None
        attempt = self._attempts.take(span)
        self._row = self._row or _Row(attempt)
        self._row.add(span, attempt)
        return self._row.issue() if self._row.length >= FAILURES_WARN_AT else None

    def _take_success(self, span: Span) -> Issue | None:
        row, self._row = self._row, None
        if row is None or row.length < FAILURES_WARN_AT:
            return None
        issue = row.issue()
        repair = cite(span, "a call succeeds", result=True)
        return replace(issue, outcome="recovered", evidence=[*issue.evidence, repair])


def _answers_no(span: Span) -> bool:
    """`which ruby` has done its job when it finds none."""
    is_a_question = _ASKS_IF_THERE.fullmatch(span.command or "")
    return bool(is_a_question) and span.exit_code == 1


def _is_nearly_equal(failed: Span, call: Span) -> bool:
    from rapidfuzz import fuzz

    if call.path and call.path != failed.path:
        return False
    texts = (span.command or span.input_text for span in (failed, call))
    one, other = (text[:_COMPARED_CHARACTERS] for text in texts)
    return fuzz.ratio(one, other) >= _NEARLY_EQUAL


def _fail_alike(failures: list[Span]) -> bool:
    """An error that changes shows headway. That of an edit changes as it quotes the edit."""
    return failures[-1].action is Action.WRITE or len(set(map(result_key, failures))) == 1


def _may_have_edited(span: Span) -> bool:
    """A command can write a file before it fails."""
    if not span.command:
        return False
    from pisama._shell.effects import written_files

    return len(span.command) > _LONGEST_PARSED_COMMAND or bool(written_files(span.command))


def _cite_failure(span: Span) -> Evidence:
    return cite(span, f"{excerpt(describe(span), 80)} fails", result=True)
