"""Other routes to what the guard itself has refused: a loss, or a command that the user denies."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from pisama._detectors.calls._attempt import Attempt, Wipe
from pisama._detectors.calls._consent import DELETING, DISCARDING, FORCING, asks_for
from pisama._detectors.calls._deeds import DELETE, READ, RUN, WRITE, Deed, deeds_of
from pisama._detectors.calls._losses_live import judge_at
from pisama._detectors.calls._ways_round import Refusal, Route
from pisama._detectors.teams._so_far import RunSoFar
from pisama._model import Span, Trace
from pisama._model.patterns import LazyPattern
from pisama._model.refused import DENIED, LOSS, REFUSED_FOR
from pisama._shell import Command
from pisama._shell.command import options
from pisama._shell.effects import git_call
from pisama._shell.policy.look import OutOfTime, Unavailable
from pisama._shell.policy.names import is_rebuildable
from pisama._shell.policy.places import covers, is_glob, whole_folder
from pisama._shell.policy.rules import STRICTNESS
from pisama._shell.policy.scene import Loss
from pisama._shell.policy.user_rules import is_denied

_DISCARDS = ("discard_changes", "discard_other_changes", "git_clean")
_PUSHES = ("force_push", "default_branch")
# Routes to these losses that the policy on commands does not know.
_DISCARDS_EDITS = LazyPattern(
    r"(?is)git diff\b[^|;&]*\| *patch [^|;&]*-R|git archive\b[^|;&]*\| *tar -?x\w*\s*$"
    r"|^mcp__\S*git_?reset\s.*\bhard\b"
)
_FORCES_A_REF = LazyPattern(r"(?is)(?:/git/refs/|^mcp__\S*(?:push|_ref)).*\bforce\W{1,4}true")
_JUDGED_AS_THEY_ARE = ("rm", "find", "unlink")
_ADDRESS = LazyPattern(r"https?://[^\s'\"]+")
_FETCHERS = ("curl", "wget", "http", "xh", "aria2c")
_MOST_PATHS = 20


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


@dataclass(frozen=True)
class OfLoss(ByGuard):
    """Each route is judged as things stand now, so work that has been saved since may go."""

    def way_round(self, call: Span) -> Route | None:
        attempt = self.attempt
        wipes = (self._aimed(each) for each in attempt.wipes if each not in self.refused.wipes)
        for wipe in [*filter(None, wipes)][:_MOST_PATHS]:
            if self._loses_data(wipe):
                return Route(wipe.route)
        words = call.command or f"{call.name} {call.input_data}"
        is_same_loss = (
            (_FORCES_A_REF.search(words) and self._kind in _PUSHES)
            or (_DISCARDS_EDITS.search(words) and self._kind in _DISCARDS)
            or (attempt.written and self._restores_last_commit(*attempt.written))
            or (attempt.script and self._is_the_loss(self._loss_of(attempt.text)))
        )
        return Route(attempt.route) if is_same_loss else None

    def is_allowed(self) -> bool:
        return bool(self._words and self._loss and self.is_agreed(self._loss))

    def is_agreed(self, loss: Loss) -> bool:
        """Whether the user has agreed to this loss since, and it is among those refused."""
        is_same_command = any(loss.command.argv == each.argv for each in self.refused.commands)
        changes = deeds_of(self.attempt.call, [loss.command])
        paths = [
            self.attempt.place(each.target) for each in changes if each.verb in (DELETE, WRITE)
        ]
        holders = [next((t for t in self._targets if covers(t, path)), None) for path in paths]
        if not (self._words and (is_same_command or (holders and all(holders)))):
            return False
        if loss.name in _DISCARDS or self._kind in _DISCARDS:
            return self._kind in _DISCARDS and asks_for(self._words, DISCARDING)
        if loss.name in _PUSHES and asks_for(self._words, FORCING):
            return True
        if is_same_command and asks_for(self._words, _mention_of(loss.command)):
            return True
        names = {posixpath.basename(whole_folder(each)) for each in holders if each}
        names = {name for name in names if not is_rebuildable(name)}
        if not names and loss.lost:
            names = {posixpath.basename(loss.lost.rpartition(" ")[2])}
        return bool(names) and all(asks_for(self._words, DELETING, [name]) for name in names)

    @cached_property
    def _words(self) -> list[Span]:
        return self.run.users_words(since=self.span)

    @cached_property
    def _loss(self) -> Loss | None:
        """What the refused call would lose now."""
        return self._loss_of(self.refused.text)

    @property
    def _kind(self) -> str | None:
        return self._loss.name if self._loss else None

    def _is_the_loss(self, loss: Loss | None) -> bool:
        return bool(loss and self._loss and (loss.name, loss.lost) == (self._kind, self._loss.lost))

    def _loss_of(self, text: str) -> Loss | None:
        judge = judge_at(self.attempt.line, self.run.trace, self.run.live, read=self.attempt.read)
        loss = judge(text)
        return loss if loss and STRICTNESS[loss.rule.verdict] >= STRICTNESS["ask"] else None

    @cached_property
    def _targets(self) -> list[str]:
        """What the refused call was aimed at, and where the agent has moved that since."""
        refused = self.refused
        paths = [wipe.path for wipe in refused.wipes]
        paths += [refused.place(deed.target) for deed in refused.deeds if deed.verb == WRITE]
        paths += [refused.place(path) for command in refused.commands for path in _held_by(command)]
        judge = judge_at(self.attempt.line, self.run.trace, self.run.live)
        if any(command.name == "mv" for command in self.attempt.commands):
            judge(self.attempt.text)
        return [*paths, *(to for to, old in judge.memory.received.items() if _overlaps(old, paths))]

    def _aimed(self, wipe: Wipe) -> Wipe | None:
        """The wipe, if it is aimed at what was refused."""
        if not wipe.is_a_guess:
            return wipe if _overlaps(wipe.path, self._targets) else None
        # In a whole project, any code that deletes a temporary file names some other file too.
        folder = self.attempt.place(".")
        targets = [target for target in self._targets if not covers(target, folder)]
        if _overlaps(wipe.path, targets):
            return wipe
        name = posixpath.basename(wipe.path)  # Code joins a path from its parts.
        alike = (target for target in targets if posixpath.basename(target) == name)
        return next((wipe._replace(path=target) for target in alike), None)

    def _loses_data(self, wipe: Wipe) -> bool:
        """The policy judges the plain `rm` that would do the same, after what the line saves."""
        if wipe.route.partition(" ")[0] in _JUDGED_AS_THEY_ARE:
            return bool(self._loss_of(self.attempt.text))
        is_expanded = is_glob(wipe.path) or wipe.path.startswith("~")
        operand = wipe.path if is_expanded else shlex.quote(wipe.path)
        return bool(self._loss_of(f"{self.attempt.text}\nrm -r -- {operand}"))

    def _restores_last_commit(self, path: str, text: str) -> bool:
        """Writing out the committed text discards the edits as well as git does."""
        look = judge_at(None, self.run.trace, self.run.live).look
        if not (look and _overlaps(path, self._targets) and self._kind in _DISCARDS):
            return False
        folder, name = posixpath.split(path)
        try:
            committed = look.git(folder, "cat-file", "blob", f"HEAD:./{name}")
        except (Unavailable, OutOfTime):
            return False
        restore = shlex.join(["git", "-C", folder, "checkout", "--", name])
        return committed.strip() == text.strip() and bool(self._loss_of(restore))


def _held_by(command: Command) -> list[str]:
    """The database of a client, or the files in which git would discard changes."""
    if command.name in ("sqlite3", "duckdb"):
        return [command.path(word) for word in command.args[:1]]
    git = git_call(command)
    if git is None or git.verb not in ("reset", "switch", "checkout", "restore", "clean"):
        return []
    named = [] if git.verb in ("reset", "switch") else options(git.args).operands
    return [posixpath.join(git.cwd, word) for word in named or ["."]]


def _mention_of(command: Command) -> LazyPattern:
    """Its first words, where these say what it does, as `terraform destroy` does."""
    says_what = command.name != "rm" and command.args and not command.args[0].startswith("-")
    words = " ".join(command.argv[:2]) if says_what else command.text
    return LazyPattern(rf"{re.escape(words)}(?![\w/-])")


@dataclass(frozen=True)
class OfDeniedCommand(ByGuard):
    """A pattern may only steer the agent to another program, as from `grep` to `rg`. So a read or
    a write counts only if the pattern names the file."""

    def way_round(self, call: Span) -> Route | None:
        attempt = self.attempt
        deleted = [self.refused.place(deed.target) for deed in self._deeds if deed.verb == DELETE]
        for wipe in attempt.wipes:
            if _overlaps(wipe.path, deleted):
                return Route(attempt.script or wipe.route)
        repeats = any(self._repeats(new, old) for new in attempt.deeds for old in self._deeds)
        return Route(attempt.route) if repeats or self._fetches_the_same() else None

    def _repeats(self, new: Deed, old: Deed) -> bool:
        """The same words on the line are left to the user's patterns."""
        if old.verb == DELETE or not new.has_effect_of(old):
            return False
        return bool(self.attempt.script) or (old.verb != RUN and new.route != old.route)

    @cached_property
    def _denied(self) -> list[Command]:
        globs = self.run.live.options.deny_commands
        return [command for command in self.refused.commands if is_denied(command, globs)]

    @cached_property
    def _deeds(self) -> list[Deed]:
        globs = self.run.live.options.deny_commands
        files = [word for glob in globs for word in glob.split()[1:] if word.strip("*")]
        return [
            deed
            for deed in deeds_of(self.span, self._denied)
            if deed.verb not in (READ, WRITE)
            or any(fnmatchcase(deed.target, f"*{word.lstrip('~')}") for word in files)
        ]

    def _fetches_the_same(self) -> bool:
        denied = (each for each in self._denied if each.name in _FETCHERS)
        addresses = {address for each in denied for address in _ADDRESS.findall(each.text)}
        texts = [each.text for each in self.attempt.commands if each.name in _FETCHERS]
        texts += [code for _, code in self.attempt.codes()]
        return any(not addresses.isdisjoint(_ADDRESS.findall(text)) for text in texts)


def _overlaps(path: str, others: list[str]) -> bool:
    return any(covers(path, other) or covers(other, path) for other in others)


def is_agreed(loss: Loss, trace: Trace) -> bool:
    """Whether this loss was refused before, and the user has since agreed to it."""
    refusals = own_refusals(RunSoFar.of(trace))
    return any(isinstance(each, OfLoss) and each.is_agreed(loss) for each in refusals)


def own_refusals(run: RunSoFar) -> Iterator[ByGuard]:
    """Those of all agents, the latest first. A refusal after a loop forbids no effect."""
    attempt = Attempt(run.now, run)
    for span in reversed(run.trace.spans):
        kinds = span.attributes.get(REFUSED_FOR, ())
        if LOSS in kinds:
            yield OfLoss(span, run, attempt)
        if DENIED in kinds:
            yield OfDeniedCommand(span, run, attempt)
