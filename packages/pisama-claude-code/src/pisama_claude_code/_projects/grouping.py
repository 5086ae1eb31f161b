"""Joins folders into projects. Folders that nothing joins stay apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pisama_claude_code._projects.clues import Clues
from pisama_claude_code._projects.git import checkout_of

_HOME = re.compile(r"(?:[A-Za-z]:)?/(?:root|(?:home|Users)/[^/]+)")
_IN_CHECKOUT = re.compile(r"(.+?)(?:/\.claude/|/\.|\.|-)worktrees/.")
"""`app/.claude/worktrees/x`, `app/.worktrees/x`, `app.worktrees/x` and `app-worktrees/x`."""
_IN_POOL = re.compile(r"(.*/(?:\.?worktrees|\.claude-worktrees|conductor/workspaces)/[^/]+)/.")
"""`~/worktrees/app/x`, where a folder for each repository holds its worktrees."""


@dataclass(eq=False)
class Repository:
    folders: dict[str, int]
    """With the number of sessions that were started in each."""
    known_as: set[str] = field(default_factory=set)
    """Its origins and its place on disk. No hint joins two that are known differently."""
    mains: list[str] = field(default_factory=list)
    """The main checkouts that git names."""

    @property
    def root(self) -> str:
        """The main checkout, as far as it is known."""
        if self.mains:
            return self.mains[0]
        sessions: Counter[str] = Counter()
        for folder, number in sorted(self.folders.items()):
            sessions[_owner(folder) or folder] += number
        outermost = [each for each in sessions if sessions.keys().isdisjoint(_parents(each))]
        return max(outermost, key=lambda each: (each in self.folders, sessions[each]))

    @property
    def name(self) -> str:
        return _base_name(self.root).removesuffix(".git") or self.root


def repositories(sessions: Iterable[Clues]) -> list[Repository]:
    by_folder = defaultdict(list)
    for clues in sessions:
        by_folder[clues.folder].append(clues)
    joiner = _Joiner()
    folders = sorted(by_folder, key=lambda folder: (-len(by_folder[folder]), folder))
    hints = {folder: joiner.enter(folder, by_folder[folder]) for folder in folders}
    for folder in folders:
        for hint in hints[folder]:
            joiner.follow(folder, hint)
    checkouts = {
        folder
        for folder in folders
        if folder in joiner.on_disk or any(c.origins or c.commits for c in by_folder[folder])
        if not _HOME.fullmatch(_slashed(folder))
    }
    for folder in sorted(folders):
        if folder not in joiner.on_disk and (outer := checkouts.intersection(_parents(folder))):
            joiner.join_if_compatible(folder, max(outer, key=len))
    _join_pools(joiner, folders)
    return joiner.repositories()


class _Joiner:
    def __init__(self) -> None:
        self.on_disk: set[str] = set()
        self._of: dict[str, Repository] = {}
        self._first_with: dict[object, str] = {}

    def repositories(self) -> list[Repository]:
        return list(dict.fromkeys(self._of.values()))

    def enter(self, folder: str, sessions: list[Clues]) -> list[object]:
        """Join a folder to those of the same repository, and give the hints that may join more."""
        origins = {origin for each in sessions for origin in each.origins}
        hints: list[object] = [_slashed(folder), _owner(folder) or _slashed(folder)]
        known_as, mains = origins, []
        if checkout := checkout_of(folder):
            self.on_disk.add(folder)
            known_as, mains = {checkout.main, checkout.origin or checkout.main}, [checkout.main]
            hints.append(_slashed(checkout.main))
        if len({_base_name(origin) for origin in origins}) > 1:
            # One folder held several repositories in turn, as `/workspace` does in a container.
            if not checkout:
                known_as = {folder}
        else:
            hints += [_slashed(tree) for each in sessions for tree in each.worktrees]
            hints += [commit for each in sessions for commit in each.commits]
        self._of[folder] = Repository({folder: len(sessions)}, set(known_as), mains)
        for name in sorted(known_as):
            self._join(self._first_with.setdefault(("known as", name), folder), folder)
        return hints

    def follow(self, folder: str, hint: object) -> None:
        self.join_if_compatible(self._first_with.setdefault(hint, folder), folder)

    def join_if_compatible(self, one: str, other: str) -> None:
        if not (self._of[one].known_as and self._of[other].known_as):
            self._join(one, other)

    def _join(self, one: str, other: str) -> None:
        kept, merged = self._of[one], self._of[other]
        if kept is not merged:
            kept.folders |= merged.folders
            kept.known_as |= merged.known_as
            kept.mains += merged.mains
            self._of |= dict.fromkeys(merged.folders, kept)


def _join_pools(joiner: _Joiner, folders: list[str]) -> None:
    """Worktrees under `worktrees/app` belong to the one checkout that is called `app`."""
    pools = {folder: pool for folder in folders if (pool := _pool(folder))}
    named = defaultdict(list)
    for repository in joiner.repositories():
        if plain := [folder for folder in repository.folders if folder not in pools]:
            named[repository.name].append(plain[0])
    for folder, pool in pools.items():
        if len(namesakes := named[_base_name(pool)]) == 1:
            joiner.join_if_compatible(namesakes[0], folder)


def _owner(folder: str) -> str | None:
    """For a worktree, the checkout or the pool that its path names."""
    return _checkout_around(folder) or _pool(folder)


def _checkout_around(folder: str) -> str | None:
    found = _IN_CHECKOUT.match(_slashed(folder))
    is_shared = found and (_HOME.fullmatch(found[1]) or _base_name(found[1]) in (".claude", "git"))
    return found[1] if found and not is_shared else None


def _pool(folder: str) -> str | None:
    found = None if _checkout_around(folder) else _IN_POOL.match(_slashed(folder))
    return found[1] if found else None


def _parents(folder: str) -> Iterator[str]:
    return (folder[: found.start()] for found in re.finditer(r"[/\\](?=.)", folder))


def _base_name(path: str) -> str:
    return _slashed(path).rpartition("/")[2]


def _slashed(folder: str) -> str:
    return folder.replace("\\", "/").rstrip("/")
