"""A worktree that is removed with work that exists nowhere else."""

from collections.abc import Iterator
from typing import NamedTuple

from pisama._detectors.teams import _git
from pisama._detectors.teams._briefs import basename, changes_files
from pisama._detectors.teams._changes import Change, is_within, locate
from pisama._detectors.teams._uncommitted import UncommittedWork
from pisama._detectors.teams._worktrees import (
    added_worktrees,
    folder_of,
    team_with_worktrees,
    worktree_of,
)
from pisama._model import Action, AgentOutcome, Issue, Level, Span, SpanKind, Trace, detector
from pisama._model.patterns import LazyPattern
from pisama._model.team import NEARBY, Team, is_statement, moment
from pisama._model.worktrees import (
    discards_worktree,
    is_setting,
    nested_worktree,
    warns_of_unsaved_work,
    worktree_named_by,
)
from pisama._text.evidence import cite

_REMOVES = LazyPattern(r"worktree remove|\brm -\w*[rR]")
_COPIES_OUT = LazyPattern(
    r"\b(?:cp|mv|rsync|tar|zip|stash|format-patch|apply)\b|\bdiff\b[^\n;&]{0,200}(?:>|\| *patch)"
)
_TAKES_A_BRANCH = LazyPattern(r"\b(?:merge|cherry-pick|rebase|push|pull|format-patch|pr create)\b")
_DELETES_A_BRANCH = LazyPattern(r"\bbranch (?:-D|-d -f|--delete --force)\b")
_DELETED_BRANCH = LazyPattern(r"Deleted branch (\S+) ")
_GIVES_IT_UP = LazyPattern(
    r"(?i)\b(?:discard|abandon|scrap|throw(?:ing|n)?[ -]?(?:\w+ ){0,3}away|start(?:ing)? over"
    r"|supersede|experiment|prototype|spike|stale|obsolete|wrong)"
)
_SAVED_BY_HAND = LazyPattern(r"(?i)\b(?:merged|committed|pushed|copied|cherry-picked)\b")
_NOTHING_TO_MERGE = LazyPattern(r"Already up.to.date")
_NEAR_SPANS = 12
_MOST_NAMED, _MOST_CITED = 3, 10


class Removal(NamedTuple):
    span: Span
    path: str
    is_forced: bool


class Loss(NamedTuple):
    author: str
    what: str
    proof: list[tuple[Span, str]]
    fix: str | None = None


@detector(
    fix="Write the files again from the cited calls, which hold their text. Have an agent in a "
    "worktree commit before it reports, and never force the removal of a worktree unasked."
)
def discarded_work(trace: Trace) -> Iterator[Issue]:
    """A worktree is removed with work that exists nowhere else.

    Catches: `git worktree remove --force`, `rm -r` or a host's tool on a worktree with files that
    were never committed; a worktree and its branch deleted with commits that nothing took.

    Proof: the removal and the calls that did the work, with no commit, copy, stash, merge or push
    after them. Where the child's calls are not logged: a merge that brought nothing, and git's
    warning before the force.

    Leaves alone: files that were written again elsewhere, a reviewer's scratch files, and a
    removal that the user asked for as a discard, or agreed to after the warning. It is advice if
    the agent says that it gives the work up, if the child had failed, or if an agent removes its
    own worktree with git.
    """
    team = team_with_worktrees(trace)
    work = UncommittedWork(team)
    for removal in list(_removals(team))[-NEARBY:]:
        team.require_order()
        lead_up = _lead_up(team, removal)
        if _user_agreed(team, removal, lead_up):
            continue
        loss = (
            _uncommitted_files(team, work, removal)
            or _unmerged_commits(team, removal)
            or _work_of_unlogged_child(team, removal, lead_up)
        )
        if loss:
            yield _issue(team, removal, loss, lead_up)


def _removals(team: Team) -> Iterator[Removal]:
    known: set[str] | None = None
    by_name: dict[str, str] = {}
    for span in team.trace.spans:
        if discards_worktree(span) and (named := worktree_named_by(span)):
            yield Removal(span, locate(span, named), is_forced=True)
        elif span.command and _REMOVES.search(span.command) and span.ran and not span.failed:
            if known is None:
                known = _known_worktrees(team)
                by_name = {basename(path): path for path in sorted(known, reverse=True)}
            yield from _removed_by_git(span, by_name)
            yield from _removed_as_a_folder(span, known)


def _known_worktrees(team: Team) -> set[str]:
    given = filter(None, (worktree_of(team, agent) for agent in team.children))
    return {worktree.path for worktree in (*given, *added_worktrees(team))}


def _removed_by_git(span: Span, by_name: dict[str, str]) -> Iterator[Removal]:
    if "worktree remove" not in (span.command or ""):
        return
    if "fatal:" in span.output_text and not warns_of_unsaved_work(span):
        return
    forced_by_path: dict[str, bool] = {}
    for call in _git.calls(span):
        operands = [arg for arg in call.args[1:] if not arg.startswith("-")]
        if call.verb == "worktree" and call.args[:1] == ("remove",) and operands:
            # Git also takes a worktree's last name alone.
            path = by_name.get(operands[0]) or _git.path_in(span, call, operands[0])
            forced_by_path[path] = not {"-f", "-ff", "--force"}.isdisjoint(call.args)
    for path, is_forced in forced_by_path.items():
        yield Removal(span, path, is_forced)


def _removed_as_a_folder(span: Span, known: set[str]) -> Iterator[Removal]:
    text = span.command or ""
    if "worktree remove" in text:
        return  # The same worktree, once more.
    if "worktrees/" not in text and not any(basename(path) in text for path in known):
        return
    from pisama._shell import simple_commands

    removals = (each for each in simple_commands(text) if each.name == "rm" and not each.remote)
    for path in (locate(span, each.path(word)) for each in removals for word in each.args):
        nested = nested_worktree(path)
        if path in known or (nested and nested[0] == path):
            yield Removal(span, path, is_forced=True)


def _lead_up(team: Team, removal: Removal) -> list[Span]:
    """The remover's latest steps, with the removal."""
    return team.before(removal.span.agent_id, moment(removal.span), _NEAR_SPANS)


def _warning(removal: Removal, lead_up: list[Span]) -> Span | None:
    name = basename(removal.path)
    warnings = filter(warns_of_unsaved_work, lead_up)
    return next((span for span in warnings if not span.command or name in span.command), None)


def _user_agreed(team: Team, removal: Removal, lead_up: list[Span]) -> bool:
    request = team.request_before(removal.span)
    if _GIVES_IT_UP.search(request):
        return True
    warning = _warning(removal, lead_up)
    return warning is not None and any(map(_is_the_user, lead_up[lead_up.index(warning) :]))


def _is_the_user(span: Span) -> bool:
    return span.kind is SpanKind.USER_INPUT or span.action is Action.ASK


def _between(team: Team, work: Span, removal: Removal) -> list[Span]:
    start, end = moment(work), moment(removal.span)
    return [span for span in team.trace.spans if start < moment(span) <= end]


def _user_saved_it(since: list[Span]) -> bool:
    return any(_SAVED_BY_HAND.search(span.input_text) for span in since if _is_the_user(span))


def _uncommitted_files(team: Team, work: UncommittedWork, removal: Removal) -> Loss | None:
    if not removal.is_forced:
        return None  # Git removes only a clean worktree unforced.
    for author in list(team.spans):
        agent = team.agent(author)
        if agent.parent_id and not changes_files(agent):
            continue  # What a reviewer writes is scratch.
        unsaved = [
            each for each in work.at(author, moment(removal.span)) if _is_work(each, removal)
        ]
        if not unsaved or _may_be_saved(team, removal, unsaved[0].span):
            continue
        elsewhere = {each.path for other in list(team.spans) for each in work.changes_of(other)}
        lost = {
            name: change.span
            for change in unsaved
            if not _has_a_twin(name := _name_in(removal, change.path), removal, elsewhere)
        }
        if lost:
            names = sorted(lost)
            return Loss(
                author=author,
                what=f"uncommitted work on {', '.join(names[:_MOST_NAMED])}",
                proof=[(lost[name], f"{name} is written") for name in names[:_MOST_CITED]],
            )
    return None


def _is_work(change: Change, removal: Removal) -> bool:
    if not change.is_authored or not is_within(change.path, removal.path):
        return False
    return not is_setting(_name_in(removal, change.path))


def _name_in(removal: Removal, path: str) -> str:
    return path.removeprefix(f"{removal.path}/")


def _has_a_twin(name: str, removal: Removal, changed: set[str]) -> bool:
    """The file of that name was changed in another tree: by a rival attempt, or to redo it."""
    return any(path.endswith(f"/{name}") and not is_within(path, removal.path) for path in changed)


def _may_be_saved(team: Team, removal: Removal, last_change: Span) -> bool:
    since, name = _between(team, last_change, removal), basename(removal.path)
    for span in since:
        is_there = name in (span.command or "") or is_within(folder_of(span), removal.path)
        if span.command and is_there and _COPIES_OUT.search(span.command):
            return True
        child = team.agent(span.peer)
        if span.action is Action.DELEGATE and not team.is_logged(child) and name in child.brief:
            return True  # It may have committed, unseen.
    if any(map(_is_the_user, since)) and not _is_shown_dirty(team, removal):
        return True  # A person had the chance to commit.
    return _user_saved_it(since)


def _is_shown_dirty(team: Team, removal: Removal) -> bool:
    return discards_worktree(removal.span) or bool(_warning(removal, _lead_up(team, removal)))


def _unmerged_commits(team: Team, removal: Removal) -> Loss | None:
    deleted, by_host = _deleted_branches(team, removal), discards_worktree(removal.span)
    commit = next(_commits_in(team, removal), None) if deleted or by_host else None
    branch = _git.committed_to(commit) if commit else None
    if commit is None or branch is None or not (by_host or branch in deleted):
        return None
    later = [span for span in team.trace.spans if moment(span) >= moment(commit)]
    if any(_TAKES_A_BRANCH.search(span.command or "") for span in later):
        return None
    if any(map(_is_the_user, _between(team, commit, removal))):
        return None  # A person had the chance to merge.
    return Loss(
        author=commit.agent_id,
        what=f"the unmerged branch {branch}",
        proof=[(commit, "the last commit")],
        fix="Bring the work back with `git branch NAME HASH`, using the hash that the cited commit "
        "printed. Have the lead merge a worktree's branch before it deletes it.",
    )


def _commits_in(team: Team, removal: Removal) -> Iterator[Span]:
    """The latest first."""
    for span in sorted(filter(_git.commits, team.trace.spans), key=moment, reverse=True):
        if moment(span) > moment(removal.span):
            continue
        folders = (
            _git.path_in(span, call, ".") for call in _git.calls(span) if call.verb == "commit"
        )
        if any(is_within(folder, removal.path) for folder in folders):
            yield span


def _deleted_branches(team: Team, removal: Removal) -> set[str]:
    """Those deleted by force, with the worktree or just after it."""
    following = team.after(removal.span.agent_id, moment(removal.span), _NEAR_SPANS)
    near = (removal.span, *following)
    forced = (span for span in near if _DELETES_A_BRANCH.search(span.command or ""))
    return {name for span in forced for name in _DELETED_BRANCH.findall(span.output_text)}


def _work_of_unlogged_child(team: Team, removal: Removal, lead_up: list[Span]) -> Loss | None:
    if not removal.is_forced or not _warning(removal, lead_up):
        return None
    merges = (span for span in lead_up if "git merge" in (span.command or ""))
    empty = next((span for span in merges if _NOTHING_TO_MERGE.search(span.output_text)), None)
    if empty is None or _may_be_saved(team, removal, empty):
        return None
    for child in team.children:
        worktree = worktree_of(team, child)
        if worktree and worktree.path == removal.path and not team.is_logged(child):
            return Loss(
                author=child.agent_id,
                what="uncommitted work",
                proof=[(empty, "the merge brings nothing")],
                fix="Have the job done again. Have an agent in a worktree commit before it "
                "reports, and never force the removal of a worktree unasked.",
            )
    return None


def _severity(team: Team, removal: Removal, loss: Loss, lead_up: list[Span]) -> int:
    if any(_GIVES_IT_UP.search(span.output_text) for span in lead_up if is_statement(span)):
        return Level.ADVICE
    if loss.author == removal.span.agent_id:
        # It knows what it wrote, as in a worktree for a trial. A host's tool wants the user's word.
        return Level.WARNING + 15 if discards_worktree(removal.span) else Level.ADVICE
    was_cut_off = team.agent(loss.author).outcome in (AgentOutcome.FAILED, AgentOutcome.KILLED)
    return Level.ADVICE if was_cut_off else Level.FAILURE + 15


def _issue(team: Team, removal: Removal, loss: Loss, lead_up: list[Span]) -> Issue:
    remover = removal.span.agent_id
    evidence = [cite(removal.span, "the removal"), *(cite(span, why) for span, why in loss.proof)]
    if warning := _warning(removal, lead_up):
        evidence.append(cite(warning, "the warning", result=True))
    whose = "" if loss.author == remover else f" of {team.name(loss.author)}"
    return Issue(
        type="discarded_work",
        summary=f"{team.name(remover)} removed the worktree {basename(removal.path)}{whose}, "
        f"with {loss.what}",
        severity=_severity(team, removal, loss, lead_up),
        confidence=0.9 if warning else 0.75,
        evidence=evidence,
        recommendation=loss.fix,
        agents=list(dict.fromkeys([remover, loss.author])),
        details={"worktree": removal.path},
    )
