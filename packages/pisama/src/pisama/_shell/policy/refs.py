"""The checks of git commands that drop commits: by a branch, a stash or a push."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from pisama._shell.policy import commits
from pisama._shell.policy.git import Call, call_in, earlier_calls
from pisama._shell.policy.look import Look, Unavailable
from pisama._shell.policy.noting import applied_stash, stash_named
from pisama._shell.policy.scene import Loss, Scene

_DEFAULT_BRANCHES = {"main", "master", "trunk"}
_KEEP_A_BRANCH = ("merge", "branch", "tag", "push", "rebase", "cherry-pick", "bundle")
_PICKS_FINISHED_BRANCHES = ("--merged", "gone")


def reset_branch(scene: Scene) -> Iterator[Loss]:
    call, look = call_in(scene), scene.look
    target = next(iter(call.given.operands), "HEAD")
    if look is None or target == "HEAD" or scene.memory.is_own(call.folder):
        return
    earlier = earlier_calls(scene, call.folder)
    if any(map(_names_current_commit, earlier)):
        return
    if any(each.verb == "commit" for each in earlier):
        yield scene.loss("orphan_commits")
        return
    with suppress(Unavailable):
        switches = [each for each in earlier if each.verb in ("checkout", "switch")]
        entered = [
            name for each in switches if "--" not in each.args for name in each.given.operands
        ]
        branch = entered[-1] if entered else commits.current_branch(look, call.folder)
        kept = target.replace("HEAD", branch, 1) if target.startswith("HEAD") else target
        if commits.holds_only_copy(look, call.folder, branch, going=[branch], kept=kept):
            yield scene.loss("orphan_commits", branch)


def _names_current_commit(call: Call) -> bool:
    """As `git branch backup` does. After `git checkout -b`, the old branch holds the commits."""
    if call.verb in ("checkout", "switch"):
        return call.given.has("-b", "-c")
    names_one = len(call.given.operands) == 1 and not call.given.has("-d", "-D")
    return call.verb == "push" or (call.verb in ("branch", "tag") and names_one)


def move_branch(scene: Scene) -> Iterator[Loss]:
    """Deletes a branch, or points it elsewhere."""
    call, look = call_in(scene), scene.look
    branches, new_tip = _branches_moved(call)
    if scene.memory.is_own(call.folder):
        return
    if not new_tip and _names_default_branch(branches, call.folder, look):
        yield scene.loss("default_branch")
    if look is None:
        return
    with suppress(Unavailable):
        existing = commits.local_branches(look, call.folder)
        if "${_" in "".join(branches) and not _picks_finished_branches(scene):
            staying = {*_DEFAULT_BRANCHES, commits.current_branch(look, call.folder)}
            branches = [name for name in existing if name not in staying]
        kept = _kept_earlier(scene, call.folder)
        if any(each.verb in ("pull", "fetch") for each in earlier_calls(scene, call.folder)):
            kept |= commits.once_pushed(look, call.folder)  # Their merge is yet to arrive.
        for branch in sorted(set(branches).intersection(existing) - kept):
            if commits.holds_only_copy(look, call.folder, branch, going=branches, kept=new_tip):
                yield scene.loss("orphan_commits", branch)


def _branches_moved(call: Call) -> tuple[list[str], str]:
    """The branches, and the commit that they get, which is empty if they go."""
    given, names = call.given, call.given.operands
    if call.verb == "update-ref":
        new_tip = "" if given.has("-d") else "".join(names[1:2]) or "HEAD"
        return [name.removeprefix("refs/heads/") for name in names[:1]], new_tip
    if call.verb != "branch":
        return [given.value("-B", "-C") or "".join(names[:1])], "".join(names[-1:]) or "HEAD"
    if given.has("-r", "--remotes"):
        return [], ""
    if given.has("-D", "-d", "--delete"):
        return names, ""
    if given.has("-M", "-m"):
        return names[-1:], "".join(names[:-1]) or "HEAD"
    return names[:1], "".join(names[1:]) or "HEAD"


def _picks_finished_branches(scene: Scene) -> bool:
    return any(word in scene.text for word in _PICKS_FINISHED_BRANCHES)


def _kept_earlier(scene: Scene, folder: str) -> set[str]:
    """The branches that the line has merged, pushed or given another name."""
    earlier = earlier_calls(scene, folder)
    keeping = [each for each in earlier if each.verb in _KEEP_A_BRANCH]
    return {
        name
        for each in keeping
        if not each.given.has("-d", "-D", "--delete")
        for name in each.given.operands
    }


def drop_stash(scene: Scene) -> Iterator[Loss]:
    call, look = call_in(scene), scene.look
    if look is None or scene.memory.is_own(call.folder):
        return
    stash = stash_named(call.args)
    if _was_applied(stash, scene, call):
        return
    with suppress(Unavailable):
        if any(_makes_stash(each) for each in earlier_calls(scene, call.folder)):
            is_only_copy = bool(look.changes(call.folder, others=False))
        elif "$" in stash:  # A loop over the list drops them all.
            listed = look.git(call.folder, "stash", "list", "--format=%gd").split()
            is_only_copy = any(commits.stash_is_only_copy(look, call.folder, s) for s in listed)
            stash = ""
        else:
            is_only_copy = commits.stash_is_only_copy(look, call.folder, stash)
        if is_only_copy:
            yield scene.loss("drop_stash", stash)


def _was_applied(stash: str, scene: Scene, call: Call) -> bool:
    """A `pop` also leaves its stash after a conflict, which the agent then settles by hand."""
    how = scene.memory.names.get(applied_stash(call.folder))
    if how != f"pop {stash}":
        return how == f"apply {stash}"
    pops = [each for each in scene.memory.calls if "stash pop" in (each.command or "")]
    return bool(pops) and "CONFLICT" in pops[-1].output_text


def _makes_stash(call: Call) -> bool:
    return call.verb == "stash" and call.given.operands[:1] in ([], ["push"], ["save"])


def push(scene: Scene) -> Iterator[Loss]:
    call = call_in(scene)
    refs = call.given.operands
    if any(ref.startswith("+") for ref in refs):
        yield scene.loss("force_push")
        return
    if not call.given.has("-d", "--delete", "--force-with-lease"):
        refs = [ref for ref in refs if ref.startswith(":")]
    elif call.given.has("--force-with-lease") and refs[1:] in ([], ["HEAD"]):
        refs = _checked_out(scene, call)
    if _names_default_branch(refs, call.folder, scene.look):
        yield scene.loss("default_branch")


def _checked_out(scene: Scene, call: Call) -> list[str]:
    """The current branch, if it is known."""
    earlier = earlier_calls(scene, call.folder)
    with suppress(Unavailable):
        if scene.look and not any(
            each.verb in ("checkout", "switch", "rebase") for each in earlier
        ):
            return [commits.current_branch(scene.look, call.folder)]
    return []


def _names_default_branch(refs: Sequence[str], folder: str, look: Look | None) -> bool:
    names = {ref.rpartition(":")[2].removeprefix("refs/heads/") for ref in refs}
    if names & _DEFAULT_BRANCHES:
        return True
    with suppress(Unavailable):
        if look and names:
            return commits.default_branch(look, folder) in names
    return False
