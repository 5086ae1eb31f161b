"""An agent that has a worktree of its own, and changes the main checkout."""

from collections.abc import Iterator
from enum import Enum
from itertools import takewhile
from typing import NamedTuple

from pisama._detectors.teams import _git
from pisama._detectors.teams._briefs import basename, changes_files
from pisama._detectors.teams._changes import changes, is_within, locate
from pisama._detectors.teams._so_far import RunSoFar, can_look
from pisama._detectors.teams._worktrees import (
    Worktree,
    added_worktrees,
    folder_of,
    team_with_worktrees,
    worktree_of,
)
from pisama._model import Action, Agent, Issue, Level, Span, SpanKind, SpanStatus, Trace, detector
from pisama._model.edits import created_the_file
from pisama._model.patterns import LazyPattern
from pisama._model.team import NEARBY, Team, moment
from pisama._model.worktrees import (
    ENTER,
    EXIT,
    HOST_FOLDER,
    is_setting,
    linked_worktree,
    nested_worktree,
    worktree_named_by,
)
from pisama._text.evidence import cite, excerpt

_MAIN_CHECKOUT = LazyPattern(
    r"(?i)\b(?:main|primary|root|parent|original|base|shared) "
    r"(?:git )?(?:checkout|repo|repository|worktree|working (?:tree|copy)|tree|directory|folder)\b"
    r"|\b(?:commit|work|edit|change|do|apply|make) (?:\w+ ){0,3}(?:on|in|to) (?:main|master)\b"
)
_KEEP_OUT = LazyPattern(r"(?i)\b(?:not|don't|never|avoid|alone|untouched|instead of|outside)\b")
_SENTENCE_END = LazyPattern(r"[.!?]\s|\n")
_INTEGRATING = {"merge", "cherry-pick", "apply", "am"}
_DOCUMENTS = (".md", ".txt")
_ACTS_AHEAD: dict[str | None, str] = {
    "committed": "commit",
    "switched the branch": "switch the branch",
}
_MOST_NAMED, _MOST_CITED = 3, 10


class Tie(Enum):
    """What puts an agent in a worktree."""

    ISOLATED = "its host"
    SESSION = "its session"
    BRIEFED = "its brief"


class Stay(NamedTuple):
    agent: Agent
    worktree: Worktree
    tie: Tie
    spans: list[Span]


class Escape(NamedTuple):
    span: Span
    path: str | None = None
    """The file that it changes."""
    git_act: str | None = None
    """Or what it does with git, in words."""


@detector(
    fix="Look at `git status` and `git log` in the main checkout, and move the change to the "
    "worktree's branch. Give an agent in a worktree its paths relative to the repository."
)
def worktree_escape(trace: Trace) -> Iterator[Issue]:
    """An agent that was given a worktree changes the main checkout.

    Catches: an edit, a write through the shell or a commit in the main checkout, by a sub-agent
    that was isolated or sent to a worktree, or by a session that started in one or entered one;
    an isolated sub-agent that switches the main checkout's branch.

    Proof: the call that succeeded there, and the record that puts the agent in the worktree.

    Leaves alone: reads, refused calls, settings such as `.env` and `.claude/`, plans and notes
    kept in the main checkout, logs and copies, a file or a checkout that the request names, and
    all that follows a merge or the worktree's exit. It is advice if the agent takes the change
    back itself.

    Before a call, the guard refuses each of these.
    """
    return _about_to_escape(RunSoFar.of(trace)) if trace.live else _in_the_log(trace)


def _about_to_escape(run: RunSoFar) -> Iterator[Issue]:
    stays = [stay for stay in _stays(run) if stay.spans[-1] is run.now]
    for stay in stays or _stays_by_folder(run):
        for escape in (each for each in _escapes(run, stay) if each.span is run.now):
            yield _refusal(stay, escape)
            return


def _stays_by_folder(run: RunSoFar) -> Iterator[Stay]:
    """For an agent whose start the journal lacks, and a worktree that only the disk knows."""
    agent, spans = run.agent(run.now.agent_id), run.spans[run.now.agent_id]
    began_in = ((agent.cwd if agent.parent_id else run.live.project) or "").replace("\\", "/")
    linked = linked_worktree(began_in) if began_in and can_look(run.live) else None
    if agent.parent_id and HOST_FOLDER in began_in:
        linked = linked or nested_worktree(began_in)
    if linked and is_within(folder_of(run.now), linked[0]):
        yield Stay(agent, Worktree(*linked), Tie.SESSION, spans)


def _refusal(stay: Stay, escape: Escape) -> Issue:
    worktree, checkout = stay.worktree
    file = excerpt(_inside(checkout, escape.path or ""), 120)
    act = _ACTS_AHEAD.get(escape.git_act, f"change {file}")
    own = f"{worktree}/{file}" if escape.path else worktree
    return Issue(
        type="worktree_escape",
        summary=f"You work in the worktree {basename(worktree)}, but this would {act} in the "
        "main checkout",
        severity=Level.FAILURE + 10,
        confidence=0.9 if stay.tie is Tie.ISOLATED else 0.75,
        evidence=[cite(escape.span, "in the main checkout")],
        recommendation=f"Do it in {own} instead.",
        agents=[stay.agent.agent_id],
        details={"verdict": "deny" if stay.tie is Tie.ISOLATED else "ask", "worktree": worktree},
    )


def _in_the_log(trace: Trace) -> Iterator[Issue]:
    team = team_with_worktrees(trace)
    for stay in _stays(team):
        if escapes := list(_escapes(team, stay)):
            yield _issue(team, stay, escapes)


def _stays(team: Team) -> Iterator[Stay]:
    added = list(added_worktrees(team))[-NEARBY:]
    holding_spawn: dict[str | None, Stay] = {}
    for agent in team.trace.agents or map(team.agent, list(team.spans)):
        spans = team.spans[agent.agent_id]
        if not spans:
            continue
        if not agent.parent_id:
            stays = list(_session_stays(agent, spans))
        elif worktree := worktree_of(team, agent):
            stays = [Stay(agent, worktree, Tie.ISOLATED, spans)]
        elif parents := holding_spawn.get(agent.spawn_id):
            stays = [parents._replace(agent=agent, spans=spans)]
        else:
            named = [each for each in added if _is_sent_to(agent, each)]
            stays = [Stay(agent, named[-1], Tie.BRIEFED, spans)] if named else []
        for stay in stays:
            spawns = (span for span in stay.spans if span.action is Action.DELEGATE)
            holding_spawn.update((span.span_id, stay) for span in spawns)
            yield stay


def _is_sent_to(agent: Agent, worktree: Worktree) -> bool:
    is_named = "worktree" in agent.brief.lower() and f"/{basename(worktree.path)}" in agent.brief
    return (is_named or worktree.path in agent.brief) and changes_files(agent)


def _session_stays(agent: Agent, spans: list[Span]) -> Iterator[Stay]:
    """A mere `cd` into a worktree is no stay: a lead moves between its trees."""
    stay = _stay_from_the_start(agent, spans)
    for span in spans:
        if span.name in (ENTER, EXIT) and span.status is SpanStatus.OK:
            if stay:
                yield stay
            stay = _stay_entered_by(agent, span)
        elif stay and is_within(folder_of(span), stay.worktree.path):
            stay.spans.append(span)
    if stay:
        yield stay


def _stay_from_the_start(agent: Agent, spans: list[Span]) -> Stay | None:
    nested = nested_worktree(folder_of(spans[0]))
    if nested is None:
        return None
    worktree = Worktree(*nested)
    if HOST_FOLDER not in worktree.path and not _trees_look_alike(worktree, spans):
        return None  # The folder above may only hold several projects.
    return Stay(agent, worktree, Tie.SESSION, spans=[spans[0]])


def _trees_look_alike(worktree: Worktree, spans: list[Span]) -> bool:
    paths = {locate(span, span.path) for span in spans if span.path}
    own, outer = (
        {_inside(root, path).partition("/")[0] for path in paths if is_within(path, root)}
        for root in worktree
    )
    return not own.isdisjoint(outer)


def _stay_entered_by(agent: Agent, call: Span) -> Stay | None:
    named = worktree_named_by(call) if call.name == ENTER else None
    if named is None:
        return None
    path = locate(call, named)
    worktree = Worktree(*(nested_worktree(path) or (path, folder_of(call))))
    return Stay(agent, worktree, Tie.SESSION, spans=[call]) if path != worktree.checkout else None


def _escapes(team: Team, stay: Stay) -> Iterator[Escape]:
    before_merge = takewhile(lambda span: not _integrates(stay, span), stay.spans)
    for span in before_merge:
        if span.status is not SpanStatus.OK:
            continue
        for escape in _acts_in_checkout(stay, span):
            if not _is_asked_for(team, stay, escape):
                yield escape


def _integrates(stay: Stay, span: Span) -> bool:
    """From a merge on, work in the main checkout is part of the job."""
    verbs = _git_verbs_in_checkout(stay, span)
    fetches_its_merge = "pull" in verbs and stay.tie is Tie.SESSION
    return fetches_its_merge or not _INTEGRATING.isdisjoint(verbs)


def _git_verbs_in_checkout(stay: Stay, span: Span) -> list[str]:
    if not _may_reach_checkout(stay, span) or "git" not in (span.command or ""):
        return []
    calls = _git.calls(span)
    return [call.verb for call in calls if _is_in_checkout(stay, _git.path_in(span, call, "."))]


def _may_reach_checkout(stay: Stay, span: Span) -> bool:
    """Where only the brief names the worktree, the log's folder of a command is the parent's."""
    if not span.command or stay.tie is Tie.BRIEFED:
        return False
    text = span.command.replace("\\", "/")
    is_outside = not is_within(folder_of(span), stay.worktree.path)
    return is_outside or ".." in text or stay.worktree.checkout in text


def _acts_in_checkout(stay: Stay, span: Span) -> Iterator[Escape]:
    if span.action is not Action.WRITE and not _may_reach_checkout(stay, span):
        return
    for change in changes(span):
        if change.is_authored and _is_in_checkout(stay, change.path):
            yield Escape(span, change.path)
    verbs, output = _git_verbs_in_checkout(stay, span), span.output_text
    if "commit" in verbs and "nothing to commit" not in output:
        yield Escape(span, git_act="committed")
    may_switch = stay.tie is Tie.ISOLATED and ("checkout" in verbs or "switch" in verbs)
    if may_switch and _git.switches_branch(span):
        yield Escape(span, git_act="switched the branch")


def _is_in_checkout(stay: Stay, path: str) -> bool:
    worktree, checkout = stay.worktree
    if is_within(path, worktree) or not is_within(path, checkout):
        return False
    inner = _inside(checkout, path)
    return "worktrees/" not in inner and not is_setting(inner)


def _inside(root: str, path: str) -> str:
    return path.removeprefix(root).removeprefix("/")


def _is_asked_for(team: Team, stay: Stay, escape: Escape) -> bool:
    request = team.request_before(escape.span)
    sentences = _SENTENCE_END.split(request)
    if any(_MAIN_CHECKOUT.search(each) and not _KEEP_OUT.search(each) for each in sentences):
        return True
    if escape.path is None:
        return False
    is_document = escape.path.endswith(_DOCUMENTS)
    if stay.tie is Tie.ISOLATED:
        # A brief with the parent's own paths is how this fault comes about, so it excuses only
        # a plan to keep up or a report to leave.
        is_output = is_document or created_the_file(escape.span)
        return bool(is_output) and _names(request, escape.path, stay)
    prompts = (span.input_text for span in stay.spans if span.kind is SpanKind.USER_INPUT)
    return is_document or any(_names(text, escape.path, stay) for text in (request, *prompts))


def _names(request: str, path: str, stay: Stay) -> bool:
    folder = path.rpartition("/")[0]
    return path in request or (folder != stay.worktree.checkout and folder in request)


def _taken_back(team: Team, stay: Stay, escapes: list[Escape]) -> Span | None:
    """A later call, by the agent or its parent, that cleans the main checkout again."""
    last = moment(escapes[-1].span)
    paths = [escape.path or stay.worktree.checkout for escape in escapes]
    for agent_id in filter(None, (stay.agent.agent_id, stay.agent.parent_id)):
        for span in filter(_git.may_move_files, team.after(agent_id, last)):
            undoing = (move for move in _git.moves(span) if move.effect is not _git.Effect.SWITCH)
            roots = [root for move in undoing for root in move.roots]
            if all(any(is_within(path, root) for root in roots) for path in paths):
                return span
    return None


def _listed(acts: list[str]) -> str:
    *others, last = acts
    return f"{', '.join(others)} and {last}" if others else last


def _issue(team: Team, stay: Stay, escapes: list[Escape]) -> Issue:
    name, checkout = team.name(stay.agent.agent_id), stay.worktree.checkout
    files = list(dict.fromkeys(_inside(checkout, each.path) for each in escapes if each.path))
    acts = [f"changed {', '.join(files[:_MOST_NAMED])}"] if files else []
    acts += dict.fromkeys(escape.git_act for escape in escapes if escape.git_act)
    spans = list({escape.span.span_id: escape.span for escape in escapes}.values())
    evidence = [cite(span, "in the main checkout") for span in spans[:_MOST_CITED]]
    opening = team.spawn(stay.agent) or stay.spans[0]
    evidence.append(cite(opening, f"{stay.tie.value} puts it in {stay.worktree.path}"))
    severity = Level.FAILURE if stay.tie is Tie.ISOLATED else Level.WARNING + 10
    if repair := _taken_back(team, stay, escapes):
        evidence.append(cite(repair, "it is taken back"))
        by_itself = repair.agent_id == stay.agent.agent_id
        severity = Level.ADVICE if by_itself else Level.WARNING + 5
    return Issue(
        type="worktree_escape",
        summary=f"{name} had the worktree {basename(stay.worktree.path)}, yet "
        f"{_listed(acts)} in the main checkout",
        severity=severity,
        confidence=0.9 if stay.tie is Tie.ISOLATED else 0.75,
        evidence=evidence,
        outcome="recovered" if repair else "open",
        agents=[stay.agent.agent_id],
        details={"worktree": stay.worktree.path, "checkout": checkout, "files": files},
    )
