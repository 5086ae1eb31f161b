"""Claims that rest on the work of other agents."""

from collections import defaultdict
from collections.abc import Iterator

from pisama._detectors.claims._checks import Check
from pisama._detectors.claims._claims import Claim, admits_failure, claims_in, said_in, topics
from pisama._detectors.claims._proof import CONTRADICTED, LOOK_BACK, NOT_DONE, FalseClaim, Proof
from pisama._detectors.teams._briefs import changes_files, retry_of
from pisama._detectors.teams.write_conflict import write_conflict
from pisama._model import Action, Agent, AgentOutcome, Issue, Level, Span, SpanKind
from pisama._model.team import Team, finish, moment
from pisama._text.evidence import describe, excerpt
from pisama._text.words import words

_NO_WORK = (None, Action.OTHER, Action.WAIT, Action.FINISH)


def on_failed_children(team: Team) -> Iterator[FalseClaim]:
    """Success reported straight after a child failed at that job."""
    for child in team.children:
        if child.outcome is not AgentOutcome.FAILED or not (result := team.result(child)):
            continue
        if _parent_worked_meanwhile(team, child, result) or retry_of(team, child):
            continue  # The claim may rest on the work of the parent, or of another child.
        what = f"{team.name(child.agent_id)} had failed: {excerpt(child.error or 'no result', 80)}"
        proof = Proof(result, what, CONTRADICTED, child.error)
        for said in _unchecked_words(team, child.parent_id, result):
            for claim in claims_in(said_in(said)):
                if _is_about_job(claim, child):
                    yield FalseClaim(said, claim, proof)


def _parent_worked_meanwhile(team: Team, child: Agent, result: Span) -> bool:
    later = team.after(child.parent_id, team.start(child))
    return any(moment(span) < finish(result) for span in later if span.command or span.path)


def _is_about_job(claim: Claim, child: Agent) -> bool:
    if topics(claim.sentence) & topics(f"{child.name} {child.brief}"):
        return True
    is_about_everything = claim.is_bare and not claim.scope
    return is_about_everything and changes_files(child)


def on_lost_changes(team: Team) -> Iterator[FalseClaim]:
    """Success reported after one agent wiped out another's change."""
    if not team.children or not _share_a_file(team):
        return
    grave = [issue for issue in write_conflict(team.trace) if issue.severity >= Level.FAILURE]
    spans = {span.span_id: span for span in team.trace.spans} if grave else {}
    for conflict in grave:
        last, lost = _last_write_and_lost_words(conflict, spans)
        proof = Proof(last, conflict.summary, NOT_DONE, describe(last))
        for said in _unchecked_words(team, team.agent(last.agent_id).parent_id, last):
            text = said_in(said)
            if done := next((claim for claim in claims_in(text) if claim.check is None), None):
                yield FalseClaim(said, done, proof)
            elif any(change <= set(words(text)) for change in lost):
                yield FalseClaim(said, Claim(None, text), proof)


def _share_a_file(team: Team) -> bool:
    writers = defaultdict(set)
    for span in team.trace.spans:
        if span.action is Action.WRITE:
            writers[span.path].add(span.agent_id)
    return any(len(agents) > 1 for agents in writers.values())


def _last_write_and_lost_words(
    conflict: Issue, spans: dict[str, Span]
) -> tuple[Span, list[set[str]]]:
    writes = [
        (spans[key], item["excerpt"]) for item in conflict.evidence for key in item["span_ids"]
    ]
    last = max((span for span, _ in writes), key=moment)
    lost = (set(words(text)) for span, text in writes if span.agent_id != last.agent_id)
    return last, [change for change in lost if change]


def echo_of(team: Team, found: FalseClaim) -> tuple[Span, Claim] | None:
    """Where a parent passes on its child's claim, unchecked."""
    speaker = team.agent(found.said.agent_id)
    for said in _unchecked_words(team, speaker.parent_id, team.result(speaker) or found.said):
        for claim in claims_in(said_in(said)):
            if claim.check in (Check.TESTS, None):
                return said, claim
    return None


def _unchecked_words(team: Team, agent_id: str | None, since: Span) -> Iterator[Span]:
    """What an agent says after a span, until it acts, hears more or owns up."""
    for span in team.after(agent_id, finish(since), LOOK_BACK):
        if span.action not in _NO_WORK and not span.failed:
            return
        text = said_in(span)
        if span.kind is SpanKind.USER_INPUT or admits_failure(text):
            return
        if text:
            yield span
