"""One error that an agent keeps running into."""

from collections import defaultdict
from collections.abc import Iterator

from pisama._detectors import _checks
from pisama._detectors._live import brings_news
from pisama._detectors._polling import is_polling
from pisama._model import Abstain, Issue, Span, SpanStatus, Trace, detector
from pisama._text.evidence import cite, excerpt
from pisama._text.volatile import stable

_TIMES = 5
_SHORTEST = 16
"""An error such as "Exit code 1" is too short to tell one cause from another."""
_LOOK_AHEAD = 100


@detector(
    fix="Tell the agent what the error means and what to do in its place, or mend the tool or "
    "the environment that gives it.",
    defers_to=("loop", "tool_failure_cascade", "write_conflict"),
)
def recurring_error(trace: Trace) -> Iterator[Issue]:
    """An agent meets the same error five times or more, whatever it tries between.

    Catches: invalid calls, rejected replies and failing commands that keep giving one error,
    with other work between them, where `loop` and `tool_failure_cascade` see no pattern.

    Proof: the last and the first of the errors, with no prompt or message between them. It is a
    failure if the call never works afterwards, and advice if it does.

    Leaves alone: errors that change or concern different files, polling, and test runs in which
    some tests pass.
    """
    if not trace.calls:
        raise Abstain("the trace has no tool calls")
    for spans in trace.by_agent().values():
        errors: dict[tuple[int, str | None, str], list[int]] = defaultdict(list)
        turn = 0
        for index, span in enumerate(spans):
            turn += brings_news(span)
            if span.failed and (span.action or span.name == "invalid_reply"):
                errors[turn, span.path, stable(span.output_text[-300:]).strip()].append(index)
        for (_, _, error), places in errors.items():
            if len(places) >= _TIMES and len(error) >= _SHORTEST:
                first, last, *later = (
                    spans[places[0]],
                    *spans[places[-1] : places[-1] + _LOOK_AHEAD],
                )
                if not (_checks.shows_passes(last) or is_polling(last)):
                    yield _issue(len(places), first, last, later, trace.cut_short)


def _issue(count: int, first: Span, last: Span, later: list[Span], cut_short: bool) -> Issue:
    evidence = [cite(last, "the last time", result=True), cite(first, "the first", result=True)]
    summary = f"The same error came {count} times: `{excerpt(_checks.verdict(last), 120)}`"
    issue = Issue("recurring_error", summary, 60, 0.75, evidence, None)
    if repair := next((span for span in later if _mends(span, last)), None):
        evidence.append(cite(repair, "it works", result=True))
        issue.severity, issue.outcome = 30, "recovered"
    elif cut_short:
        issue.severity, issue.outcome = 45, "unknown"
    return issue


def _mends(span: Span, failed: Span) -> bool:
    if span.status is not SpanStatus.OK or not span.action:
        return False
    if not failed.command:
        return not failed.action or (span.action, span.path) == (failed.action, failed.path)
    same = (span.command or "").split()[-1:] == failed.command.split()[-1:]
    return same or bool(_checks.kinds_of(span) & _checks.kinds_of(failed))
