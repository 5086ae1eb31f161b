"""Ends of sub-agents that are really failures, though the CLI marks them `completed`."""

from pisama.plugin import Action, Span, SpanStatus
from pisama_claude_code._reader.results import refused_by_user


def blocked(spans: list[Span]) -> str | None:
    """From a child's own calls: it was allowed no change that it tried, or no call at all."""
    calls = [span for span in spans if span.action]
    refused = [call for call in calls if call.status is SpanStatus.BLOCKED]
    if not refused or refused_by_user(refused[-1].output_text):
        return None
    acted = any(c.action in (Action.WRITE, Action.RUN) and c.status is SpanStatus.OK for c in calls)
    if len(refused) == len(calls) or (refused[-1].action is Action.WRITE and not acted):
        return f"denied its tools: {refused[-1].output_text}"
    return None


def orphaned(summary: str) -> bool:
    """The notice, after a resume, that background work went down with the earlier process."""
    return "previous session" in summary or "previous Claude Code process" in summary
