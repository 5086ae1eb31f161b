"""Git commands that change the ground under another agent."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

from pisama._detectors._briefs import basename, changes_files, shares_tree
from pisama._detectors._changes import changes, locate
from pisama._detectors._testimony import ANOTHER, done_by_another, testimony
from pisama._model import Action, Agent, Issue, Span, SpanStatus, Trace, detector
from pisama._model.team import Team, moment
from pisama._text.evidence import cite

if TYPE_CHECKING:
    from pisama._shell.effects import GitCall

_VERBS = r"\b(?:stash|reset|clean|checkout|switch|restore)\b"
_History = list[tuple[Span, str | None]]
"""The paths that an agent changes, in order, with `None` for a commit."""
_LATEST_CHANGES = 64
_NOTHING_SAVED = "No local changes to save"
_TOOK = r"\b(?:popped|applied|picked up|pulled in|grabbed|restored|swapped|dropped|belonged to)\b"
_TOLD = (
    rf"{_TOOK}.{{0,80}}{ANOTHER}.{{0,60}}stash|stash.{{0,100}}{_TOOK}.{{0,60}}{ANOTHER}"
    rf"|{_TOOK}.{{0,40}}stash.{{0,40}}{ANOTHER}|\bstash[ -](?:pop )?(?:race|collision|mix-?up)|"
    + done_by_another("stashed|switched|reset|wiped|reverted|lost")
)


@detector(fix="Give parallel agents their own worktrees, and have them commit instead of stashing.")
def shared_git_state(trace: Trace) -> Iterator[Issue]:
    """A git command that moves or discards files while another agent works on them.

    Catches: a stash, hard reset, clean, restore or branch switch in the working tree of another
    live agent; one agent popping another's stash, which all worktrees of a repository share.

    Proof: the command and the other agent's uncommitted change in that tree or, where its calls
    are not logged, a brief that has it change files there. For a stash, the order of all pushes
    and pops. Failing these, an agent's own statement that it happened.

    Leaves alone: the same commands when no other agent is at work or in a separate worktree, a
    new branch from the current commit, and a restore of files that no other agent changed.
    """
    team = Team(trace)
    team.require_order()
    runs = [s for s in trace.spans if s.command and "git" in s.command and _may_move(s)]
    issues: dict[frozenset[str], Issue] = {}
    for issue in (*_crossed_stashes(team, runs), *_under_others(team, runs)):
        first = issues.setdefault(frozenset(issue.agents), issue)
        if first is not issue:
            first.evidence.append(issue.evidence[0])
    yield from issues.values()
    if not issues:
        yield from testimony(team, "shared_git_state", ("stash", "switched", "git reset"), _TOLD)


def _may_move(span: Span) -> bool:
    ran = span.status is SpanStatus.OK or (span.failed and "fatal:" not in span.output_text[:200])
    return ran and bool(re.search(_VERBS, span.command or ""))


def _git(span: Span) -> list["GitCall"]:
    from pisama._shell.effects import git_calls

    return git_calls(span.command or "")


def _stash_verb(call: "GitCall") -> str | None:
    if call.verb != "stash":
        return None
    pushes = not call.args or call.args[0] == "save" or call.args[0].startswith("-")
    return "push" if pushes else call.args[0]


def _crossed_stashes(team: Team, runs: list[Span]) -> Iterator[Issue]:
    stashing = [span for span in runs if "stash" in (span.command or "")]
    if len({span.agent_id for span in stashing}) < 2:
        return
    stack: list[Span] = []
    pushed: dict[str, Span] = {}
    for span in sorted(stashing, key=moment):
        for call in _git(span):
            if (verb := _stash_verb(call)) == "push":
                pushed[span.agent_id] = span
                stack += [] if _NOTHING_SAVED in span.output_text else [span]
            elif verb in ("pop", "apply", "drop") and stack:
                own, top = pushed.pop(span.agent_id, None), stack[-1]
                if any(re.search(r"[1-9$]", arg) for arg in call.args):
                    top = own or top  # It chose an entry.
                if own and top.agent_id != span.agent_id and not _got_its_own(team, span, own):
                    yield _crossed(team, span, own, top)
                elif own in stack:
                    top = own
                if verb != "apply" and top in stack:
                    stack.remove(top)


def _got_its_own(team: Team, pop: Span, push: Span) -> bool:
    """The pop lists a file that this agent changed: the stashes are in different repositories."""
    earlier = team.before(push.agent_id, moment(push))
    names = {basename(change.path) for span in earlier for change in changes(span)}
    listed = re.findall(r"(?:modified|new file): +(\S+)", pop.output_text)
    return bool(listed) and names >= set(map(basename, listed))


def _crossed(team: Team, pop: Span, own: Span, top: Span) -> Issue:
    summary = f"{team.name(pop.agent_id)} took the stash of {team.name(top.agent_id)} for its own"
    evidence = [cite(pop, "the pop"), cite(top, "the stash on top"), cite(own, "its own stash")]
    agents = [pop.agent_id, top.agent_id]
    return Issue("shared_git_state", summary, 70, 0.85, evidence, None, "open", agents)


def _under_others(team: Team, runs: list[Span]) -> Iterator[Issue]:
    history = cache(partial(_history, team))
    for span in runs:
        others = list(team.alongside(span))
        calls = _git(span) if others else []
        for call in calls:
            if (scope := _scope(call)) is None or _NOTHING_SAVED in span.output_text:
                continue
            roots = [locate(span, f"{call.cwd}/{each}") for each in scope]
            for other in others:
                if exposed := _exposed(team, other, history(other.agent_id), span, roots):
                    put_back = any(_stash_verb(each) in ("pop", "apply") for each in calls)
                    yield _under(team, span, call, other, exposed, put_back and not span.failed)
                    break


def _scope(call: "GitCall") -> list[str] | None:
    """The paths whose uncommitted state a command changes; `None` if it changes none."""
    verb, args = call.verb, call.args
    flags = {arg for arg in args if arg.startswith("-")}
    operands = [arg for arg in args if arg not in flags]
    paths = list(args[args.index("--") + 1 :]) if "--" in args else None
    if _stash_verb(call) == "push" or (verb == "reset" and flags & {"--hard", "--merge"}):
        return paths or ["."]
    if verb == "clean" and not any(re.fullmatch(r"-\w*[nX]\w*|--dry-run", arg) for arg in flags):
        return operands or ["."]
    if verb == "restore" and ("--staged" not in flags or "--worktree" in flags):
        return operands
    if verb in ("checkout", "switch") and operands:
        if flags & {"-b", "-B", "-c", "-C"}:
            return ["."] if operands[1:] not in ([], ["HEAD"]) else None
        return paths or [each for each in operands if re.search(r"\.[a-z]+$", each)] or ["."]
    return None


def _history(team: Team, agent_id: str) -> _History:
    history: _History = []
    for span in team.spans[agent_id]:
        if span.command and re.search(r"\bgit\b.{0,200} commit\b", span.command):
            history.append((span, None))
        elif span.status is SpanStatus.OK:
            history += [(span, change.path) for change in changes(span)]
    return history


def _exposed(
    team: Team, other: Agent, history: _History, span: Span, roots: list[str]
) -> Span | None:
    """The other agent's uncommitted change under the roots or, failing its log, its spawn."""

    def within(path: str) -> bool:
        inner = (path.removeprefix(root) for root in roots if f"{path}/".startswith(f"{root}/"))
        return any("worktree" not in rest for rest in inner)

    if not team.spans[other.agent_id]:
        spawn = team.spawn(other)
        there = spawn and within(locate(spawn, "."))
        return spawn if there and shares_tree(other) and changes_files(other) else None
    stop = bisect_right(history, moment(span), key=lambda entry: moment(entry[0]))
    for earlier, path in reversed(history[max(stop - _LATEST_CHANGES, 0) : stop]):
        if path is None:
            break
        if within(path):
            return earlier
    return None


def _under(
    team: Team, span: Span, call: "GitCall", other: Agent, exposed: Span, put_back: bool
) -> Issue:
    proven = exposed.action is not Action.DELEGATE
    actor, name = team.name(span.agent_id), team.name(other.agent_id)
    return Issue(
        "shared_git_state",
        f"{actor} ran git {call.verb} in the tree where {name} was changing files",
        65 if proven and not put_back else 45,
        0.85 if proven else 0.65,
        [cite(span, "the command"), cite(exposed, f"the work of {team.name(other.agent_id)}")],
        None,
        "recovered" if put_back else "open",
        [span.agent_id, other.agent_id],
    )
