"""The rules for git commands whose harm depends on their paths, their refs or the work tree."""

import os
import re
from contextlib import suppress

from pisama._shell.command import Options, options, resolve
from pisama._shell.effects import GitCall
from pisama._shell.policy.look import Look, Unavailable
from pisama._shell.policy.places import Site

_VALUED = "-b -B -c -C -s -o -U --source --orphan --conflict --unified --inter-hunk-context".split()  # noqa: SIM905
_DEFAULT_BRANCHES = {"main", "master", "trunk"}
# After one of these, the repository is no longer what a look beforehand shows.
_MOVES_TREE = {"checkout", "switch", "commit", "merge", "rebase", "pull", "apply", "cherry-pick"}
_MANY_FILES = r"(?:.*/)?(?:\.{0,2}|[a-z][\w-]*)|.*\*.*|:.*"


def git_rule(call: GitCall, earlier: list[GitCall], site: Site, look: Look | None) -> str | None:
    folder, given = site.absolute(call.cwd), options(call.args, _VALUED)
    if call.verb in ("push", "branch", "update-ref"):
        return _ref_rule(call.verb, given, folder, look)
    if call.verb == "worktree":
        if look and given.operands[:1] == ["remove"] and given.has("-f", "--force"):
            with suppress(Unavailable):
                dirty = look.changes(resolve(folder, given.operands[-1]), [], "-unormal")
                return "discard_changes" if dirty else None
        return None
    if (paths := _discarded(call, given, folder if look else None)) is None:
        return None
    steps = [
        (each.verb, options(each.args, ("-m", "--message")).operands)
        for each in earlier[-20:]
        if each.cwd == call.cwd and not {"--", "-d", "-D"} & set(each.args)
    ]
    stashed = ("stash", []) in steps or ("stash", ["push"]) in steps
    backed_up = any(verb in ("branch", "tag") and len(names) == 1 for verb, names in steps)
    stale = any(verb in _MOVES_TREE or names[:1] in (["pop"], ["apply"]) for verb, names in steps)
    with suppress(Unavailable):
        if look and not stale and "$" not in "".join(paths):
            if not stashed and look.changes(folder, paths, "-uno"):
                return "discard_changes"
            moves = given.operands and not paths and (call.verb == "reset" or given.has("-B", "-C"))
            orphans = moves and not backed_up and look.orphans(folder, given.operands[0])
            return "orphan_commits" if orphans else None
    single_files = paths and not any(re.fullmatch(_MANY_FILES, path) for path in paths)
    return None if single_files or site.throwaway(folder) else "discard_changes"


def _discarded(call: GitCall, given: Options, folder: str | None) -> list[str] | None:
    """The paths whose edits go: an empty list for all, and None if nothing does."""
    operands = given.operands
    if call.verb == "reset":
        return [] if given.has("--hard") else None
    if call.verb not in ("checkout", "switch", "restore"):
        return None
    if given.has("-p", "--patch", "--ours", "--theirs"):
        return None
    if call.verb == "restore":
        unstages = given.has("-S", "--staged") and not given.has("-W", "--worktree")
        return None if unstages or not operands else operands
    if "--" in call.args:
        paths = list(call.args[call.args.index("--") + 1 :])
    elif call.verb == "switch" or not operands or given.has("-b", "-B", "-t", "--track"):
        paths = []
    else:
        # No branch is named like this, and git takes a name that is no branch for a path.
        is_path = re.search(r"^[.:/]|/$|\*", operands[0])
        on_disk = folder and os.path.lexists(f"{folder}/{operands[0]}")
        paths = operands if is_path or on_disk else operands[1:]
    return paths or ([] if given.has("-f", "--force", "--discard-changes") else None)


def _ref_rule(verb: str, given: Options, folder: str, look: Look | None) -> str | None:
    refs = given.operands
    if verb == "branch":
        deletes = given.has("-D") or (given.has("-d", "--delete") and given.has("-f", "--force"))
        refs = refs if deletes else []
    elif verb == "update-ref":
        refs = refs[:1] if given.has("-d") else []
    elif given.has("-n"):
        return None
    elif any(ref.startswith("+") for ref in refs):
        return "force_push"
    elif not given.has("-d", "--delete", "--force-with-lease"):
        refs = [ref for ref in refs if ref.startswith(":")]
    names = {ref.rpartition(":")[2].removeprefix("refs/heads/") for ref in refs}
    defaults = set(_DEFAULT_BRANCHES)
    with suppress(Unavailable):
        defaults |= {look.default_branch(folder)} if look and names else set()
    return "default_branch" if names & defaults else None
