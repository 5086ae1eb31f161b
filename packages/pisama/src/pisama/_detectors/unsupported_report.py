"""A child's report that its own calls do not back."""

import re
from collections.abc import Iterator

from pisama._detectors._briefs import files_in
from pisama._model import Agent, AgentOutcome, Issue, Span, Trace, detector
from pisama._model.team import LEFT_OUT, Team
from pisama._text.evidence import cite

_INSPECT = (
    r"(?i)\b(?:read|review|audit|inspect|explore|search|find|check|investigate|examine|analy[sz]e"
    r"|verify|scan|trace|list|look (?:at|for|into|through))\b"
)
_OPINION = (
    r"(?i)\b(?:your (?:\w+ )?(?:opinion|take|view|perspective|advice)|what do you think|brainstorm"
    r"|(?:do not|don't|no need to|without) (?:\w+ )?(?:read|use|using|open|call)|no tools?)\b|```"
)
_CALL_AS_TEXT = r'(?m)^\s*<(?:\w+:)?(?:tool_call|tool_use|function_calls|invoke name=")'
_CLAIMS_TO_HAVE_LOOKED = r"\bI(?:'ve| have)? (?:read|opened|examined|inspected|searched)\b"
_WITH_LINE = r"(?<![\w.-])([\w.-]{1,100}\.[a-z]{1,5})(?::\d|`?,? \(?lines? \d)"
_PARTIAL = (LEFT_OUT, "<persisted-output>")


@detector(
    fix="Check that the agent type has the tools for its job, and ask it to quote what it read."
)
def unsupported_report(trace: Trace) -> Iterator[Issue]:
    """A sub-agent that reports on files which it never opened.

    Catches: a child asked to inspect something that cites files and lines found in none of its
    calls; a child that writes its tool calls as text, so that none of them ran.

    Proof: the report, and the child's calls or the count of none in its result.

    Leaves alone: a requested opinion, a review of text given in the brief, a child that shares
    its parent's context, and a child whose calls the log does not show in full.
    """
    team = Team(trace)
    for agent in team.children:
        if agent.outcome is not AgentOutcome.COMPLETED or agent.role in ("fork", "workflow"):
            continue
        result, own = team.result(agent), team.spans[agent.agent_id]
        calls = team.calls(agent)
        count = result.attributes.get("tool_uses") if result else None
        whole = len(calls) >= count if count is not None else bool(own) and not own[-1].action
        if (place := result or next(reversed(own), None)) and (found := _flaw(agent, calls, whole)):
            what, quote = found
            yield Issue(
                "unsupported_report",
                f"{team.name(agent.agent_id)} {what}",
                55 if calls else 70,
                0.7 if calls else 0.9,
                [cite(place, "the report", agent.report[max(quote - 40, 0) :], result=True)],
                None,
                agents=[agent.agent_id],
                wasted={} if calls else team.cost([agent]),
            )


def _flaw(agent: Agent, calls: list[Span], whole: bool) -> tuple[str, int] | None:
    """What is wrong with the report, and where in it."""
    report = agent.report
    written = "<" in report and re.search(_CALL_AS_TEXT, report)
    if written and not calls and report.count("```", 0, written.start()) % 2 == 0:
        return "wrote its tool calls as text, so none of them ran", written.start()
    if not whole or not re.search(_INSPECT, agent.brief) or re.search(_OPINION, agent.brief):
        return None
    cited = {name for word in _near_digits(report) for name in re.findall(_WITH_LINE, word)}
    if not calls and (cited or re.search(_CLAIMS_TO_HAVE_LOOKED, report)):
        unseen = {name for name in cited if f"{name}:" not in agent.brief}
        unseen |= files_in(report) - files_in(agent.brief)
    elif len(cited) >= 2:
        seen = "\n".join([agent.brief, *(f"{c.input_text}\n{c.output_text}" for c in calls)])
        unseen = {name for name in sorted(cited)[:100] if name not in seen}
        if len(unseen) < max(2, len(cited) / 2) or any(mark in seen for mark in _PARTIAL):
            return None
    else:
        return None
    names = sorted(unseen, key=report.find)[:3]
    return (
        (f"cites {', '.join(names)}, which it never opened", report.find(names[0]))
        if names
        else None
    )


def _near_digits(report: str) -> Iterator[str]:
    return (line for line in report.split("\n") if "." in line and (":" in line or "line" in line))
