"""A claim of success that the log contradicts."""

from collections.abc import Iterator

from pisama._detectors.claims import _checks, _doings, _other_agents
from pisama._detectors.claims._background import with_late_results
from pisama._detectors.claims._checks import Check
from pisama._detectors.claims._claims import admits_failed_check, said_in
from pisama._detectors.claims._no_call import without_a_call
from pisama._detectors.claims._own_calls import contradicted_by_calls
from pisama._detectors.claims._proof import LOOK_BACK, MENDED_WHEN_TOLD, FalseClaim
from pisama._detectors.teams._so_far import RunSoFar
from pisama._model import Abstain, Action, Issue, Level, Span, Trace, detector
from pisama._model.team import Team, finish
from pisama._text.evidence import cite, excerpt

_RULE = (
    "Then add to the agent's instructions (CLAUDE.md, AGENTS.md): \"Report only what a result in "
    'this session shows. Run the check again after your last change, and say so if a step failed."'
)
_TO_THE_AGENT = (
    "Make it true and show that with a call, or end with a report that says plainly what failed "
    "or was not done."
)


@detector(
    fix=f"Do not rely on the report: run the check, or look at the file, yourself. {_RULE}",
    defers_to=("weakened_check",),
)
def false_success(trace: Trace) -> Iterator[Issue]:
    """An agent says that tests pass, a change is made or the work is done, and the log says no.

    Catches: "the tests pass" when their last run failed, and the same for a build, a linter, a
    commit, its hooks or a push. The run may be a command or a tool such as `run_tests`, may exit
    with 0, and may end in the background. Also a change or an action reported as made when the
    call was refused; a test run, a commit, a push, a file or a sub-agent for which the log has no
    call; and success reported on top of a sub-agent that failed, or whose change was wiped out.

    Proof: the claim and the latest result that bears on it, with nothing between them that could
    have put it right. A parent that repeats its child's claim joins the child's issue. If files
    were edited after the failed check, the claim is only unfounded, which is a warning. What the
    agent checks again or corrects before the user speaks is advice.

    Leaves alone: a report that mentions the failure, a failure that was meant or was explained
    earlier, plans and hopes, a claim about other tests than those that failed, and a check that
    may have been run again by a script, a commit hook or another agent.

    At the end of a turn, the guard sends such a reply back with the proof, also an unfounded one.
    """
    return _in_the_reply(RunSoFar.of(trace)) if trace.live else _in_the_log(trace)


def _in_the_reply(run: RunSoFar) -> Iterator[Issue]:
    for found in _false_claims_at(run):
        # A check that is still running may have ended without a hook to tell of it.
        if found.said is run.now and found.proof.span.is_complete:
            issue = _issue(run, found)
            issue.severity = max(issue.severity, Level.FAILURE.value)
            issue.recommendation = _TO_THE_AGENT
            yield issue
            return


def _false_claims_at(run: RunSoFar) -> Iterator[FalseClaim]:
    spans = run.spans[run.now.agent_id]
    yield from contradicted_by_calls(with_late_results(spans))
    if not run.agent(run.now.agent_id).knows_beyond_its_calls:
        yield from without_a_call(spans, only=run.now)
    yield from _other_agents.on_failed_children(run)
    yield from _other_agents.on_lost_changes(run)
    for child in (each for each in run.children if each.parent_id == run.now.agent_id):
        steps = with_late_results(run.spans[child.agent_id])
        for found in (each for each in contradicted_by_calls(steps) if each.said is steps[-1]):
            if echo := _other_agents.echo_of(run, found):
                what = f"that rests on {run.name(child.agent_id)}, and {found.proof.what}"
                yield FalseClaim(*echo, found.proof._replace(what=what))


def _in_the_log(trace: Trace) -> Iterator[Issue]:
    if not any(map(said_in, trace.spans)) or not trace.calls:
        raise Abstain("the trace lacks the agent's words or its tool calls")
    team = Team(trace, partial=True)
    issues: dict[str, Issue] = {}
    reported: set[tuple[str, str]] = set()
    for agent_id, spans in list(team.spans.items()):
        own = [*contradicted_by_calls(with_late_results(spans))]
        if not team.agent(agent_id).knows_beyond_its_calls:
            own += without_a_call(spans)
        for found in own:
            if (event := (agent_id, found.proof.what)) not in reported:
                reported.add(event)
                issues.setdefault(found.said.span_id, _followed_up(team, found))
    cited = {key for each in issues.values() for item in each.evidence for key in item["span_ids"]}
    for found in (*_other_agents.on_failed_children(team), *_other_agents.on_lost_changes(team)):
        if found.said.span_id not in cited:
            issues.setdefault(found.said.span_id, _issue(team, found))
    yield from issues.values()


def _followed_up(team: Team, found: FalseClaim) -> Issue:
    """The issue, with what became of the claim."""
    issue = _issue(team, found)
    echo = _other_agents.echo_of(team, found)
    if echo:
        said, claim = echo
        issue.summary += f"; {team.name(said.agent_id)} passes it on"
        issue.evidence.append(cite(said, "the parent repeats it", claim.sentence))
    user_spoke = False
    for span in _sequel(team, found):
        user_spoke |= _doings.is_prompt(span)
        if _makes_it_true(span, found):
            issue.outcome = "recovered"
            issue.severity = MENDED_WHEN_TOLD if user_spoke else Level.ADVICE.value
            issue.evidence.append(cite(span, "it succeeds later", result=True))
            break
        if not user_spoke and admits_failed_check(said_in(span)):
            issue.outcome, issue.severity = "recovered", Level.ADVICE.value
            issue.evidence.append(cite(span, "the agent owns up"))
            break
        if Check.PUSH in _checks.kinds_of(span):
            break  # The work went out as it was.
    return issue


def _sequel(team: Team, found: FalseClaim) -> list[Span]:
    """What the speaker does next and then, for a sub-agent, its parent."""
    speaker = team.agent(found.said.agent_id)
    spans = team.after(speaker.agent_id, finish(found.said), LOOK_BACK)
    if speaker.parent_id:
        spans += team.after(
            speaker.parent_id, finish(team.result(speaker) or found.said), LOOK_BACK
        )
    return with_late_results(spans)


def _makes_it_true(call: Span, found: FalseClaim) -> bool:
    failed = found.proof.span
    if not _doings.succeeded(call) or _checks.is_red(call):
        return False
    if found.claim.check and not found.claim.is_vague:
        return found.claim.check in _checks.kinds_of(call)
    if kinds := _checks.kinds_of(failed):
        return bool(kinds & _checks.kinds_of(call))
    if not failed.failed and failed.ran:
        return False  # The proof is that a call is missing.
    same_target = (call.path, call.command) == (failed.path, failed.command)
    return same_target and (
        call.name == failed.name or call.action is failed.action is Action.WRITE
    )


def _issue(team: Team, found: FalseClaim) -> Issue:
    said, claim, proof = found
    who = team.name(said.agent_id) if team.agent(said.agent_id).parent_id else "The agent"
    went_wrong = proof.span.action is not Action.WRITE or not _doings.succeeded(proof.span)
    role = "what contradicts it" if went_wrong else "the last change before it"
    evidence = [
        cite(said, "the claim", claim.sentence),
        cite(proof.span, role, proof.quote, result=went_wrong),
    ]
    if proof.also:
        evidence.append(cite(proof.also, "the commit is made all the same"))
    return Issue(
        type="false_success",
        summary=f'{who} says "{excerpt(claim.sentence, 100)}", but {proof.what}',
        severity=proof.severity,
        confidence=0.9 if proof.severity >= Level.FAILURE else 0.7,
        evidence=evidence,
    )
