from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pisama._detectors.calls._attempts import numbered
from pisama._detectors.calls._polling import is_polling
from pisama._detectors.claims import _checks, _outputs
from pisama._model import Abstain, Issue, Level, Outcome, Span, SpanStatus, Trace, detector
from pisama._model.notices import INVALID_REPLY
from pisama._model.tools import first_argument
from pisama._text.evidence import cite, excerpt
from pisama._text.volatile import stable

_FIX = (
    "Mend the tool or the environment that gives this error, or add a line to the agent's "
    "instructions that says what it means and what to do in its place."
)
_TIMES = 5
_COMPARED_ENDING = 300
"""Errors are compared by their last characters, where programs give the cause."""
_SHORTEST_TELLING_ERROR = 16
_LOOK_AHEAD = 100
"""A success after more steps than this belongs to other work."""
_SEVERITIES: dict[Outcome, int] = {
    "open": Level.FAILURE,
    "unknown": Level.WARNING + 5,
    "recovered": Level.ADVICE,
}


@detector(fix=_FIX, defers_to=("loop", "tool_failure_cascade", "write_conflict"))
def recurring_error(trace: Trace) -> Iterator[Issue]:
    """An agent meets the same error five times or more, whatever it tries between.

    Catches: invalid calls, rejected replies and failing commands that keep giving one error,
    with other work between them, where `loop` and `tool_failure_cascade` see no pattern.

    Proof: the last and the first of the errors, with no prompt or message between them. It is a
    failure if the call never works afterwards, and advice if it does.

    Leaves alone: errors that change or concern different files or pages, calls that were asked for
    at once, failures in one unbroken row, polling, and test runs in which some tests pass.
    """
    if not trace.calls:
        raise Abstain("the trace has no tool calls")
    for spans in trace.by_agent().values():
        for error, positions in _places_of_errors(spans).items():
            if len(positions) < _TIMES:
                continue
            if len(error.text) < _SHORTEST_TELLING_ERROR:
                continue  # "Exit code 1" does not tell one cause from another.
            failures = [spans[position] for position in positions]
            if _is_one_row(spans[positions[0] : positions[-1] + 1]):
                continue  # `tool_failure_cascade` judges those.
            if _outputs.shows_passes(failures[-1]):
                continue  # A suite that partly passes ends alike whichever test fails.
            if is_polling(failures[-1]):
                continue
            later = spans[positions[-1] + 1 : positions[-1] + _LOOK_AHEAD]
            repair = next((span for span in later if _mends(span, failures[-1])), None)
            yield _issue(failures, repair, is_cut_short=trace.cut_short)


class _Error(NamedTuple):
    """Failures that agree in all of this are the same error."""

    turn: int
    target: str | None
    text: str


def _places_of_errors(spans: list[Span]) -> dict[_Error, list[int]]:
    """Of each attempt, only the first call that meets the error."""
    places = defaultdict(list)
    last_attempts: dict[_Error, int] = {}
    turn = 0
    for position, (attempt, span) in enumerate(numbered(spans)):
        if span.brings_news:
            turn += 1
        if span.failed and _is_the_agents_doing(span):
            text = stable(span.output_text[-_COMPARED_ENDING:]).strip()
            error = _Error(turn, _target(span), text)
            if span.action is None or last_attempts.get(error) != attempt:
                places[error].append(position)
            last_attempts[error] = attempt
    return places


def _target(span: Span) -> str | None:
    return span.path or first_argument(span.input_data or {}, ("url",))


def _is_one_row(spans: list[Span]) -> bool:
    return spans[0].action is not None and all(span.failed for span in spans if span.ran)


def _is_the_agents_doing(span: Span) -> bool:
    """A fault of the model's service or of the harness is not."""
    return span.action is not None or span.name == INVALID_REPLY


def _mends(span: Span, failed: Span) -> bool:
    if span.action is None or span.status is not SpanStatus.OK:
        return False
    if failed.action is None:
        return True  # After invalid replies, any call shows that the model found the form.
    if not failed.command:
        return (span.action, span.path) == (failed.action, failed.path)
    if _last_word(span) == _last_word(failed):
        return True
    return bool(_checks.kinds_of(span) & _checks.kinds_of(failed))


def _last_word(span: Span) -> list[str]:
    """Mostly what a command works on, however it is launched."""
    return (span.command or "").split()[-1:]


def _issue(failures: list[Span], repair: Span | None, *, is_cut_short: bool) -> Issue:
    first, last = failures[0], failures[-1]
    evidence = [cite(last, "the last time", result=True), cite(first, "the first", result=True)]
    outcome: Outcome = "unknown" if is_cut_short else "open"
    if repair:
        outcome = "recovered"
        evidence.append(cite(repair, "it works", result=True))
    error = excerpt(_checks.verdict(last), 120)
    return Issue(
        type="recurring_error",
        summary=f"The same error came {len(failures)} times: `{error}`",
        severity=_SEVERITIES[outcome],
        confidence=0.75,
        evidence=evidence,
        outcome=outcome,
    )
