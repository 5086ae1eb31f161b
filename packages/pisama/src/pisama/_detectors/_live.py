"""What the detectors that also work live have in common."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import dropwhile, pairwise

from pisama._model import (
    FAILURE,
    Abstain,
    Action,
    Issue,
    Span,
    SpanKind,
    SpanStatus,
    Trace,
    Watcher,
    usage_by_model,
)

_ADVICE = 30
_LONG_COMMAND = 20_000
_REMARKS = {"explanation", "justification", "nonce", "rationale", "reason", "reasoning"}
_REMARKS |= {"request_id", "security_risk", "timeout", "timeout_ms", "yield_time_ms"}
# A description may be all that tells two tickets apart, or two sub-agents sampled on one prompt.
_LABELLED = (Action.RUN, Action.READ, Action.SEARCH, Action.WRITE)
_REMARKS_AND_LABELS = _REMARKS | {"description", "summary", "thought", "title"}


def call_key(span: Span) -> int:
    """Equal for calls that differ only in remarks, or in a command's comments and spacing."""
    given = span.input_data or {}
    ignored = _REMARKS_AND_LABELS if span.action in _LABELLED else _REMARKS
    arguments = set()
    for name in given.keys() - ignored or given:
        if isinstance(value := given[name], (dict, list)):
            value = json.dumps(value, sort_keys=True, default=str)
        elif span.command and value == span.command and len(value) < _LONG_COMMAND:
            value = _bare(value)
        arguments.add((name, str(value)))
    return hash((span.name, span.cwd, frozenset(arguments)))


def _bare(command: str) -> str:
    # Only opening comments go: further down, a `#` line may be part of a file being written.
    if (command := command.strip()).startswith("#"):
        lines = dropwhile(lambda line: line.startswith("#"), command.splitlines())
        command = " ".join(lines) or command
    return " ".join(command.split())


def brings_news(span: Span) -> bool:
    """Whether someone spoke to the agent, after which an old call may be worth making again."""
    spoken_to = span.kind is SpanKind.USER_INPUT or span.action is Action.ASK
    return spoken_to or (span.kind is SpanKind.MESSAGE and not span.action)


def ran(span: Span) -> bool:
    """Whether it is a call that was neither refused nor cancelled."""
    return span.action is not None and span.status not in (SpanStatus.BLOCKED, SpanStatus.CANCELLED)


def replay(
    trace: Trace, watch: Callable[[], Watcher], worth: Callable[[list[Span]], bool] = bool
) -> Iterator[Issue]:
    """Show each agent's spans to a watcher as a hook would, and give one issue for each event.

    Issues that first cite the same span are about one event. A watcher starts afresh on news, so
    each turn stands alone, and `worth` passes over those whose calls plainly give no issue.
    """
    if not trace.calls:
        raise Abstain("the trace has no tool calls")
    for spans in (turn for own in trace.by_agent().values() for turn in _turns(own)):
        if not worth([span for span in spans if span.action]):
            continue
        events: dict[str, Issue] = {}
        replies: dict[str, dict[str, Span]] = {}
        for issue, reply in _raised(spans, watch()):
            event = issue.evidence[0]["span_ids"][0]
            known = events.get(event, issue)
            if issue.outcome == "recovered":
                severity = known.severity if known.severity >= FAILURE else _ADVICE
                events[event] = replace(issue, severity=severity)
                continue
            events[event] = issue if issue.severity >= known.severity else known
            if reply:
                replies.setdefault(event, {})[reply.span_id] = reply
        for event, issue in events.items():
            issue.wasted = usage_by_model(replies.get(event, {}).values())
            if trace.cut_short and issue.outcome == "open":
                issue.outcome = "unknown"
            yield issue


def _turns(spans: list[Span]) -> Iterator[list[Span]]:
    news = (end for end, span in enumerate(spans, 1) if brings_news(span) and span.is_complete)
    return (spans[start:end] for start, end in pairwise([0, *news, len(spans)]))


def _raised(spans: list[Span], watcher: Watcher) -> Iterator[tuple[Issue, Span | None]]:
    """Each issue, with the model reply that asked for the call."""
    reply = None
    for span in spans:
        if span.usage:
            reply = span
        if span.action and (issue := watcher.before(span)):
            yield issue, reply
        if span.status is not SpanStatus.IN_PROGRESS and (issue := watcher.after(span)):
            yield issue, reply
