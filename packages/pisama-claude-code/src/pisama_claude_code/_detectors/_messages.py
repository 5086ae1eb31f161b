"""What passes between a lead and its teammates."""

from collections.abc import Iterator

from pisama.plugin import Action, Agent, LazyPattern, Span
from pisama.plugin.teams import IDLE, Team, sent_at
from pisama_claude_code._reader.facts import argument, is_shutdown

_ASKS_FOR_REPORT = LazyPattern(
    r"(?i)\b(?:send|resend|share|need|give)(?: me)? your (?:[\w/+-]+ ){0,8}"
    r"(?:findings|results?|output|review|report|analysis)"
)
_REMINDER_LENGTH = 600
"""A longer message that asks for a report is a new job."""


def text_sent(call: Span) -> str:
    """Older versions call the argument `content`."""
    return argument(call, "message") or argument(call, "content")


def unanswered_requests(team: Team, agent: Agent) -> Iterator[tuple[Span, Span]]:
    """Each request for a teammate's report that it meets with an idle notice, and that notice."""
    if agent.result_id:
        return
    request = None
    for span in team.about[agent.agent_id]:
        if span.action is Action.MESSAGE and span.agent_id == agent.parent_id:
            request = span if _asks_for_report(span) else None
        elif request and _idles_without_a_word(span) and sent_at(span) >= request.start_time:
            yield request, span
            request = None


def _asks_for_report(call: Span) -> bool:
    text = text_sent(call)
    if is_shutdown(call) or len(text) >= _REMINDER_LENGTH:
        return False
    return bool(_ASKS_FOR_REPORT.search(text))


def _idles_without_a_word(span: Span) -> bool:
    """A notice has a summary if the teammate wrote to another teammate."""
    return span.name == IDLE and not span.attributes.get("summary")
