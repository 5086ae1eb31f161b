"""Why a shell command failed, also where a pipe or a later command hid its status."""

from pisama.plugin import LazyPattern, Span
from pisama.plugin.calls import is_polling, stable
from pisama.plugin.failures import (
    OF_CODE,
    Command,
    git_call,
    kinds_of,
    run_by,
    shows_failures,
    shows_passes,
)
from pisama_claude_code._insights.mistakes import checks, complaints
from pisama_claude_code._insights.mistakes.blame import (
    is_probe,
    missing_thing,
    shows_text,
    stand_in,
)
from pisama_claude_code._insights.mistakes.model import Fault, Kind
from pisama_claude_code._insights.mistakes.quirks import quirk_in
from pisama_claude_code._insights.mistakes.words import (
    commands_of,
    head,
    is_utility,
    main_command,
    named,
    program,
)

_START, _END = 400, 1_000
_SIGNS_OF_TROUBLE = (
    *("rror", "ERR", "fatal", "ot found", "o such", "nknown", "nrecogni", "nvalid", "llegal"),
    *("(eval):", "sh: ", "ould not", "annot", "ail", "AIL", "ot permitted", "enied", "***"),
    *("ormat", "Diff in", "ignored by", "ot exist", "(y/n", "sed: ", "Read-only", "n't "),
)
"""Without one of these at either end, a call that ended well is not worth parsing."""
_SHORT_OUTPUT = 12
_SHORTEST_TELLING_ERROR = 16
_TIMED_OUT = LazyPattern(r"(?m)^Command timed out after .*")
_IGNORED = LazyPattern(r"(ignored by one of your \.gitignore files):\s+([^\n]+)")
_PATH = LazyPattern(r"(?<![\w.])(?:~|[A-Za-z]:)?(?:/[\w.@+-]+){2,}")
_HOME = LazyPattern(r"^(?:[A-Za-z]:)?/(?:root|(?:home|Users)/[^/]+)")
_VARIES = LazyPattern(r"\S*[/\\]\S*|\d+")
_BRANCH = LazyPattern(r"'[^' ]+'|(?<=branch )\S+|\S+ -> \S+")
_INTERPRETERS = ("python", "node", "ruby", "perl", "php", "bun", "deno", "jq", "awk")


def shell_fault(call: Span) -> Fault | None:
    if not (call.failed or _may_hide_a_failure(call)):
        return None
    commands = commands_of(call)
    if not commands:
        return None
    fault = checks.known_cause(call, commands) or _fault_of_a_command(call, commands)
    if fault and is_probe(call, fault):
        return None
    return fault or checks.failing_test(call, commands)


def _may_hide_a_failure(call: Span) -> bool:
    command, output = call.command or "", call.output_text
    if not ("|" in command or ";" in command or "\n" in command):
        return False
    ends = output if len(output) < _START + _END else output[:_START] + output[-_END:]
    return any(map(ends.__contains__, _SIGNS_OF_TROUBLE))


def _fault_of_a_command(call: Span, commands: list[Command]) -> Fault | None:
    lines = _lines_that_may_be_errors(call, commands)
    if not lines:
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
        or _other_error(call, commands, lines)
    )


def _lines_that_may_be_errors(call: Span, commands: list[Command]) -> tuple[str, ...]:
    """In a long output, and beside printed files, an error must say who speaks or what it is."""
    lines = complaints.lines_of(call.output_text)
    has_printed = shows_text(commands)
    if len(lines) <= _SHORT_OUTPUT and (call.failed or not has_printed or len(lines) == 1):
        return lines
    speakers = {name for each in commands for name in (each.name, program(each), *each.wrappers)}
    trusts_labels = call.failed or not has_printed
    kept = []
    for number, line in enumerate(lines):
        is_spoken = complaints.SHELL.match(line) or complaints.speaker_of(line) in speakers
        is_marked = complaints.LABEL.match(line) or _stands_out(lines, number)
        if is_spoken or (trusts_labels and is_marked) or _comes_before_usage(lines, number):
            kept.append(line)
    return tuple(kept)


def _stands_out(lines: tuple[str, ...], number: int) -> bool:
    """It is the first or the last, or follows a heading such as Gradle's or Rake's."""
    return number in (0, len(lines) - 1) or lines[number - 1].endswith(("went wrong:", "aborted!"))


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
        if (found := complaints.NO_MODULE.search(line)) and not complaints.IN_SOURCE.search(line):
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
            parts = _HOME.sub("~", path).split("/")
            is_shared = parts[1] in (".cache", ".local", ".config", "Library", "var", "private")
            folder = "/".join(parts[: 3 if is_shared else 2])
            if call.cwd and path.startswith(f"{call.cwd}/"):
                folder = path.removeprefix(f"{call.cwd}/").partition("/")[0]
            return Fault(
                Kind.UNWRITABLE, folder, folder, line, command, detail=named(command, call)
            )
    return None


def _other_error(call: Span, commands: list[Command], lines: tuple[str, ...]) -> Fault | None:
    """Any other error is known by its words, without those that differ from call to call."""
    if not call.failed and shows_text(commands):
        names = {each.name for each in commands}
        lines = tuple(line for line in lines if complaints.speaker_of(line) in names)
    line = _stating_line(call, commands, lines)
    if len(line) < _SHORTEST_TELLING_ERROR or complaints.TRANSIENT.search(line):
        return None
    command = _likely_source(call, commands, line)
    if command is None:
        return None
    is_of_the_machine = complaints.OF_THE_MACHINE.search(line) or complaints.NO_PROJECT.search(line)
    if not is_of_the_machine and _judges_code(call, commands):
        return None
    runs_own_code = any(program(each) in _INTERPRETERS for each in commands) or is_utility(command)
    is_doubtful = shows_passes(call) or (runs_own_code and not is_of_the_machine)
    key = _signature(line, command)
    return Fault(Kind.OTHER, key, named(command, call), line, command, is_doubtful=is_doubtful)


def _stating_line(call: Span, commands: list[Command], lines: tuple[str, ...]) -> str:
    telling = [
        line
        for line in lines
        if not (complaints.NOISE.match(line) or complaints.SUMMARY.search(line))
    ]
    speakers = {each.name for each in commands}
    labelled = [
        line
        for line in telling
        if complaints.LABEL.match(line)
        or complaints.SHELL.match(line)
        or (call.failed and complaints.speaker_of(line) in speakers)
    ]
    if "Traceback (most" in call.output_text or "Caused by" in call.output_text:
        labelled.reverse()  # The cause comes last.
    is_short = len(complaints.lines_of(call.output_text)) <= _SHORT_OUTPUT
    # Where one program failed with a few words, those are the error, in whatever language.
    is_alone = sum(each.name != "cd" and each.piped_from is None for each in commands) == 1
    is_bare = call.failed and is_short and is_alone
    bare = [*filter(complaints.OBJECTS.search, telling)] if is_bare else []
    candidates = [*filter(complaints.OF_THE_MACHINE.search, labelled or bare), *labelled, *bare]
    return candidates[0] if candidates else ""


def _likely_source(call: Span, commands: list[Command], line: str) -> Command | None:
    speaker = complaints.speaker_of(line)
    if spoke := next((each for each in commands if each.name == speaker), None):
        return spoke
    ending = call.output_text[-_END:]
    doers = [each for each in commands if not is_utility(each) and len(head(each)) > 1]
    for text in (line, ending):
        if mentioned := [each for each in doers if f" {head(each)[-1]} " in text]:
            return mentioned[-1]
    return main_command(commands)


def _judges_code(call: Span, commands: list[Command]) -> bool:
    """A compiler, a linter or a test has found fault with the code, as is its job."""
    if any(map(complaints.IN_SOURCE.search, complaints.lines_of(call.output_text))):
        return True
    runs_checks = any(run_by(each) & OF_CODE for each in commands) or kinds_of(call)
    return bool(runs_checks) and (shows_failures(call) or shows_passes(call))


def _signature(line: str, command: Command) -> str:
    if prefix := complaints.SHELL.match(line):
        line = line[prefix.end() :]
    if command.name in ("git", "gh"):
        line = _BRANCH.sub("#", line)
    operands = set(command.args) - set(head(command))
    words = ("#" if word.strip("'\"`:.,") in operands else word for word in stable(line).split())
    return _VARIES.sub("#", " ".join(words))[:160]
