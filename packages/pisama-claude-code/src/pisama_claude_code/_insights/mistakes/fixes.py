"""What worked next, reduced to the part that changed."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from pisama.plugin import Action, LazyPattern, Span, SpanStatus
from pisama.plugin.calls import Command
from pisama.plugin.failures import OF_CODE, is_red, refusal_in, run_by
from pisama_claude_code._insights.mistakes.amendments import amendment
from pisama_claude_code._insights.mistakes.checks import formats
from pisama_claude_code._insights.mistakes.folders import Folders, folder_of, locate, spelled
from pisama_claude_code._insights.mistakes.model import Fault, How, Kind
from pisama_claude_code._insights.mistakes.words import (
    commands_of,
    head,
    is_utility,
    launcher,
    named,
    program,
)

LOOK_AHEAD = 10
"""A success after more calls than this belongs to other work."""
_ALIKE = 0.6
_MOST_WORDS = 8
_TELLING_START = 200
_SETS_UP = LazyPattern(
    r"(?:^|&& |; )(?:source|\.) "
    r"|\b(?:install|ci|sync|up|start|activate|use|build|generate|restore|pull|fetch"
    r"|deps\.get|migrate|prepare|setup|login|trust|rebuild|tidy)\b(?![./-])|^chmod \+x "
)
_PROPOSES = LazyPattern(
    r"(?i)(?<!not )(?<!n't )(?<!never )\b(?:use|run|try|prefer)"
    r"\W{1,3}(?:the )?([\w./-]+(?: run| exec)?)"
)
_BARE_FLAG = LazyPattern(r"--[\w-]+|-\w")
_FOLDERS = ("src", "lib", "app", "tests", "test")
_NAMED_BY = {Kind.SKILL: "skill", Kind.AGENT_TYPE: "subagent_type"}
_OF_COMMANDS = (Kind.PROGRAM, Kind.MODULE, Kind.NAME, Kind.BRANCH, Kind.FLAG, Kind.PATH, Kind.OTHER)


class Found(NamedTuple):
    how: How
    text: str
    call: Span


class Sequel:
    """A failed call, and the calls that its agent made once it had seen the error."""

    def __init__(
        self, calls: Sequence[Span], position: int, faults: Mapping[int, Fault], folders: Folders
    ) -> None:
        self._calls, self._faults, self._folders = calls, faults, folders
        self._call, self._fault = calls[position], faults[position]
        self._shell = folders.of_shell(calls, position)
        later = range(position + 1, min(position + 1 + LOOK_AHEAD, len(calls)))
        reply = self._call.parent_id
        self._later = [each for each in later if not reply or calls[each].parent_id != reply]

    def fix(self) -> Found | None:
        if "has no upstream branch" in self._fault.error:
            return None  # What worked names one branch.
        found = next(self._candidates(), None)
        refusal = found and refusal_in(self._call)
        return None if found and refusal and refusal.way_round(found.call) else found

    def _candidates(self) -> Iterator[Found]:
        kind = self._fault.kind
        if kind is Kind.UNFORMATTED:
            yield from self._formatters()
        elif kind is Kind.HOOK:
            yield from self._routes_that_the_hook_names()
        elif kind in (Kind.SKILL, Kind.AGENT_TYPE, Kind.TOOL, Kind.ARGUMENT):
            yield from self._other_names()
        elif self._fault.command and kind in (*_OF_COMMANDS, Kind.UNWRITABLE, Kind.SAME_TEST):
            yield from self._retries(self._fault.command)
        if self._fault.command and kind in (Kind.NAME, Kind.OTHER):
            yield from self._amendments(self._fault.command)
        if kind is Kind.PATH:
            yield from self._other_paths()

    def _worked(self, position: int) -> bool:
        """It got past the error, though it may have gone on to find fault with the code."""
        call, fault = self._calls[position], self._faults.get(position)
        if fault and (fault.kind in _OF_COMMANDS or fault.cause == self._fault.cause):
            return False
        was_run = self._fault.kind not in (Kind.OTHER, Kind.SAME_TEST)
        return was_run if is_red(call) else call.status is SpanStatus.OK

    def _successes(self) -> Iterator[Span]:
        return (self._calls[each] for each in self._later if self._worked(each))

    def _formatters(self) -> Iterator[Found]:
        for call in (self._calls[each] for each in self._later):
            for command in filter(formats, commands_of(call) if call.ran else ()):
                flags = [word for word in command.args if word.startswith("-") and word != "-m"]
                files = (
                    ["FILES"] if any("." in word or "/" in word for word in command.args) else []
                )
                ending = ["."] if command.args[-1:] == (".",) else files
                start = [word for word in named(command, call).split() if word not in _FOLDERS]
                yield Found(How.FIRST, " ".join([*start, *flags, *ending]), call)

    def _routes_that_the_hook_names(self) -> Iterator[Found]:
        proposed = _PROPOSES.findall(self._fault.error)
        for call in self._successes():
            used = [call.name, *(named(each, call) for each in commands_of(call))]
            for route in proposed:
                is_new = not self._fault.subject.startswith(route)
                if is_new and any(f"{each} ".startswith(f"{route} ") for each in used):
                    yield Found(How.INSTEAD, route, call)

    def _other_names(self) -> Iterator[Found]:
        fault, given = self._fault, self._call.input_data or {}
        for call in self._successes():
            now = call.input_data or {}
            if fault.kind is Kind.TOOL:
                if _are_alike(call.name.rpartition("__")[2], fault.subject.rpartition("__")[2]):
                    yield Found(How.INSTEAD, call.name, call)
            elif call.name != self._call.name:
                continue
            elif fault.kind is Kind.ARGUMENT:
                if added := sorted(now.keys() - given.keys()):
                    yield Found(How.INSTEAD, ", ".join(added), call)
                elif dropped := sorted(given.keys() - now.keys()):
                    yield Found(How.WITHOUT, ", ".join(dropped), call)
            else:
                name = str(now.get(_NAMED_BY[fault.kind], ""))
                is_stand_by = name == "general-purpose"
                if name and (is_stand_by or _are_alike(name, fault.word)):
                    yield Found(How.INSTEAD, name, call)

    def _other_paths(self) -> Iterator[Found]:
        wrong = locate(folder_of(self._fault.command, self._shell), self._fault.word)
        stem = posixpath.splitext(posixpath.basename(wrong))[0]
        for position in filter(self._worked, self._later):
            call, shell = self._calls[position], self._folders.of_shell(self._calls, position)
            paths = [locate(shell, call.path)] if call.path else []
            for command in commands_of(call) if stem in (call.command or "") else ():
                if command.name not in ("find", "echo", "grep", "rg"):
                    words = (word for word in command.argv[:_MOST_WORDS] if "/" in word)
                    paths += [locate(folder_of(command, shell), word) for word in words]
            for path in paths:
                if path != wrong and _is_same_file(path, wrong):
                    yield Found(How.INSTEAD, self._folders.shown(path), call)

    def _retries(self, failed: Command) -> Iterator[Found]:
        setup, has_edited = "", False
        known = {each.argv for each in commands_of(self._call)}
        for position in self._later:
            call = self._calls[position]
            has_edited |= call.action is Action.WRITE and call.status is SpanStatus.OK
            if not (call.command and self._may_matter(call.command) and self._worked(position)):
                continue
            for command in commands_of(call):
                if self._is_retry(failed, command):
                    change = self._change(failed, command, position)
                    if setup and self._fault.kind is Kind.OTHER:
                        change = None  # Options differ from call to call for many reasons.
                    if change or setup or has_edited:
                        how, text = change or ((How.FIRST, setup) if setup else (How.EDIT, ""))
                        yield Found(how, text, call)
                    return
                text = " ".join([*launcher(command, call), *command.argv[: _MOST_WORDS + 1]])
                is_new = command.argv not in known
                if is_new and _SETS_UP.search(text) and command.name not in ("echo", "grep", "ls"):
                    setup = text

    def _amendments(self, failed: Command) -> Iterator[Found]:
        """Only the very next call, so that nothing else can have helped."""
        for position in filter(self._worked, self._later[:1]):
            call = self._calls[position]
            for command in commands_of(call):
                if text := amendment(self._fault, failed, command, self._call.output_text):
                    yield Found(How.INSTEAD, " ".join([*launcher(command, call), text]), call)

    def _may_matter(self, text: str) -> bool:
        """A quick test, which spares most commands the parser."""
        failed = self._fault.command
        if failed is None or self._fault.kind in (Kind.PROGRAM, Kind.NAME):
            return True  # Any other program may stand in.
        return program(failed) in text.lower() or bool(_SETS_UP.search(text[:_TELLING_START]))

    def _is_retry(self, failed: Command, command: Command) -> bool:
        kind, word = self._fault.kind, self._fault.word
        if command.argv == failed.argv:
            return True
        rest = [each for each in failed.args if each.partition("=")[0] != word]
        kept = sum(each in command.args for each in rest)
        keeps_arguments = bool(rest) and kept >= _ALIKE * len(rest)
        same_check = bool(run_by(failed) & run_by(command) & OF_CODE)
        same_program = program(command) == program(failed) or failed.name in command.args[:2]
        if kind is Kind.PROGRAM and word:
            is_near = _are_alike(command.name, failed.name) and not is_utility(command)
            return same_program or is_near or same_check or (keeps_arguments and kept > 1)
        if kind is Kind.NAME and word in failed.argv:
            after = failed.argv[failed.argv.index(word) + 1 :]
            is_near = any(_are_alike(each, word) for each in head(command))
            same_end = bool(after) and command.argv[-len(after) :] == after
            return same_check or (same_program and (is_near or same_end))
        if kind is Kind.PATH:
            name = posixpath.basename(word.rstrip("/"))
            return same_program and any(each.rstrip("/").endswith(name) for each in command.argv)
        if kind is Kind.FLAG:
            return same_program and (keeps_arguments or not rest)
        if kind is Kind.MODULE:
            return same_program
        return same_program and head(command)[1:] == head(failed)[1:]

    def _change(self, failed: Command, retry: Command, position: int) -> tuple[How, str] | None:
        fault, call = self._fault, self._calls[position]
        folder = folder_of(retry, self._folders.of_shell(self._calls, position))
        if failed.name == "cd":
            return None  # The folder that it meant is found as any other path.
        settings = [spelled(each) for each in retry.environment if each not in failed.environment]
        start = [*settings, *launcher(retry, call)]
        is_launched_alike = start == launcher(failed, self._call)
        is_same = is_launched_alike and retry.argv[0] == failed.argv[0]
        is_wrapper_gone = bool(set(failed.wrappers) - set(retry.wrappers))
        keeps_word = not fault.word or fault.word in retry.argv
        has_moved = folder != folder_of(failed, self._shell)
        if is_same and keeps_word and has_moved and not is_wrapper_gone:
            return How.FOLDER, self._folders.shown(folder)
        if fault.word in failed.wrappers:
            others = [each for each in retry.wrappers if each not in failed.wrappers]
            return (How.INSTEAD, others[0]) if others else (How.WITHOUT, fault.word)
        if fault.kind is Kind.PATH:
            is_other_program = fault.word == failed.argv[0] and not is_same
            return (How.INSTEAD, " ".join([*start, retry.argv[0]])) if is_other_program else None
        if fault.kind in (Kind.PROGRAM, Kind.MODULE) or fault.word == failed.argv[0]:
            if is_same and not is_wrapper_gone:
                return None
            return How.INSTEAD, " ".join([*start, *_counterpart(failed, retry)])
        return _changed_arguments(fault, failed, retry, start, is_same=is_same)


def _counterpart(failed: Command, retry: Command) -> Sequence[str]:
    """The words of a retry that stand for the failed program, such as `python3 -m pip`."""
    if failed.name in retry.args[:2]:
        return retry.argv[: retry.argv.index(failed.name, 1) + 1]
    takes_same_words = head(retry)[1:2] == head(failed)[1:2]
    return retry.argv[:1] if takes_same_words else head(retry)


def _changed_arguments(
    fault: Fault, failed: Command, retry: Command, start: list[str], *, is_same: bool
) -> tuple[How, str] | None:
    added = [word for word in retry.args if word not in failed.args]
    if fault.kind is Kind.BRANCH:
        names = (word.partition("..")[0] for word in added if not word.startswith("-"))
        return next(((How.INSTEAD, name) for name in names if name), None)
    flags = _new_flags(failed, retry)
    if fault.kind is Kind.FLAG and fault.word in retry.args and flags:
        flags.append(fault.word)  # It was in the wrong place, or needed another.
    if fault.kind in (Kind.OTHER, Kind.SAME_TEST) and not _keeps_operands(failed, retry):
        return None  # It is another job for the same program.
    if flags or not is_same or (fault.kind is Kind.NAME and head(retry) != head(failed)):
        is_before = bool(flags) and retry.args[0] == flags[0] and len(head(retry)) > 1
        name, *subcommands = head(retry)
        ending = [*flags, *subcommands] if is_before else [*subcommands, *flags]
        return How.INSTEAD, " ".join([*start, name, *ending])
    if fault.kind is Kind.FLAG and fault.word not in retry.args:
        return How.WITHOUT, fault.word
    if fault.kind is Kind.OTHER and added:
        return How.INSTEAD, " ".join([*start, *retry.argv])
    gone = (word.partition("=")[0] for word in failed.args if word not in retry.args)
    dropped = [*filter(_BARE_FLAG.fullmatch, gone)]
    return (How.WITHOUT, dropped[0]) if len(dropped) == 1 and not added else None


def _keeps_operands(failed: Command, retry: Command) -> bool:
    return all(word in retry.args for word in failed.args if not word.startswith("-"))


def _new_flags(failed: Command, retry: Command) -> list[str]:
    """Each with its value, where that is new too."""
    flags: list[str] = []
    for before, word in zip(retry.argv, retry.args, strict=False):
        is_value = flags[-1:] == [before] and before.startswith("-") and " " not in word
        if word not in failed.args and (word.startswith("-") or is_value):
            flags.append(word)
    return flags[:4]


def _are_alike(one: str, other: str) -> bool:
    shorter, longer = sorted((one.lower(), other.lower()), key=len)
    is_part = len(shorter) > 1 and (longer.startswith(shorter) or longer.endswith(shorter))
    return is_part or SequenceMatcher(None, shorter, longer).ratio() > _ALIKE


def _is_same_file(path: str, wrong: str) -> bool:
    """The same name in another folder, or in the same folder with another ending."""
    if posixpath.basename(path) == posixpath.basename(wrong):
        return True
    stem = posixpath.splitext(wrong)[0]
    return stem in (posixpath.splitext(path)[0], posixpath.dirname(path))
