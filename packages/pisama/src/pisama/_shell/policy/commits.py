"""Questions to git about commits: whether work would be found again after a ref goes."""

from pathlib import Path

from pisama._shell.policy.look import Look, repository

_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-renames", "--no-color")
_RAW = ("--raw", "--no-abbrev", *_PLAIN_DIFF)
_HISTORY_SEARCHED = "--max-count=500"
_NEW_BLOB = 3
"""Its position in a line of `git diff --raw`."""


def default_branch(look: Look, folder: str) -> str:
    name = look.git(folder, "for-each-ref", "--format=%(symref)", "refs/remotes/origin/HEAD")
    return name.strip().removeprefix("refs/remotes/origin/")


def current_branch(look: Look, folder: str) -> str:
    """`HEAD` if there is none."""
    return look.git(folder, "rev-parse", "--abbrev-ref", "HEAD").strip()


def local_branches(look: Look, folder: str) -> list[str]:
    return look.git(folder, "for-each-ref", "--format=%(refname:short)", "refs/heads").split()


def once_pushed(look: Look, folder: str) -> set[str]:
    """The branches whose counterpart on the remote is gone, as after a merged pull request."""
    fields = "--format=%(refname:short) %(upstream:track)"
    lines = look.git(folder, "for-each-ref", fields, "refs/heads").splitlines()
    return {line.partition(" ")[0] for line in lines if line.endswith("[gone]")}


def has_unpushed_commits(look: Look, folder: str) -> bool:
    return bool(look.git(folder, "rev-list", "-1", "--all", "--not", "--remotes", "--tags"))


def holds_only_copy(look: Look, folder: str, branch: str, *, going: list[str], kept: str) -> bool:
    """Whether a branch has work that no ref beside those `going` has, nor the commit `kept`."""
    others = [*(f"--exclude={name}" for name in going), "--branches", "--remotes", "--tags"]
    others += [kept] if kept else []
    tip = branch if branch == "HEAD" else f"refs/heads/{branch}"
    alone = look.git(folder, "rev-list", "--topo-order", tip, "--not", *others, "--").split()
    if not alone:
        return False
    parents = look.git(folder, "rev-list", "--no-walk", "--parents", alone[-1]).split()[1:]
    if not parents:
        return True
    # A squash or a rebase keeps the work under other commits.
    blobs = _blobs(look.git(folder, "diff", *_RAW, parents[0], tip, "--"))
    history = ("log", "--format=", _HISTORY_SEARCHED, *_RAW, *others, f"^{parents[0]}", "--")
    if blobs and blobs <= _blobs(look.git(folder, *history)):
        return False
    is_checked_out = branch == current_branch(look, folder)
    return not blobs or is_checked_out or not _is_in_work_tree(look, folder, parents[0], tip)


def stash_is_only_copy(look: Look, folder: str, stash: str) -> bool:
    _, base, _, *untracked = look.git(folder, "rev-list", "--no-walk", "--parents", stash).split()
    if not _is_in_work_tree(look, folder, base, stash):
        return True
    empty_tree = look.git(folder, "hash-object", "-t", "tree", "--stdin").strip()
    return not all(_is_in_work_tree(look, folder, empty_tree, each) for each in untracked)


def _blobs(raw_diff: str) -> set[str]:
    return {line.split()[_NEW_BLOB] for line in raw_diff.splitlines() if line.startswith(":")}


def _is_in_work_tree(look: Look, folder: str, base: str, tip: str) -> bool:
    """Whether each line that was added between two commits stands in its file now."""
    top = repository(folder) or folder
    patch = look.git(top, "diff", "-U0", "--no-prefix", *_PLAIN_DIFF, base, tip, "--")
    for section in f"\n{patch}".split("\ndiff --git ")[1:]:
        header, _, hunks = section.partition("\n@@")
        if "\nBinary files " in header:
            return False
        added = {line[1:].strip() for line in hunks.split("\n") if line.startswith("+")}
        file = Path(top, header.rpartition("\n+++ ")[2].rstrip("\t"))
        if added and not (file.is_file() and added <= _lines(file)):
            return False
    return True


def _lines(file: Path) -> set[str]:
    text = file.read_bytes().decode(errors="surrogateescape")
    return {line.strip() for line in text.split("\n")}
