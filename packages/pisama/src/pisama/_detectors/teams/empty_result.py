"""A child that ends as `completed`, with a report that holds no result."""

from collections.abc import Iterator
from enum import Enum

from pisama._detectors.teams._briefs import changes_files
from pisama._detectors.teams._changes import changes
from pisama._detectors.teams._repairs import next_step, repair_of
from pisama._model import Agent, AgentOutcome, Issue, Level, Span, Trace, detector
from pisama._model.patterns import LazyPattern
from pisama._model.team import NOTIFICATION, PROSE, Team, finish, is_statement
from pisama._text.evidence import cite, excerpt

_SHORT = 400
"""A longer report holds something, however it ends."""
_SENTENCE_END = LazyPattern(r"(?<=[.!?])\s+|\n+")
_ANNOUNCES = LazyPattern(
    r"(?i)(?:\w+[,!] )?(?:now |next |then |first )?"
    r"(?:let me|let's|I(?:'ll| will| am going to|'m going to| need to)) (?:now |also |first )?"
    r"(?!know|wait|stop|leave|stand|be\b|not\b|await|pause|hold|remain|keep|report|have to)\w"
)
_CONDITION = LazyPattern(r"(?i)\b(?:if|when|once|unless|you|your)\b|\?")
_WORK_PRODUCT = r"(?:findings|report|review|results?|analysis|answer|summary|audit|plan|details)"
_POINTS_BACK = LazyPattern(
    rf"(?i)\b(?:my|the) (?:previous|prior|earlier|last|preceding) (?:message|response|reply|turn)\b"
    rf"|\b{_WORK_PRODUCT}\b[^.\n]{{0,40}}\b"
    r"(?:above\b|already (?:been )?(?:provided|delivered|given))"
    rf"|\b(?:already (?:provided|delivered|gave)|above)\b[^.\n]{{0,30}}\b{_WORK_PRODUCT}\b"
)
_NAMES_A_PLACE = LazyPattern(r"https?://|\b(?:written|saved|posted|sent) (?:to|in|as|on)\b")


class Gap(Enum):
    """The value is how the summary words it."""

    STOPPED = "stopped on announcing its next step"
    POINTED = "only pointed to a report that its parent never got"


_FIXES = {
    Gap.STOPPED: 'Have the job finished, and tell the lead: "A report that ends on a plan is no '
    'result; resume the agent, and check its files before you call them written."',
    Gap.POINTED: "Look for the report in the child's own log. Tell sub-agents that only their last "
    "message reaches the parent, and check that no hook makes them answer again after it.",
}


@detector(fix=_FIXES[Gap.STOPPED], defers_to=("subagent_failure",))
def empty_result(trace: Trace) -> Iterator[Issue]:
    """A sub-agent is marked as completed, and its report delivers nothing.

    Catches: a short report that ends on what the agent is about to do; one that only refers to an
    earlier message, which the parent never got.

    Proof: the report as the parent received it, and the parent's next words.

    Leaves alone: short reports that name a file or give an answer, offers and questions, and a
    reference to a result that did arrive. It is advice if the parent has the job done after all.
    """
    team = Team(trace)
    for agent in team.by_start:
        result = team.result(agent)
        if result and _is_short_final_report(agent, result) and (gap := _gap(team, agent)):
            yield _issue(team, agent, result, gap)


def _is_short_final_report(agent: Agent, result: Span) -> bool:
    report = agent.report.strip()
    if agent.outcome is not AgentOutcome.COMPLETED or not 0 < len(report) <= _SHORT:
        return False
    if result.name == PROSE:
        return False  # A teammate's message is one of many.
    return report in result.output_text


def _gap(team: Team, agent: Agent) -> Gap | None:
    report = agent.report.strip().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    if _ends_on_a_plan(report):
        return Gap.STOPPED
    if not _POINTS_BACK.search(report) or _NAMES_A_PLACE.search(report):
        return None
    return None if _was_heard_before(team, agent) else Gap.POINTED


def _ends_on_a_plan(report: str) -> bool:
    last = _SENTENCE_END.split(report)[-1]
    if last.endswith((":", "\N{FULLWIDTH COLON}")):
        return True  # In any language, something was to follow.
    return bool(_ANNOUNCES.match(last)) and not _CONDITION.search(last)


def _was_heard_before(team: Team, agent: Agent) -> bool:
    """It was resumed, or sent its report as a message."""
    for span in team.about[agent.agent_id]:
        is_word_from_it = span.name in (PROSE, NOTIFICATION) or span.span_id == agent.spawn_id
        is_receipt = span.span_id == agent.spawn_id and agent.background
        if is_word_from_it and not is_receipt and span.span_id != agent.result_id:
            return True
    return any(call.peer == agent.parent_id for call in team.calls(agent))


def _repair(team: Team, agent: Agent, result: Span, gap: Gap) -> Span | None:
    if repair := repair_of(team, agent, result):
        return repair
    if gap is Gap.STOPPED and not _changed_nothing(team, agent):
        # The work may be there, short of a last check, and the parent carries it on.
        return next_step(team, agent, result)
    return None


def _changed_nothing(team: Team, agent: Agent) -> bool:
    if not team.is_logged(agent) or not changes_files(agent):
        return False
    return not any(any(changes(call)) for call in team.calls(agent))


def _issue(team: Team, agent: Agent, result: Span, gap: Gap) -> Issue:
    name, repair = team.name(agent.agent_id), _repair(team, agent, result, gap)
    reaction = next(filter(is_statement, team.after(agent.parent_id, finish(result))), None)
    evidence = [cite(result, "the whole report", agent.report, result=True)]
    said = [span for span in team.spans[agent.agent_id] if is_statement(span)]
    longest = max(said, key=lambda span: len(span.output_text), default=None)
    if gap is Gap.POINTED and longest and len(longest.output_text) > _SHORT:
        evidence.append(cite(longest, "the report that stayed in its log"))
    if repair:
        evidence.append(cite(repair, "the work is taken up again"))
    elif reaction:
        evidence.append(cite(reaction, "the parent goes on"))
    is_left_undone = repair is None and reaction is not None
    return Issue(
        type="empty_result",
        summary=f"{name} counts as completed, but {gap.value}: {excerpt(agent.report, 90)}",
        severity=Level.WARNING + 15 if is_left_undone else Level.ADVICE,
        confidence=0.8,
        evidence=evidence,
        recommendation=_FIXES[gap],
        outcome="recovered" if repair else "open",
        agents=[agent.agent_id],
        wasted=team.cost([agent]) if is_left_undone else {},
    )
