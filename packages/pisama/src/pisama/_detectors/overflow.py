"""A context window that is full, or nearly so."""

import re
from collections.abc import Iterator

from pisama._model import Abstain, Issue, Outcome, Span, Trace, detector
from pisama._text.evidence import cite, excerpt
from pisama._text.prices import model_facts

_NEARLY_FULL = 0.95
_REFUSAL = (
    r"(?i)prompt is too long|input is too long|context.?(?:length|window).?exceeded"
    r"|maximum context length|exceeds? the (?:model.s )?context (?:window|limit)"
    r"|input token count.{0,20} exceeds"
)


@detector(
    fix="Compact or summarise the history earlier, read large files in parts, or use a model with "
    "a larger window.",
    default=False,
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
        requests = [span for span in spans if span.action is None and (span.usage or span.failed)]
        refused = [s for s in requests if s.failed and re.search(_REFUSAL, _error(s))]
        answered = [span for span in requests if not span.failed]
        if refused:
            judged = True
            outcome: Outcome = "unknown" if trace.cut_short else "open"
            outcome = outcome if requests[-1].failed else "recovered"
            summary = f"A request of {excerpt(agent)} was refused as too long for the model"
            evidence = [cite(refused[-1], "the provider's error", _error(refused[-1]))]
            yield Issue("overflow", summary, 70, 0.95, evidence, None, outcome, [agent])
        elif answered and (window := _window(last := answered[-1])):
            judged = True
            used = last.usage.total if last.usage else 0
            if _NEARLY_FULL * window <= used <= window:
                summary = f"{excerpt(agent)} has used {used / window:.0%} of its context window"
                evidence = [cite(last, "the last request", tokens=used, context_window=window)]
                yield Issue("overflow", summary, 50, 0.8, evidence, None, agents=[agent])
    if not judged:
        raise Abstain("the trace has no token counts from a model whose window is known")


def _error(span: Span) -> str:
    return span.error_message or span.output_text


def _window(span: Span) -> int | None:
    facts = model_facts(span.model) if span.model else None
    return facts.context_window if facts else None
