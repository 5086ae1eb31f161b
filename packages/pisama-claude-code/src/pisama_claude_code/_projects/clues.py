"""What a log shows of the repository in whose folder it was written."""

import re
from collections.abc import Iterator
from hashlib import blake2b

import msgspec

from pisama.plugin import Span, Trace, mask
from pisama_claude_code._projects.git import remote_name

_TELLING = re.compile(r"\b(?:push|pull|fetch|remote|worktree|log|commit)\b")
_PUSHED = re.compile(r"^To (\S+)$", re.M)
_FETCHED = re.compile(r"^From (\S+)\n(?: .*\n)*? .*-> origin/", re.M)
_LISTED = re.compile(r"^origin\t(\S+) \(fetch\)", re.M)
_WORKTREE = re.compile(r"^(?:worktree (.+)|(/.*?) +(?:[\da-f]{7,40} [\[(]|\(bare\)).*)$", re.M)
_COMMIT = re.compile(r"^(?:\[\S+ )?([\da-f]{7})[\da-f]*\]? (?:\([^()\n]*\) )?(.{8})", re.M)
_MOST_COMMITS = 100


class Clues(msgspec.Struct, omit_defaults=True):
    folder: str = ""
    """Where the session was started."""
    origins: list[str] = []
    worktrees: list[str] = []
    """As git listed them, the main one first."""
    commits: list[int] = []
    """A checksum of the id and the subject of some commits of its history."""


def clues_in(trace: Trace) -> Clues:
    folder = str(trace.metadata.custom.get("cwd") or "")
    clues = Clues(mask(folder))
    for call in trace.calls:
        if not (call.command and "git" in call.command and _TELLING.search(call.command)):
            continue
        output = call.output_text
        wants_commits = len(clues.commits) < _MOST_COMMITS
        shapes = (_PUSHED, _FETCHED, _LISTED, _WORKTREE, *([_COMMIT] if wants_commits else []))
        if any(shape.search(output) for shape in shapes):
            _note(clues, _asked_of(folder, call), output)
    clues.origins = list(dict.fromkeys(map(mask, clues.origins)))
    return clues


def _note(clues: Clues, asked: dict[str, list[str]], output: str) -> None:
    clues.origins += filter(None, map(remote_name, _origins(asked, output)))
    if asked.get("worktree") == ["list"]:
        listed = [mask("".join(found)) for found in _WORKTREE.findall(output)]
        clues.worktrees = max(clues.worktrees, listed, key=len)
    if asked.keys() & {"log", "commit"}:
        clues.commits = list(dict.fromkeys([*clues.commits, *_commits(output)]))[:_MOST_COMMITS]


def _commits(output: str) -> Iterator[int]:
    for found in _COMMIT.findall(output):
        checksum = blake2b("".join(found).encode(errors="replace"), digest_size=7)
        yield int.from_bytes(checksum.digest(), "big")


def _origins(asked: dict[str, list[str]], output: str) -> Iterator[str]:
    """Not another remote, such as that of a deployment, a template or a library."""
    if "push" in asked and asked["push"][:1] in ([], ["origin"]):
        yield from _PUSHED.findall(output)
    if asked.keys() & {"fetch", "pull"}:
        yield from _FETCHED.findall(output)
    if "remote" in asked:
        yield from _LISTED.findall(output)


def _asked_of(folder: str, call: Span) -> dict[str, list[str]]:
    """The operands by verb of a line's git commands. Nothing if any of them ran elsewhere.

    Even a folder inside this one may be a clone of something else.
    """
    from pisama.plugin.calls import git_call, resolve, simple_commands

    asked: dict[str, list[str]] = {}
    for command in simple_commands(call.command or ""):
        if git := git_call(command):
            where = resolve(call.cwd or folder, git.cwd)
            operands = [word for word in git.args if not word.startswith("-")]
            is_elsewhere = command.remote or where != resolve(folder, ".")
            is_second_push = git.verb == "push" and "push" in asked
            if is_elsewhere or is_second_push or git.verb in ("clone", "submodule"):
                return {}
            asked[git.verb] = operands
    return asked
