"""How hosts make and name git worktrees. Any format can hold these calls and paths."""

import os

from pisama._model.patterns import LazyPattern
from pisama._model.span import Span, SpanStatus

ENTER, EXIT = "EnterWorktree", "ExitWorktree"
HOST_FOLDER = "/.claude/worktrees/"
"""Inside a checkout, where a host puts the worktrees that it makes."""

_NESTED = LazyPattern(r"(.+)/(?:\.claude/|\.)worktrees/[^/]+")
_HOME = LazyPattern(r"(?:[A-Za-z]:)?/(?:root|(?:home|Users)/[^/]+)")
_NAMED_IN_ANSWER = LazyPattern(r"worktree at [“\"]?([^\n]{1,500}?)[”\"]?(?: on branch|\. |\.?$)")
_ANSWER_LENGTH = 1_000
_SETTINGS = LazyPattern(r"^\.(?!github/)[^/]+/|(?:^|/)(?:node_modules/|\.env[^/]*$)|\.local\.")


def nested_worktree(path: str) -> tuple[str, str] | None:
    """The worktree that holds a path and the checkout that holds the worktree, by their names."""
    found = _NESTED.match(path) if "worktrees/" in path else None
    if found is None or _HOME.fullmatch(found[1]):
        return None
    return found[0], found[1]


def linked_worktree(folder: str) -> tuple[str, str] | None:
    """The worktree that holds a folder on this machine and its main checkout, as git notes them."""
    while not os.path.lexists(f"{folder}/.git"):
        if folder == (folder := os.path.dirname(folder)):
            return None
    try:
        with open(f"{folder}/.git", encoding="utf-8", errors="replace") as link:
            target = link.readline(_ANSWER_LENGTH).removeprefix("gitdir:").strip()
    except OSError:  # It is a folder in the main checkout itself.
        return None
    checkout, is_linked, _ = target.rpartition("/.git/worktrees/")
    placed = os.path.normpath(os.path.join(folder, checkout)).replace(os.sep, "/")
    return (folder.replace(os.sep, "/"), placed) if is_linked else None


def worktree_named_by(call: Span) -> str | None:
    """The worktree that a host's tool entered or removed."""
    if call.name not in (ENTER, EXIT) or call.status is not SpanStatus.OK:
        return None
    found = _NAMED_IN_ANSWER.search(call.output_text[:_ANSWER_LENGTH])
    return found[1] if found else None


def discards_worktree(call: Span) -> bool:
    """The host's tool removed a worktree, and says that changes or commits went with it."""
    return call.name == EXIT and call.status is SpanStatus.OK and "Discarded" in call.output_text


def warns_of_unsaved_work(call: Span) -> bool:
    """Git or the host's tool declined to remove a worktree."""
    text = call.output_text[:_ANSWER_LENGTH]
    return "contains modified or untracked files" in text or "will discard this work" in text


def is_setting(path_in_checkout: str) -> bool:
    """A file of a tool or of this machine, which is no part of anybody's work on the project."""
    return bool(_SETTINGS.search(path_in_checkout))
