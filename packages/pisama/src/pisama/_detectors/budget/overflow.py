"""A context window that is full, or nearly so."""

import re
from collections.abc import Iterator

from pisama._model import Abstain, Issue, Level, Outcome, Span, SpanKind, Trace, detector
from pisama._text.evidence import cite, excerpt
from pisama._text.prices import window_of

_NEARLY_FULL = 0.95
_TOO_LONG = re.compile(
    r"(?i)prompt is too long|input is too long|context.?(?:length|window).?exceeded"
    r"|maximum context length|exceeds? the (?:model.s )?context (?:window|limit)"
    r"|input token count.{0,20} exceeds"
)


@detector(
    fix="Compact or summarise the history earlier, read large files in parts, or use a model with "
    "a larger window.",
    defers_to=("subagent_failure",),
)
def overflow(trace: Trace) -> Iterator[Issue]:
    """An agent's requests fill the model's context window.

    Catches: a request refused as too long, which is a failure unless a later one went through, and
    a last request that takes 95% of the window, which is a warning.

    Proof: the provider's error, or the request's token count and the model's window.

    Leaves alone: a window that was compacted in time, tool results that speak of such errors, and
    an answered request larger than the listed window, which shows that a larger one was in use.
    """
    judged = False
    for agent, spans in trace.by_agent().items():
        requests = list(filter(_is_request, spans))
        refused = list(filter(_was_too_long, requests))
        answered = [request for request in requests if not request.failed]
        if refused:
            judged = True
            yield _refusal(agent, refused[-1], _outcome(requests[-1], trace))
        elif answered and (window := window_of(answered[-1])):
            judged = True
            yield from _nearly_full(agent, answered[-1], window)
    if not judged:
        raise Abstain("the trace has no token counts from a model whose window is known")


def _is_request(span: Span) -> bool:
    if span.action is not None:
        return False  # A tool's result may quote any error.
    if span.kind is SpanKind.SYSTEM and span.parent_id and not span.failed:
        return False  # Made inside a reply, to an advisor or for a summary, in a window of its own.
    return span.usage is not None or span.failed


def _was_too_long(request: Span) -> bool:
    return request.failed and bool(_TOO_LONG.search(_error(request)))


def _error(request: Span) -> str:
    return request.error_message or request.output_text


def _outcome(last_request: Span, trace: Trace) -> Outcome:
    if not last_request.failed:
        return "recovered"
    return "unknown" if trace.cut_short else "open"


def _refusal(agent: str, request: Span, outcome: Outcome) -> Issue:
    return Issue(
        type="overflow",
        summary=f"A request of {excerpt(agent)} was refused as too long for the model",
        severity=Level.FAILURE + 10,
        confidence=0.95,
        evidence=[cite(request, "the provider's error", _error(request))],
        outcome=outcome,
        agents=[agent],
    )


def _nearly_full(agent: str, request: Span, window: int) -> Iterator[Issue]:
    used = request.usage.total if request.usage else 0
    if used < _NEARLY_FULL * window:
        return
    if used > window:
        return  # It was answered, so a larger window was in use.
    yield Issue(
        type="overflow",
        summary=f"{excerpt(agent)} has used {used / window:.0%} of its context window",
        severity=Level.WARNING + 10,
        confidence=0.8,
        evidence=[cite(request, "the last request", tokens=used, context_window=window)],
        agents=[agent],
    )
