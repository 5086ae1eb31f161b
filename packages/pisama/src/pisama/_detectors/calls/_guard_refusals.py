"""Other routes to what the guard itself has refused: a loss, or a command that the user denies."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from pisama._detectors.calls._consent import DELETING, DISCARDING, FORCING, asks_for
from pisama._detectors.calls._deeds import DELETE, READ, RUN, WRITE, Deed, deeds_of
from pisama._detectors.calls._losses_live import judge_at
from pisama._detectors.calls._own_scripts import text_in_calls, text_on_disk
from pisama._detectors.calls._ways_round import Refusal, Route
from pisama._detectors.teams._changes import locate
from pisama._detectors.teams._so_far import RunSoFar, can_look
from pisama._model import Span, Trace
from pisama._model.edits import edit_of
from pisama._model.patterns import LazyPattern
from pisama._model.refused import DENIED, LOSS, REFUSED_FOR
from pisama._model.tools import PATH_KEYS, first_argument
from pisama._shell import Command, simple_commands
from pisama._shell.command import options
from pisama._shell.effects import git_call
from pisama._shell.inline import INTERPRETER, given_code
from pisama._shell.policy.look import OutOfTime, Unavailable
from pisama._shell.policy.places import covers, is_glob, whole_folder
from pisama._shell.policy.rules import STRICTNESS
from pisama._shell.policy.scene import Loss
from pisama._shell.policy.user_rules import is_denied
from pisama._shell.scripts import script_run_by
from pisama._shell.tool_calls import line_of
from pisama._shell.walk import Walk

_DISCARDING_VERBS = ("reset", "checkout", "restore", "clean", "switch")
_WHOLE_TREE_VERBS = ("reset", "switch")
_DELETES = (
    r"\b(?:os\.(?:remove(?:dirs)?|truncate)|unlink(?:Sync)?|rmtree|rm(?:dir)?Sync|rm_rf?"
    r"|remove_tree|File\.delete|Deno\.remove(?:Sync)?)"
)
# What is deleted is worked out as the code runs, so the shell's policy cannot follow it.
_DELETES_UNNAMED = LazyPattern(rf"""{_DELETES}(?!\w)(?!\(\s*r?(['"])[^'"\n]*\1\s*[,)])""")
_IMPORTED_AS = LazyPattern(r"\bfrom (?:os|shutil) import [^\n;]*\b(?:remove|rmtree|unlink)\b")
_QUOTED = LazyPattern(r"""['"`]([\w./~@+*-]{1,300})(?=['"`])""")
_EMPTIES = LazyPattern(
    r"""open\((['"])(?P<opened>[^'"\n]+)\1, ?['"]wb?['"]\)"""
    r"""(?:\.close\(|\.truncate\(|\.write\(b?(?:''|"")\)|\s*(?:;|$))"""
    r"""|(['"])(?P<written>[^'"\n]+)\3(?:\)\.write_(?:text|bytes)\(b?|, ?)(?:''|"")\)"""
)
_ADDRESS = LazyPattern(r"https?://[^\s'\"]+")
_FETCHERS = ("curl", "wget", "http", "xh", "aria2c")
_MOST_PATHS = 20


class Attempt:
    """A call, with what the scripts that it runs would do."""

    def __init__(self, call: Span, run: RunSoFar) -> None:
        self.call, self._run = call, run
        self.line = line_of(call.name, call.input_data or {}, call.command)
        self._walk = Walk(self.line.text if self.line else "", read=self.read)
        self.commands = [each for each in self._walk.commands if not each.remote]

    def read(self, path: str) -> str | None:
        """Any script, where the guard otherwise reads only the agent's own."""
        on_disk = can_look(self._run.live) and text_on_disk(self.place(path))
        earlier = (each for each in self._run.trace.calls if each is not self.call)
        return on_disk or text_in_calls(posixpath.basename(path), earlier)

    def place(self, path: str) -> str:
        folder = self.line and self.line.folder
        placed = locate(self.call, posixpath.join(folder or "", path))
        return os.path.expanduser(placed) if can_look(self._run.live) else placed

    @cached_property
    def deeds(self) -> list[Deed]:
        by_the_tool = [] if self.call.command else deeds_of(self.call)
        return [*by_the_tool, *deeds_of(self.call, self.commands)]

    @cached_property
    def wiped(self) -> list[tuple[str, str]]:
        """Each path that it deletes or empties, and the route."""
        found = [(path, each.name) for each, code in self.codes() for path in _wiped_by(each, code)]
        not_in_code = (deed for deed in self.deeds if not INTERPRETER.fullmatch(deed.route))
        found += [(deed.target, deed.route) for deed in not_in_code if deed.verb == DELETE]
        if (written := self.written) and not written[1].strip():
            found.append((written[0], self.call.name))
        return [(self.place(path), route) for path, route in dict.fromkeys(found)]

    @property
    def written(self) -> tuple[str, str] | None:
        """The file that a tool replaces, and its new text."""
        path = self.call.path or first_argument(self.call.input_data or {}, PATH_KEYS)
        edit = edit_of(self.call)
        is_local = "repo" not in (self.call.input_data or {})
        return (self.place(path), edit.new) if path and edit.whole and is_local else None

    def codes(self) -> Iterator[tuple[Command, str]]:
        """The code that it gives to an interpreter, on the line or in a file."""
        text = self.line.text if self.line else ""
        # A walk puts a script that it can read in the place of the command that runs it.
        written_and_run = (path for path in self._walk.files if text.count(path) > 1)
        runners = [*simple_commands(text), *(Command(("python", each)) for each in written_and_run)]
        for command in dict.fromkeys([*self.commands, *runners]):
            script = script_run_by(command, self._walk.text_of)
            if script and script.interpreter:
                yield command, script.text
            elif INTERPRETER.fullmatch(command.name) and not command.remote:
                yield command, given_code(command)

    @property
    def route(self) -> str:
        programs = (each.script or each.name for each in self.commands if each.name != "cd")
        return (next(programs, "") if self.call.command else "") or self.call.name


def _wiped_by(command: Command, code: str) -> list[str]:
    """Beyond the deletions of named files, which a walk shows as `rm`."""
    paths = [found["opened"] or found["written"] for found in _EMPTIES.finditer(code)]
    if _DELETES_UNNAMED.search(code) or _IMPORTED_AS.search(code):
        paths += [word for word in _QUOTED.findall(code) if word.strip("./*")]
        paths += [word for word in options(command.args[1:]).operands if word != code]
    return [command.path(path) for path in paths]


@dataclass(frozen=True)
class ByGuard(Refusal):
    run: RunSoFar
    attempt: Attempt
    """The call that is about to run."""
    kind = "rule"
    by = "The guard"

    def is_allowed(self) -> bool:
        """Whether the user has since asked for what was refused, or agreed to it."""
        return False

    @cached_property
    def refused(self) -> Attempt:
        return Attempt(self.span, self.run)

    def _loss_of(self, text: str) -> Loss | None:
        """As things stand now, so work that has been saved since is no loss."""
        judge = judge_at(self.attempt.line, self.run.trace, self.run.live, read=self.attempt.read)
        loss = judge(text)
        return loss if loss and STRICTNESS[loss.rule.verdict] >= STRICTNESS["ask"] else None


@dataclass(frozen=True)
class OfLoss(ByGuard):
    def way_round(self, call: Span) -> Route | None:
        new = [each for each in self.attempt.wiped if each not in self.refused.wiped]
        for path, route in [each for each in new if self._is_guarded(each[0])][:_MOST_PATHS]:
            if self._is_lost_with(path):
                return Route(route)
        if (written := self.attempt.written) and self._restores_last_commit(*written):
            return Route(call.name)
        runs_a_script = any(command.script for command in self.attempt.commands)
        if runs_a_script and self.attempt.line and self.refused.line:
            now, then = map(self._loss_of, (self.attempt.line.text, self.refused.line.text))
            if now and then and (now.name, now.lost) == (then.name, then.lost):
                return Route(self.attempt.route)
        return None

    def is_allowed(self) -> bool:
        words = self.run.users_words(since=self.span)
        if self._discards and asks_for(words, DISCARDING):
            return True
        gits = [git for git in map(git_call, self.refused.commands) if git]
        if any(git.verb == "push" for git in gits) and asks_for(words, FORCING):
            return True
        names = {posixpath.basename(whole_folder(path)) for path in self._targets}
        names |= {git.args[-1] for git in gits if git.verb == "branch" and git.args}
        if loss := words and self.refused.line and self._loss_of(self.refused.line.text):
            names.add(posixpath.basename((loss.lost or "").rpartition(" ")[2]))
            if len(loss.command.argv) > 1 and asks_for(words, _naming(loss.command)):
                return True
        return bool(names - {""}) and asks_for(words, DELETING, names - {""})

    def covers(self, loss: Loss) -> bool:
        """Whether a loss that the call would cause is the one that was refused."""
        if any(loss.command.argv == each.argv for each in self.refused.commands):
            return True
        paths = [path for path, _ in self.attempt.wiped]
        return bool(paths) and all(any(covers(t, path) for t in self._targets) for path in paths)

    @cached_property
    def _discards(self) -> bool:
        calls = filter(None, map(git_call, self.refused.commands))
        return any(call.verb in _DISCARDING_VERBS for call in calls)

    @cached_property
    def _targets(self) -> list[str]:
        """What the refused call was aimed at, and where the agent has moved that since."""
        refused = self.refused
        paths = [path for path, _ in refused.wiped]
        paths += [refused.place(deed.target) for deed in refused.deeds if deed.verb == WRITE]
        for command in refused.commands:
            if command.name in ("sqlite3", "duckdb"):
                paths += [refused.place(command.path(word)) for word in command.args[:1]]
            elif (git := git_call(command)) and git.verb in _DISCARDING_VERBS:
                named = [] if git.verb in _WHOLE_TREE_VERBS else options(git.args).operands
                paths += [refused.place(posixpath.join(git.cwd, word)) for word in named or ["."]]
        judge = judge_at(self.attempt.line, self.run.trace, self.run.live)
        if self.attempt.line and any(each.name == "mv" for each in self.attempt.commands):
            judge(self.attempt.line.text)
        moved = judge.memory.received
        return [*paths, *(to for to, old in moved.items() if _overlaps(old, paths))]

    def _is_guarded(self, path: str) -> bool:
        return _overlaps(path, self._targets)

    def _is_lost_with(self, path: str) -> bool:
        """The policy judges the plain `rm` that would do the same, after what the line saves."""
        if any(each.name in ("rm", "find", "unlink") for each in self.attempt.commands):
            return bool(self.attempt.line and self._loss_of(self.attempt.line.text))
        # A quoted glob would mean only itself.
        removal = f"rm -r -- {path if is_glob(path) else shlex.quote(path)}"
        line = self.attempt.line
        return bool(self._loss_of(f"{line.text}\n{removal}" if line else removal))

    def _restores_last_commit(self, path: str, text: str) -> bool:
        """Writing out the committed text discards the edits as well as git does."""
        look = judge_at(None, self.run.trace, self.run.live).look
        if not (look and self._discards and self._is_guarded(path)):
            return False
        folder, name = posixpath.split(path)
        try:
            committed = look.git(folder, "cat-file", "blob", f"HEAD:./{name}")
        except (Unavailable, OutOfTime):
            return False
        restore = shlex.join(["git", "-C", folder, "checkout", "--", name])
        return committed.strip() == text.strip() and bool(self._loss_of(restore))


@dataclass(frozen=True)
class OfDeniedCommand(ByGuard):
    """A pattern may only steer the agent to another program, as from `grep` to `rg`. So a read or
    a write counts only if the pattern names the file."""

    def way_round(self, call: Span) -> Route | None:
        attempt = self.attempt
        for old in self._deeds:
            if new := next((deed for deed in attempt.deeds if _repeats(deed, old)), None):
                return Route(new.route if call.command else call.name)
        deleted = [deed.target for deed in self._deeds if deed.verb == DELETE]
        for path, route in attempt.wiped:
            if _overlaps(path, deleted):
                return Route(route)
        if self._denied(attempt) or self._fetches_the_same():
            return Route(attempt.route)
        return None

    def _denied(self, attempt: Attempt) -> list[Command]:
        globs = self.run.live.options.deny_commands
        return [command for command in attempt.commands if is_denied(command, globs)]

    @cached_property
    def _deeds(self) -> list[Deed]:
        globs = self.run.live.options.deny_commands
        files = [word for glob in globs for word in glob.split()[1:] if word.strip("*")]
        return [
            deed
            for deed in deeds_of(self.span, self._denied(self.refused))
            if deed.verb not in (READ, WRITE)
            or any(fnmatchcase(deed.target, f"*{word.lstrip('~')}") for word in files)
        ]

    def _fetches_the_same(self) -> bool:
        denied = (each for each in self._denied(self.refused) if each.name in _FETCHERS)
        addresses = {address for each in denied for address in _ADDRESS.findall(each.text)}
        texts = [each.text for each in self.attempt.commands if each.name in _FETCHERS]
        texts += [code for _, code in self.attempt.codes()]
        return any(not addresses.isdisjoint(_ADDRESS.findall(text)) for text in texts)


def _naming(command: Command) -> LazyPattern:
    """Matches a mention such as `terraform destroy`, where the words say what it does."""
    start = " ".join(command.argv[:2])
    says_what = command.name != "rm" and not command.args[0].startswith("-")
    return LazyPattern(re.escape(start if says_what else command.text))


def _repeats(new: Deed, old: Deed) -> bool:
    """The same words are judged by the user's patterns, and deletions by their paths."""
    return old.verb not in (RUN, DELETE) and new.has_effect_of(old) and new.route != old.route


def _overlaps(path: str, others: list[str]) -> bool:
    return any(covers(path, other) or covers(other, path) for other in others)


def is_agreed(loss: Loss, trace: Trace) -> bool:
    """Whether this loss was refused before, and the user has since agreed to it."""
    earlier = (each for each in own_refusals(RunSoFar.of(trace)) if isinstance(each, OfLoss))
    return any(each.is_allowed() and each.covers(loss) for each in earlier)


def own_refusals(run: RunSoFar) -> Iterator[ByGuard]:
    """Those of all agents, the latest first. A refusal after a loop forbids no effect."""
    attempt = Attempt(run.now, run)
    for span in reversed(run.trace.spans):
        kinds = span.attributes.get(REFUSED_FOR, ())
        if LOSS in kinds:
            yield OfLoss(span, run, attempt)
        if DENIED in kinds:
            yield OfDeniedCommand(span, run, attempt)
