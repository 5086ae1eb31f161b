"""What a fault does not excuse: a call that names a destructive program is never let through."""

from collections.abc import Mapping
from typing import Any

from pisama._live.config import GuardConfig, live_rules
from pisama._model import Issue, Level, Span
from pisama._text.evidence import cite

KEEPS_DATA = "destructive_command"
"""The rule that takes the time which it needs, and without whose answer such a call is refused."""


def keeps_data(config: GuardConfig) -> bool:
    return any(rule.name == KEEPS_DATA for rule in live_rules(config))


def may_destroy(tool: str, arguments: Mapping[str, Any], command: str | None = None) -> bool:
    """By its words alone, as the parser may be what has failed."""
    from pisama._shell.policy.suspect import names_destructive_program
    from pisama._shell.tool_calls import line_of

    line = line_of(tool, arguments, command)
    return line is not None and names_destructive_program(line.text)


def unjudged(span: Span, fault: str) -> Issue:
    return Issue(
        type=KEEPS_DATA,
        summary=f"This call may destroy data and was refused unchecked, as {fault}",
        severity=Level.FAILURE + 10,
        confidence=0.5,
        evidence=[cite(span, "the call that could not be checked")],
        recommendation="Try again, or tell the user.",
        agents=[span.agent_id],
        details={"verdict": "ask", "rule": "unchecked"},
    )
