"""A child's report that its own calls do not back."""

import re
from collections.abc import Iterator

from pisama._detectors.teams._briefs import files_in
from pisama._model import Action, Agent, AgentOutcome, Issue, Level, Span, Trace, detector
from pisama._model.team import LEFT_OUT, Team
from pisama._model.tools import CALL_AS_TEXT, CALLS_MADE, SAVED_OUTPUT
from pisama._text.evidence import cite

_ASKS_TO_INSPECT = re.compile(
    r"(?i)\b(?:read|review|audit|inspect|explore|search|find|check|investigate|examine|analy[sz]e"
    r"|verify|scan|trace|list|look (?:at|for|into|through))\b"
)
_SENDS_TO_FILES = re.compile(r"(?im)(?:^\W*|\. )(?:read|explore|search|open|grep|scan)\b")
_ASKS_FOR_OPINION = re.compile(
    r"(?i)\b(?:your (?:\w+ )?(?:opinion|take|view|perspective|advice)|what do you think|brainstorm"
    r"|(?:do not|don't|no need to|without) (?:\w+ )?(?:read|use|using|open|call)|no tools?)\b"
)
_CLAIMS_TO_HAVE_LOOKED = re.compile(
    r"\bI(?:'ve| have)? (?:read|opened|examined|inspected|searched)\b"
)
_FILE_WITH_LINE = re.compile(r"(?<![\w.-])([\w.-]{1,100}\.[a-z]{1,5})(?::\d|`?,? \(?lines? \d)")

_NEVER_LOOKED = Level.FAILURE + 10
_LOOKED_ELSEWHERE = Level.WARNING + 15
_NAMES_KNOWN_BY_HEART = 2
"""An adviser may know a few names from the project's instructions."""
_FEWEST_UNSEEN = 2
_MOST_LOOKED_UP = 100
_MOST_NAMED = 3
_QUOTE_LEAD = 40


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
        if agent.outcome is not AgentOutcome.COMPLETED or agent.knows_beyond_its_calls:
            continue
        calls = team.calls(agent)
        made_no_call = not calls and not _calls_counted(team, agent)
        if made_no_call and (quote := _call_as_text(agent.report)):
            yield _issue(team, agent, "wrote its tool calls as text, so none of them ran", quote)
        elif _log_is_whole(team, agent) and _was_sent_to_look(agent):
            unopened = _unseen_files(agent, calls) if calls else _invented_files(agent)
            if names := sorted(unopened, key=agent.report.find):
                what = f"cites {', '.join(names[:_MOST_NAMED])}, which it never opened"
                start = max(agent.report.find(names[0]) - _QUOTE_LEAD, 0)
                yield _issue(team, agent, what, agent.report[start:])


def _calls_counted(team: Team, agent: Agent) -> int | None:
    result = team.result(agent)
    return result.attributes.get(CALLS_MADE) if result else None


def _log_is_whole(team: Team, agent: Agent) -> bool:
    """Whether the log shows every call that the child made."""
    counted = _calls_counted(team, agent)
    orders = (Action.DELEGATE, Action.MESSAGE)
    was_resumed = sum(span.action in orders for span in team.about[agent.agent_id]) > 1
    if counted is None or was_resumed:  # The count of a resumed agent covers its last turn alone.
        own = team.spans[agent.agent_id]
        return bool(own) and own[-1].action is None
    return len(team.calls(agent)) >= counted


def _was_sent_to_look(agent: Agent) -> bool:
    return bool(_ASKS_TO_INSPECT.search(agent.brief)) and not _ASKS_FOR_OPINION.search(agent.brief)


def _call_as_text(report: str) -> str | None:
    if not (found := CALL_AS_TEXT.search(report)):
        return None
    is_quoted = report.count("`", 0, found.start()) % 2
    return None if is_quoted else report[found.start() :]


def _cited_with_line(report: str) -> set[str]:
    lines = (line for line in report.split("\n") if "." in line and (":" in line or "line" in line))
    return {name for line in lines for name in _FILE_WITH_LINE.findall(line)}


def _invented_files(agent: Agent) -> set[str]:
    """What a child that made no call cannot know."""
    brief, report = agent.brief, agent.report
    cited, named, given = _cited_with_line(report), files_in(report), files_in(brief)
    if "```" in brief:
        cited -= given  # The brief may hold their text.
    elif _CLAIMS_TO_HAVE_LOOKED.search(report):
        return named
    cited = {name for name in cited if f"{name}:" not in brief}
    new = named - given
    names_many = len(new) > _NAMES_KNOWN_BY_HEART and _SENDS_TO_FILES.search(brief)
    return cited | new if cited or names_many else set()


def _unseen_files(agent: Agent, calls: list[Span]) -> set[str]:
    """The files cited with a line that none of its calls shows, if they are most of those cited."""
    cited = _cited_with_line(agent.report)
    if len(cited) < _FEWEST_UNSEEN:
        return set()
    seen = "\n".join([agent.brief, *(f"{call.input_text}\n{call.output_text}" for call in calls)])
    if LEFT_OUT in seen or SAVED_OUTPUT in seen:
        return set()  # The names may stand in the part that the log lacks.
    unseen = {name for name in sorted(cited)[:_MOST_LOOKED_UP] if name not in seen}
    return unseen if len(unseen) >= max(_FEWEST_UNSEEN, len(cited) / 2) else set()


def _issue(team: Team, agent: Agent, what: str, quote: str) -> Issue:
    made_calls = bool(team.calls(agent))
    place = team.result(agent) or next(reversed(team.spans[agent.agent_id]), None)
    return Issue(
        type="unsupported_report",
        summary=f"{team.name(agent.agent_id)} {what}",
        severity=_LOOKED_ELSEWHERE if made_calls else _NEVER_LOOKED,
        confidence=0.7 if made_calls else 0.9,
        evidence=[cite(place, "the report", quote, result=True)],
        agents=[agent.agent_id],
        wasted={} if made_calls else team.cost([agent]),
    )
