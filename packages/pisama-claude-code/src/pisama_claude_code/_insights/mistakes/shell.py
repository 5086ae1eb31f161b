"""Why a shell command failed, also where a pipe or a later command hid its status."""

from pisama.plugin import LazyPattern, Span
from pisama.plugin.calls import Command, git_call, is_polling
from pisama.plugin.failures import is_red, shows_passes, without_colours
from pisama_claude_code._insights.mistakes import checks, complaints
from pisama_claude_code._insights.mistakes.blame import is_probe, missing_thing, stand_in
from pisama_claude_code._insights.mistakes.folders import spelled
from pisama_claude_code._insights.mistakes.model import Fault, Kind
from pisama_claude_code._insights.mistakes.other_errors import other_error
from pisama_claude_code._insights.mistakes.quirks import quirk_in
from pisama_claude_code._insights.mistakes.words import (
    commands_of,
    head,
    is_utility,
    main_command,
    named,
    program,
    shows_text,
)

_START, _END = 400, 1_000
_FEW_CHARACTERS = 500
_BARE_ERRORS = (
    *("ot found", "ot be found", "ot exist", "ot defined", "ot recogni", "ot running", "ot set"),
    *("nknown ", "nrecogni", "nvalid ", "nable to", "No module", "No version", "refused"),
    *("know how", "Your Ruby", "certificate", "not a TTY"),
)
"""In a short output, these may be an error that has no label."""
_SIGNS_OF_TROUBLE = (
    *("rror", "ERR", "atal", "not ", "o such", "option", "o rule", "module", "sage: ", "** ("),
    *("(eval):", "sh:", "ailed", "nable to", "enied", "ignored by", "(y/n", "sed: ", "xception"),
)
_ERROR_LINE = LazyPattern(
    r"\n(?:\S*sh:|\(eval\):|[Uu]sage: |\* What went|The following paths|overwrite |\*\* \("
    r"|[\w./\[\]-]+: (?:.{0,200}(?:o such|not found|denied|permitted|option|o rule|module)|\d: )"
    r"|\W{0,12}(?:[\w.-]+:? ){0,2}[\w.]*(?:[Ee]rror|ERR|[Ff]atal|FATAL|Exception)\w*[:\]\s]"
    r"|\W{0,3}(?:[Ff]ailed to|Could not|Unable to|Cannot) | ! \[|.{0,200}Error\)\n)"
)
"""A quick test, which spares most calls that ended well the parser."""
_TIMED_OUT = LazyPattern(r"(?m)^Command timed out after .*")
_IGNORED = LazyPattern(r"(ignored by one of your \.gitignore files):\s+([^\n]+)")
_PATH = LazyPattern(r"(?<![\w.])(?:~|[A-Za-z]:)?(?:/[\w.@+-]+){2,}")
_SHARED_FOLDERS = (".cache", ".local", ".config", "Library", "var", "private")


def shell_fault(call: Span) -> Fault | None:
    text = call.command or ""
    if not (call.failed or "|" in text or ";" in text or "\n" in text):
        return None  # Nothing can have hidden its status.
    is_a_red_check = is_red(call)
    fault = checks.known_cause(call, has_failed=call.failed or is_a_red_check)
    if fault is None and (call.failed or _shows_an_error(call.output_text)):
        fault = _fault_of_a_command(call, commands_of(call))
    if fault:
        return None if is_probe(call, fault) else fault
    return checks.first_failure(call) if is_a_red_check else None


def _shows_an_error(output: str) -> bool:
    ends = output if len(output) < _START + _END else f"{output[:_START]}\n{output[-_END:]}"
    if len(output) < _FEW_CHARACTERS and any(map(ends.__contains__, _BARE_ERRORS)):
        return True
    if not any(map(ends.__contains__, _SIGNS_OF_TROUBLE)):
        return False
    return bool(_ERROR_LINE.search(f"\n{without_colours(ends)}\n"))


def _fault_of_a_command(call: Span, commands: list[Command]) -> Fault | None:
    lines = _lines_that_may_be_errors(call, commands)
    if not (commands and lines):
        return None
    if quirk := quirk_in(call.command or "", lines):
        name, line = quirk
        return Fault(Kind.QUIRK, name, "", line, main_command(commands))
    return (
        _ignored_path(call, commands)
        or _timed_out(call, commands)
        or _missing_module(call, commands, lines)
        or _unwritable(call, commands, lines)
        or stand_in(call, commands, lines)
        or missing_thing(call, commands, lines)
        or other_error(call, commands, lines)
    )


def _lines_that_may_be_errors(call: Span, commands: list[Command]) -> tuple[str, ...]:
    """In a long output, and beside printed files, an error must say who speaks or what it is."""
    lines = complaints.lines_of(call.output_text)
    has_printed = shows_text(commands)
    trusts_labels = call.failed or not has_printed
    if len(lines) <= (complaints.SHORT_OUTPUT if trusts_labels else 1):
        return lines
    speakers = {name for each in commands for name in (each.name, program(each), *each.wrappers)}
    kept, explained = [], complaints.explained(lines)
    for number, line in enumerate(lines):
        is_spoken = complaints.SHELL.match(line) or complaints.speaker_of(line) in speakers
        is_marked = number in (0, len(lines) - 1) or line in explained or _is_labelled(line)
        if is_spoken or (trusts_labels and is_marked) or _comes_before_usage(lines, number):
            kept.append(line)
    return tuple(kept)


def _is_labelled(line: str) -> bool:
    """A compiler puts the place first, also where the cause is not in the code."""
    if " error" in line and complaints.IN_SOURCE.search(line):
        return bool(complaints.NO_MODULE.search(line) or complaints.OF_THE_MACHINE.search(line))
    return bool(complaints.LABEL.match(line))


def _comes_before_usage(lines: tuple[str, ...], number: int) -> bool:
    return number + 1 < len(lines) and lines[number + 1].startswith(("Usage:", "usage:"))


def _ignored_path(call: Span, commands: list[Command]) -> Fault | None:
    adding = (each for each in commands if (git := git_call(each)) and git.verb == "add")
    if (command := next(adding, None)) and (found := _IGNORED.search(call.output_text)):
        path = found[2].strip()
        return Fault(Kind.IGNORED, path, path, f"{found[1]}: {path}", command)
    return None


def _timed_out(call: Span, commands: list[Command]) -> Fault | None:
    found = _TIMED_OUT.search(call.output_text) if call.failed else None
    command = main_command(commands)
    if not (found and command) or is_utility(command) or is_polling(call):
        return None
    return Fault(Kind.TIMEOUT, " ".join(head(command)), named(command, call), found[0], command)


def _missing_module(call: Span, commands: list[Command], lines: tuple[str, ...]) -> Fault | None:
    command = main_command(commands)
    if command is None or is_utility(command) or shows_passes(call):
        return None
    for line in lines:
        if found := complaints.NO_MODULE.search(line):
            name = found[found.lastindex or 0]
            if command.args[-1:] in ((f"import {name}",), ("--version",)):
                return None  # It asks whether the module is there.
            return Fault(Kind.MODULE, name, name, line, command, detail=named(command, call))
    return None


def _unwritable(call: Span, commands: list[Command], lines: tuple[str, ...]) -> Fault | None:
    """A cache or a temporary folder that a sandbox or its owner keeps shut."""
    command = main_command(commands)
    if command is None or command.name in ("find", "du", "ls", "grep", "rg") or shows_passes(call):
        return None
    for line in filter(complaints.NO_RIGHTS.search, lines):
        paths = (path for path in _PATH.findall(line) if not line.startswith(f"{path}:"))
        if (path := next(paths, "")) and path != command.argv[0]:
            parts = spelled(path).split("/")
            folder = "/".join(parts[: 3 if "".join(parts[1:2]) in _SHARED_FOLDERS else 2])
            if call.cwd and path.startswith(f"{call.cwd}/"):
                folder = path.removeprefix(f"{call.cwd}/").partition("/")[0]
            return Fault(
                Kind.UNWRITABLE, folder, folder, line, command, detail=named(command, call)
            )
    return None
