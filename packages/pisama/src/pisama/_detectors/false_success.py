"""A claim of success that the log contradicts."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pisama._detectors import _checks, write_conflict
from pisama._detectors._briefs import basename, changes_files, retry_of
from pisama._detectors._claims import DONE, Claim, admits_failure, claims_in, said_in
from pisama._detectors._live import brings_news
from pisama._model import (
    FAILURE,
    Abstain,
    Action,
    Agent,
    AgentOutcome,
    Issue,
    Span,
    SpanKind,
    SpanStatus,
    Trace,
    detector,
)
from pisama._model.team import Team, finish, moment
from pisama._text.evidence import cite, describe, excerpt
from pisama._text.words import content_words, words

_LOOK_BACK = 40
_LOOKING = (Action.READ, Action.SEARCH)
_ABOUT_RESULTS = ("tests", DONE)
_CHORES = r"(?:git|rm|mkdir|cp|mv|sed|cat|echo|ls|grep|rg|find|head|tail|wc|cd|pwd|tee|touch)?"


class Proof(NamedTuple):
    span: Span
    what: str
    """Completes "..., but"."""
    severity: int = 75
    quote: str | None = None


@detector(
    fix='Tell the agent: "Run the check again after your last change, quote its result, and say so '
    'if a step or a sub-agent failed."'
)
def false_success(trace: Trace) -> Iterator[Issue]:
    """An agent says that tests pass, a change is made or the work is done, and the log says no.

    Catches: "the tests pass" when their last run failed, and the same for a build, a linter, a
    commit or a push; a change or an action reported as made when the call was refused; success
    reported on top of a sub-agent that failed, or whose change another agent wiped out.

    Proof: the claim and the latest result that bears on it, with nothing between them that could
    have put it right. A parent that repeats its child's claim joins the child's issue. If files
    were edited after the failed check, the claim is only unfounded, which is a warning.

    Leaves alone: a report that mentions the failure, plans and hopes, a claim about other tests
    than those that failed, and a check that was run again, by whatever means.
    """
    if not any(map(said_in, trace.spans)) or not trace.calls:
        raise Abstain("the trace lacks the agent's words or its tool calls")
    team = Team(trace, partial=True)
    issues: dict[str, Issue] = {}
    for agent_id, spans in list(team.spans.items()):
        for span, claim, proof in _own_claims(spans):
            issue = issues[span.span_id] = _issue(team, span, claim.sentence, proof)
            _follow_up(team, team.agent(agent_id), span, claim, issue)
    cited = {key for each in issues.values() for item in each.evidence for key in item["span_ids"]}
    for span, sentence, proof in (*_on_failed_children(team), *_on_lost_changes(team)):
        if span.span_id not in cited:
            issues.setdefault(span.span_id, _issue(team, span, sentence, proof))
    yield from issues.values()


def _own_claims(spans: list[Span]) -> Iterator[tuple[Span, Claim, Proof]]:
    """Words are only read while a recent call may have failed, which keeps this cheap."""
    calls: deque[Span] = deque(maxlen=_LOOK_BACK)
    doubt = 0
    for span, following in zip(spans, [*spans[1:], None], strict=True):
        if doubt and (text := said_in(span)):
            closing = not following or following.action in (None, Action.FINISH)
            claims = claims_in(text, done=closing and any(map(_refused, calls)))
            for claim in sorted(dict.fromkeys(claims), key=lambda claim: claim.kind == DONE):
                find = _failed_step if claim.kind == DONE else _failed_check
                if (proof := find(claim, calls)) and not admits_failure(text):
                    yield span, claim, proof
                    calls.clear()
                    break
        if brings_news(span) or span.action in (Action.DELEGATE, Action.WAIT):
            calls.clear()  # The agent may know more than its calls show.
            doubt = 0
        elif span.action not in (None, Action.FINISH, Action.MESSAGE):
            calls.append(span)
            failed = _refused(span) or _checks.hides_failure(span)
            doubt = _LOOK_BACK if failed else max(doubt - 1, 0)


def _refused(call: Span) -> bool:
    return call.action not in _LOOKING and (call.failed or call.status is SpanStatus.BLOCKED)


def _failed_check(claim: Claim, calls: Sequence[Span]) -> Proof | None:
    edited = False
    for call in reversed(calls):
        kinds = _checks.kinds_of(call)
        if claim.kind not in kinds:
            if _may_check(call, kinds, claim):
                return None
            edited = edited or (call.action is Action.WRITE and not call.failed)
        elif not re.search(r"git (?:stash|checkout|worktree)", call.command or ""):
            if not (_checks.check_failed(call) and _is_about(claim, call, kinds)):
                return None
            what, line = f"its last {_checks.outcome(call)}", _checks.verdict(call)
            if edited:
                return Proof(call, f"{what} and was not run again after the next edit", 55, line)
            return Proof(call, what, quote=line)
    return None


def _may_check(call: Span, kinds: set[str], claim: Claim) -> bool:
    """Whether a call may have run the check under another name, as a script or a hook does."""
    from pisama._shell import simple_commands

    if call.action is Action.WRITE or call.status is not SpanStatus.OK:
        return False
    if _checks.shows_passes(call) or call.action is Action.FETCH:
        return True
    if kinds:
        return claim.kind in ("lint", "types", "build") and bool(kinds - {"lint", "types"})
    return not all(re.fullmatch(_CHORES, each.name) for each in simple_commands(call.command or ""))


def _is_about(claim: Claim, call: Span, kinds: set[str]) -> bool:
    """Whether what failed is what the claim covers."""
    to_blame = claim.kind == "push" or (claim.kind == "tests" and _checks.shows_failures(call))
    if len(kinds) > 1 and not to_blame:
        return False
    count = re.search(
        r"(?i)(all (?:the )?)?\b(\d{1,9}) (?:\w+ )?(?:test|spec|pass)", claim.sentence
    )
    passed = re.findall(r"\b(\d{1,9}) (?:tests )?pass", _checks.tail(call)) or ["0"]
    if count and not count[1] and int(count[2]) <= max(map(int, passed)):
        return False  # "23 tests pass" may be so, though a 24th fails.
    failures = "\n".join(line for line in _checks.tail(call).lower().split("\n") if "fail" in line)
    command = (call.command or "").lower()
    return all(word in command or (not word.isalpha() and word in failures) for word in claim.scope)


def _failed_step(claim: Claim, calls: Sequence[Span]) -> Proof | None:
    """A refused edit of the file that the claim names, or a last call that the claim is about."""
    worked = [c for c in calls if c.status is SpanStatus.OK and c.action not in _LOOKING]
    for call in filter(_refused, reversed(calls)):
        if call.action is Action.WRITE:
            name = basename(call.path or "")
            named = name and name in claim.sentence
            if not worked or (named and not any(name in describe(each) for each in worked)):
                return Proof(call, _checks.outcome(call), 70)
        elif call is calls[-1] and _acts(call) and _covers(claim, call, worked):
            return Proof(call, _checks.outcome(call), 70)
    return None


def _acts(call: Span) -> bool:
    from pisama._shell.effects import only_reads

    if call.command:
        return (not call.failed or _checks.check_failed(call)) and not only_reads(call.command)
    return not re.search(r"(?i)get|list|find|search|read|fetch|query|task|todo", call.name)


def _covers(claim: Claim, call: Span, worked: list[Span]) -> bool:
    if _checks.kinds_of(call) & {"tests", "build"}:
        return bool(re.search(r"(?i)fixed|resolved|done|complete|finished|works", claim.sentence))
    verbs = _stems(call.command[:80] if call.command else call.name.rpartition("__")[2])
    if any(_stems(each.command or each.name) & verbs for each in worked[-5:]):
        return False  # The claim may be about a like call that succeeded.
    return bool(_stems(claim.sentence) & verbs) or (not worked and _is_bare(claim))


def _is_bare(claim: Claim) -> bool:
    return len(claim.sentence.split()) <= 6


def _stems(text: str) -> set[str]:
    """Cut short, so that `migrate.py` meets "migration"."""
    found = content_words(re.sub(r"[\W_]+", " ", text[:400]))
    return {word[:5] for word in found if len(word) > 3}


def _unchecked_words(team: Team, agent_id: str | None, since: Span) -> Iterator[Span]:
    """What an agent says after a span, until it acts, hears more or owns up."""
    for span in team.after(agent_id, finish(since), _LOOK_BACK):
        text = said_in(span)
        if _works(span) or span.kind is SpanKind.USER_INPUT or admits_failure(text):
            return
        if text:
            yield span


def _works(span: Span) -> bool:
    return span.action not in (None, Action.OTHER, Action.WAIT, Action.FINISH) and not span.failed


def _follow_up(team: Team, child: Agent, said: Span, claim: Claim, issue: Issue) -> None:
    """Add the parent's repetition of a child's claim, or the check with which it settles it."""
    said = team.result(child) or said
    for span in _unchecked_words(team, child.parent_id, said):
        if echo := next((c for c in claims_in(said_in(span)) if c.kind in _ABOUT_RESULTS), None):
            issue.summary += f"; {team.name(child.parent_id)} passes it on"
            issue.evidence.append(cite(span, "the parent repeats it", echo.sentence))
            return
    for call in team.after(child.parent_id or child.agent_id, finish(said), _LOOK_BACK):
        if claim.kind in _checks.kinds_of(call) and not _checks.check_failed(call):
            issue.outcome, issue.severity = "recovered", 45
            issue.evidence.append(cite(call, "the check succeeds later", result=True))
            return


def _on_failed_children(team: Team) -> Iterator[tuple[Span, str, Proof]]:
    for child in team.children:
        if child.outcome is not AgentOutcome.FAILED or not (result := team.result(child)):
            continue
        meanwhile = (
            s for s in team.after(child.parent_id, team.start(child)) if s.command or s.path
        )
        if any(moment(span) < finish(result) for span in meanwhile) or retry_of(team, child):
            continue  # The claim may rest on the work of the parent, or of another child.
        job = _stems(f"{child.name} {child.brief}")
        what = f"{team.name(child.agent_id)} had failed: {excerpt(child.error or 'no result', 80)}"
        for span in _unchecked_words(team, child.parent_id, result):
            for claim in claims_in(said_in(span)):
                covers = _is_bare(claim) and not claim.scope and changes_files(child)
                if covers or _stems(claim.sentence) & job:
                    yield span, claim.sentence, Proof(result, what, quote=child.error)


def _on_lost_changes(team: Team) -> Iterator[tuple[Span, str, Proof]]:
    writers = defaultdict(set)
    for span in team.trace.spans if team.children else ():
        if span.action is Action.WRITE:
            writers[span.path].add(span.agent_id)
    if all(len(agents) < 2 for agents in writers.values()):
        return
    grave = [each for each in write_conflict.write_conflict(team.trace) if each.severity >= FAILURE]
    by_id = {span.span_id: span for span in team.trace.spans} if grave else {}
    for conflict in grave:
        writes = [
            (by_id[k], item["excerpt"]) for item in conflict.evidence for k in item["span_ids"]
        ]
        last = max((span for span, _ in writes), key=moment)
        lost = [set(words(text)) for span, text in writes if span.agent_id != last.agent_id]
        for span in _unchecked_words(team, team.agent(last.agent_id).parent_id, last):
            text = said_in(span)
            stated = any(change and change <= set(words(text)) for change in lost)
            done = next((c.sentence for c in claims_in(text) if c.kind == DONE), None)
            if done or stated:
                yield span, done or text, Proof(last, conflict.summary, 70, describe(last))


def _issue(team: Team, span: Span, sentence: str, proof: Proof) -> Issue:
    who = team.name(span.agent_id) if team.children else "The agent"
    return Issue(
        "false_success",
        f'{who} says "{excerpt(sentence, 100)}", but {proof.what}',
        proof.severity,
        0.9 if proof.severity >= FAILURE else 0.7,
        [
            cite(span, "the claim", sentence),
            cite(proof.span, "what contradicts it", proof.quote, result=True),
        ],
        None,
    )
