"""What a call's git commands do to the working tree and the stash."""

from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

from pisama._detectors.teams._changes import is_within, locate
from pisama._model import Span, SpanStatus
from pisama._model.patterns import AnyPattern, LazyPattern

if TYPE_CHECKING:
    from pisama._shell.effects import GitCall

_MOVING_VERB = AnyPattern(
    *(
        rf"{verb}(?<!\w{verb})\b"
        for verb in ("stash", "reset", "clean", "checkout", "switch", "restore")
    )
)
_COMMIT = LazyPattern(r"\bgit\b.{0,200} commit\b")
_COMMIT_MADE = LazyPattern(r"(?m)^\[(\S+) (?:\(root-commit\) )?[\da-f]{7,40}\] ")
_ADDS_NAMED_FILES = LazyPattern(r"\bgit add (?!-[Au]\b|--all|\.(?: |$))")
_STAYED = LazyPattern(r"Already on |would be overwritten by checkout|error: pathspec")
_CHECKED_OUT_PATHS = LazyPattern(r"Updated \d+ paths? from")
_MOVED = LazyPattern(r"Switched to |Saved working directory|HEAD is now at|(?m:^Removing )")
_ENTRY_BELOW_THE_TOP = LazyPattern(r"[1-9$]")
_LISTED_CHANGE = LazyPattern(
    r"(?m)(?:(?:modified|new file): +|^ ?(?:[AM]{1,2}|\?\?)[ \t]{1,2})(\S+)"
)
_HARMLESS_CLEAN = LazyPattern(r"-\w*[nX]\w*|--dry-run")
"""A dry run, or one that removes ignored files alone."""
_FILE_ENDING = LazyPattern(r"\.[a-z]+$|/$")
_FORCE = {"-f", "--force", "--discard-changes"}
_WORKTREE_FOLDER = LazyPattern(r"worktree[^/]*/")
_NEW_BRANCH_FLAGS = {"-b", "-B", "-c", "-C"}
_WITH_UNTRACKED = {"-u", "--include-untracked", "-a", "--all"}
_WITH_IGNORED = LazyPattern(r"-\w*x\w*|-a|--all")
_WHOLE_TREE = ["."]
_ERROR_LENGTH = 200


class Effect(Enum):
    STASH = "stash"
    DISCARD = "discard"
    CLEAN = "clean"
    SWITCH = "switch"


class Move(NamedTuple):
    """A git command that changes the uncommitted state of files, or the branch under them."""

    span: Span
    verb: str
    effect: Effect
    roots: list[str]
    takes_untracked: bool
    operands: tuple[str, ...] = ()
    """Where each of its other words would point, if it is a path."""
    takes_ignored: bool = False
    is_of_whole_tree: bool = False
    """It reaches above its folder, to the top of the working tree."""

    def takes(self, *, is_untracked: bool | None) -> bool:
        """Whether it takes such a file. `None` is for one that git may or may not know."""
        if is_untracked is None:
            return True
        return self.takes_untracked if is_untracked else self.effect is not Effect.CLEAN

    @property
    def is_confirmed(self) -> bool:
        """Git itself says that it moved something."""
        return bool(_MOVED.search(self.span.output_text))


def calls(span: Span) -> list["GitCall"]:
    from pisama._shell.effects import git_calls

    return git_calls(span.command or "")


def may_move_files(span: Span) -> bool:
    """A quick test, before the parser's."""
    if not span.command or "git" not in span.command:
        return False
    return took_effect(span) and bool(_MOVING_VERB.search(span.command))


def took_effect(span: Span) -> bool:
    """A line that fails may have run its git command first, unless git itself gave up."""
    if span.failed:
        return "fatal:" not in span.output_text[:_ERROR_LENGTH]
    return span.status is SpanStatus.OK


def commits(span: Span) -> bool:
    return bool(span.command and _COMMIT.search(span.command))


def has_committed(span: Span) -> bool:
    """A line may fail after its commit was made."""
    return span.status is SpanStatus.OK or committed_to(span) is not None


def committed_to(span: Span) -> str | None:
    """The branch, as `git commit` prints it."""
    printed = _COMMIT_MADE.search(span.output_text)
    return printed[1] if printed else None


def may_commit(commit: Span, name: str) -> bool:
    """Whether a commit may hold the file of this name."""
    command = commit.command or ""
    return name in command or name in commit.output_text or not _ADDS_NAMED_FILES.search(command)


def switches_branch(span: Span) -> bool:
    """By git's answer or, for a call that has none yet, by its words."""
    if span.output_data:
        return "Switched to " in span.output_text
    return any(_effect(call, "")[0] is Effect.SWITCH for call in calls(span))


def saved_nothing(span: Span) -> bool:
    return "No local changes to save" in span.output_text


def listed_as_changed(span: Span) -> list[str]:
    """The files of a status, which `git stash pop` and `git checkout` print too."""
    return _LISTED_CHANGE.findall(span.output_text)


def stash_verb(call: "GitCall") -> str | None:
    if call.verb != "stash":
        return None
    first = call.args[0] if call.args else "push"
    return "push" if first == "save" or first.startswith("-") else first


def restores_a_stash(call: "GitCall") -> bool:
    return stash_verb(call) in ("pop", "apply")


def names_an_entry(call: "GitCall") -> bool:
    return any(map(_ENTRY_BELOW_THE_TOP.search, call.args))


def moves(span: Span) -> list[Move]:
    found = []
    for call in calls(span):
        effect, paths = _effect(call, span.output_text)
        if effect and paths and not _changed_nothing(span, effect):
            stashes_all = effect is Effect.STASH and not _WITH_UNTRACKED.isdisjoint(call.args)
            move = Move(
                span=span,
                verb=call.verb,
                effect=effect,
                roots=[path_in(span, call, path) for path in paths],
                takes_untracked=stashes_all or effect in (Effect.CLEAN, Effect.SWITCH),
                operands=tuple(path_in(span, call, word) for word in call.args),
                takes_ignored=any(map(_WITH_IGNORED.fullmatch, call.args)),
                is_of_whole_tree=paths is _WHOLE_TREE and effect is not Effect.CLEAN,
            )
            found.append(move)
    return found


def is_in_tree(path: str, roots: list[str]) -> bool:
    """A worktree that lies inside a root is a tree of its own."""
    inner = (path.removeprefix(root) for root in roots if is_within(path, root))
    return any(not _WORKTREE_FOLDER.search(rest) for rest in inner)


def path_in(span: Span, call: "GitCall", word: str) -> str:
    """Where an operand of a git command points."""
    from pisama._shell.command import resolve

    return locate(span, resolve(call.cwd, word))


def _changed_nothing(span: Span, effect: Effect) -> bool:
    if effect is Effect.SWITCH:
        return bool(_STAYED.search(span.output_text))
    return effect is Effect.STASH and saved_nothing(span)


def _effect(call: "GitCall", output: str) -> tuple[Effect | None, list[str]]:
    verb, args = call.verb, call.args
    flags = {arg for arg in args if arg.startswith("-")}
    operands = [arg for arg in args if arg not in flags]
    named = list(args[args.index("--") + 1 :]) if "--" in args else []
    if stash_verb(call) == "push":
        return Effect.STASH, named or _pushed_paths(args) or _WHOLE_TREE
    if verb == "reset" and flags & {"--hard", "--merge"}:
        return Effect.DISCARD, _WHOLE_TREE
    if verb == "clean" and not any(map(_HARMLESS_CLEAN.fullmatch, flags)):
        return Effect.CLEAN, operands or _WHOLE_TREE
    if verb == "restore":
        only_unstages = "--staged" in flags and "--worktree" not in flags
        return Effect.DISCARD, [] if only_unstages else operands
    if verb not in ("checkout", "switch"):
        return None, []
    if flags & _FORCE and not named and not _files_among(operands, output):
        return Effect.DISCARD, _WHOLE_TREE
    if not operands:
        return None, []
    if flags & _NEW_BRANCH_FLAGS:
        starts_here = operands[1:] in ([], ["HEAD"])
        return Effect.SWITCH, [] if starts_here else _WHOLE_TREE
    if files := named or _files_among(operands, output):
        return Effect.DISCARD, files
    return Effect.SWITCH, _WHOLE_TREE


def _pushed_paths(args: tuple[str, ...]) -> list[str]:
    from pisama._shell.command import options

    return options(args[1:], ("-m", "--message")).operands if args[:1] == ("push",) else []


def _files_among(operands: list[str], output: str) -> list[str]:
    """`git checkout` takes a branch or paths, and only its answer is sure to tell which."""
    if _CHECKED_OUT_PATHS.search(output):
        return operands
    return [each for each in operands if each in (".", "*") or _FILE_ENDING.search(each)]
