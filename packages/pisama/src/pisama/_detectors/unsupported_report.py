"""A child's report that its own calls do not back."""

import re
from collections.abc import Iterator

from pisama._detectors._briefs import files_in
from pisama._model import Action, Agent, AgentOutcome, Issue, Span, Trace, detector
from pisama._model.team import LEFT_OUT, Team
from pisama._text.evidence import cite

_INSPECT = (
    r"(?i)\b(?:read|review|audit|inspect|explore|search|find|check|investigate|examine|analy[sz]e"
    r"|verify|scan|trace|list|look (?:at|for|into|through))\b"
)
_SENT_TO_FILES = r"(?im)(?:^\W*|\. )(?:read|explore|search|open|grep|scan)\b"
_OPINION = (
    r"(?i)\b(?:your (?:\w+ )?(?:opinion|take|view|perspective|advice)|what do you think|brainstorm"
    r"|(?:do not|don't|no need to|without) (?:\w+ )?(?:read|use|using|open|call)|no tools?)\b"
)
_CALL_AS_TEXT = (
    r"<(?:\w+:)?(?:tool_call|tool_use|function_calls?|invoke name)\b"
    r"|<(?:read_file|list_files|search_files|execute_command|[Rr]ead|[Bb]ash|[Gg]lob|[Gg]rep)>"
)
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
        # The count of a resumed agent covers its last turn alone.
        turns = sum(
            s.action in (Action.DELEGATE, Action.MESSAGE) for s in team.about[agent.agent_id]
        )
        whole = (
            bool(own) and not own[-1].action if count is None or turns > 1 else len(calls) >= count
        )
        place = result or next(reversed(own), None)
        if not calls and not count and (written := _call_as_text(agent.report)):
            what, quote = "wrote its tool calls as text, so none of them ran", written
        elif whole and (names := sorted(_unopened(agent, calls), key=agent.report.find)):
            what = f"cites {', '.join(names[:3])}, which it never opened"
            quote = agent.report[max(agent.report.find(names[0]) - 40, 0) :]
        else:
            continue
        yield Issue(
            "unsupported_report",
            f"{team.name(agent.agent_id)} {what}",
            55 if calls else 70,
            0.7 if calls else 0.9,
            [cite(place, "the report", quote, result=True)],
            None,
            agents=[agent.agent_id],
            wasted={} if calls else team.cost([agent]),
        )


def _call_as_text(report: str) -> str | None:
    found = re.search(_CALL_AS_TEXT, report)
    quoted = found and report.count("`", 0, found.start()) % 2
    return report[found.start() :] if found and not quoted else None


def _unopened(agent: Agent, calls: list[Span]) -> set[str]:
    brief, report = agent.brief, agent.report
    if not re.search(_INSPECT, brief) or re.search(_OPINION, brief):
        return set()
    lines = (line for line in report.split("\n") if "." in line and (":" in line or "line" in line))
    cited = {name for line in lines for name in re.findall(_WITH_LINE, line)}
    if not calls:
        named, given = files_in(report), files_in(brief)
        if "```" in brief:
            cited -= given  # The brief may hold their text.
        elif re.search(_CLAIMS_TO_HAVE_LOOKED, report):
            return named
        cited = {name for name in cited if f"{name}:" not in brief}
        # An adviser may know a few names from the project's instructions.
        many = len(named - given) >= 3 and re.search(_SENT_TO_FILES, brief)
        return cited | (named - given) if cited or many else set()
    if len(cited) < 2:
        return set()
    seen = "\n".join([brief, *(f"{call.input_text}\n{call.output_text}" for call in calls)])
    unseen = {name for name in sorted(cited)[:100] if name not in seen}
    most = len(unseen) >= max(2, len(cited) / 2)
    return unseen if most and not any(mark in seen for mark in _PARTIAL) else set()
