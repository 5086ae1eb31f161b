"""Runs a `Watcher` over a trace, so that one piece of code judges a stored run and a live one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from pisama._model import (
    Abstain,
    Issue,
    Level,
    Live,
    Moment,
    RuleOptions,
    Span,
    SpanStatus,
    Trace,
    Watcher,
    usage_by_model,
)
from pisama._model.live import Step
from pisama._text.evidence import cite, cites

_DEFAULT_OPTIONS = RuleOptions()


def replay(trace: Trace, make: Callable[[RuleOptions], Watcher]) -> list[Issue]:
    """Show each agent's spans to a watcher of its own.

    Live, this gives what the watcher says of the current step. On a stored trace it gives one
    issue for each event: issues that first cite the same span are about one event.
    """
    if trace.live:
        return _at_this_step(trace.live, make)
    if not any(span.action for span in trace.spans):
        raise Abstain("the trace has no tool calls")
    issues = [
        issue
        for spans in trace.by_agent().values()
        for issue in _one_for_each_event(spans, make(_DEFAULT_OPTIONS))
    ]
    for issue in issues:
        if trace.cut_short and issue.outcome == "open":
            issue.outcome = "unknown"
    return issues


def last_calls(trace: Trace) -> set[str]:
    """The id of each agent's last call, unless the log ends before the run did."""
    if trace.cut_short:
        return set()
    return set({span.agent_id: span.span_id for span in trace.calls if span.ran}.values())


def _one_for_each_event(spans: list[Span], watcher: Watcher) -> Iterator[Issue]:
    events: dict[str, Issue] = {}
    replies: dict[str, dict[str, Span]] = {}
    for issue, reply in _raised(spans, watcher):
        event = issue.evidence[0]["span_ids"][0]
        worst = events.get(event, issue)
        if issue.outcome == "recovered":
            had_failed = worst.severity >= Level.FAILURE
            events[event] = replace(issue, severity=worst.severity if had_failed else Level.ADVICE)
            continue
        events[event] = issue if issue.severity >= worst.severity else worst
        if reply:
            replies.setdefault(event, {})[reply.span_id] = reply
    for event, issue in events.items():
        issue.wasted = usage_by_model(replies.get(event, {}).values())
        yield issue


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
        if span.brings_news:
            reply = span if span.usage else None


@dataclass(slots=True)
class _Progress:
    watcher: Watcher
    last_step: int = 0


def _at_this_step(live: Live, make: Callable[[RuleOptions], Watcher]) -> list[Issue]:
    """The watcher goes on from the last step that it saw or, in a new process, starts again."""
    progress: _Progress | None = live.memo.get(make)
    if progress is None:
        progress = live.memo[make] = _Progress(make(live.options))
    current = live.steps[-1]
    if current.number != progress.last_step + 1:
        _catch_up(progress, live)
    progress.last_step = current.number  # First, so that a step that crashes is not shown again.
    issue = _show(progress.watcher, current)
    if issue is None:
        return []
    if not cites(issue, live.span):
        issue = replace(issue, evidence=[*issue.evidence, cite(live.span, "this step")])
    return [issue]


def _catch_up(progress: _Progress, live: Live) -> None:
    """Show the earlier steps that it has not seen. What it says of them comes too late."""
    seen = progress.last_step
    _, *missed = takewhile(lambda step: step.number > seen, reversed(live.steps))
    for step in reversed(missed):
        progress.last_step = step.number
        if step.span.agent_id == live.span.agent_id:
            _show(progress.watcher, step)


def _show(watcher: Watcher, step: Step) -> Issue | None:
    if step.moment is Moment.BEFORE_CALL:
        return watcher.before(step.span)
    return watcher.after(step.span)
