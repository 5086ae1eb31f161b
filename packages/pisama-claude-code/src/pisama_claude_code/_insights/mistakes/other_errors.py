"""An error of no known kind is known by its words, without those that differ from call to call."""

from pisama.plugin import LazyPattern, Span
from pisama.plugin.calls import Command, stable
from pisama.plugin.failures import OF_CODE, kinds_of, shows_failures, shows_passes
from pisama_claude_code._insights.mistakes import complaints
from pisama_claude_code._insights.mistakes.model import Fault, Kind
from pisama_claude_code._insights.mistakes.words import (
    head,
    is_utility,
    main_command,
    named,
    program,
    shows_text,
)

_SHORTEST_TELLING_ERROR = 16
_ENDING = 1_000
_BRANCH = LazyPattern(r"'[^' ]+'|(?<=branch )\S+|\S+ -> \S+")
_INTERPRETERS = ("python", "node", "ruby", "perl", "php", "bun", "deno", "jq", "awk")
_BUG = LazyPattern(r"\b(?:Syntax|Indentation|Name|Type|Key|Index|Attribute|Reference|JSON\w+)Error")
_WRONG_USAGE = LazyPattern(r"illegal|invalid|unrecogni[sz]ed|unknown")
_REJECTED_BY_A_HOOK = LazyPattern(r"[✖✗❌] |.*\.{4}Failed$")


def other_error(call: Span, commands: list[Command], lines: tuple[str, ...]) -> Fault | None:
    line = _stating_line(call, commands, lines)
    if len(line) < _SHORTEST_TELLING_ERROR or complaints.TRANSIENT.search(line):
        return None
    command = _likely_source(call, commands, line)
    if command is None or _BUG.search(line):
        return None
    is_of_the_machine = _is_of_the_machine(line)
    if not is_of_the_machine and _judges_code(call):
        return None
    if shows_passes(call):
        if not call.failed:
            return None  # Tests that pass log the errors that they provoke.
        is_doubtful = True
    elif is_utility(command):
        is_doubtful = not (is_of_the_machine or _WRONG_USAGE.search(line))
    else:
        is_doubtful = not is_of_the_machine and any(map(_runs_own_code, commands))
    key = _signature(line, command)
    return Fault(Kind.OTHER, key, named(command, call), line, command, is_doubtful=is_doubtful)


def _is_of_the_machine(line: str) -> bool:
    signs = (complaints.OF_THE_MACHINE, complaints.NO_PROJECT, complaints.NO_RIGHTS)
    return any(sign.search(line) for sign in signs)


def _runs_own_code(command: Command) -> bool:
    """Inline code or a scratch file, unlike `php artisan` or `python manage.py`."""
    is_of_the_project = len(head(command)) > 1
    return program(command) in _INTERPRETERS and not is_of_the_project


def _stating_line(call: Span, commands: list[Command], lines: tuple[str, ...]) -> str:
    speakers = {each.name for each in commands}
    has_printed = shows_text(commands)
    if has_printed and not call.failed:
        lines = tuple(line for line in lines if complaints.speaker_of(line) in speakers)
    telling = [line for line in lines if not complaints.says_nothing(line)]
    labelled = [
        line
        for line in telling
        if complaints.LABEL.match(line)
        or complaints.SHELL.match(line)
        or (call.failed and complaints.speaker_of(line) in speakers)
    ]
    if "Traceback (most" in call.output_text or "Caused by" in call.output_text:
        labelled.reverse()  # The cause comes last.
    everything = complaints.lines_of(call.output_text)
    if call.failed and "git" in speakers:
        labelled += filter(_REJECTED_BY_A_HOOK.match, everything)
    # Where a call failed with a few words, those are the error, in whatever language.
    is_bare = call.failed and len(everything) <= complaints.SHORT_OUTPUT and not has_printed
    bare = [*filter(complaints.OBJECTS.search, telling)] if is_bare else []
    explained = [line for line in complaints.explained(everything) if line in telling]
    of_the_machine = filter(complaints.OF_THE_MACHINE.search, labelled if has_printed else telling)
    return next(iter([*of_the_machine, *explained[-1:], *labelled, *bare]), "")


def _likely_source(call: Span, commands: list[Command], line: str) -> Command | None:
    speaker = complaints.speaker_of(line)
    if spoke := next((each for each in commands if each.name == speaker), None):
        return spoke
    doers = [each for each in commands if not is_utility(each) and len(head(each)) > 1]
    for text in (line, call.output_text[-_ENDING:]):
        if mentioned := [each for each in doers if f" {head(each)[-1]} " in text]:
            return mentioned[-1]
    return main_command(commands)


def _judges_code(call: Span) -> bool:
    """A compiler, a linter or a test has found fault with the code, as is its job."""
    if any(map(complaints.IN_SOURCE.search, complaints.lines_of(call.output_text))):
        return True
    kinds = kinds_of(call)
    # Many runners sum up with "FAILED" even where no test has run.
    has_counted = shows_passes(call) or "BUILD FAIL" not in call.output_text
    return bool(kinds) and shows_failures(call) and (has_counted or not kinds & OF_CODE)


def _signature(line: str, command: Command) -> str:
    if prefix := complaints.SHELL.match(line):
        line = line[prefix.end() :]
    if command.name in ("git", "gh"):
        line = _BRANCH.sub("#", line)
    operands = set(command.args) - set(head(command)[:2])
    words = ("#" if word.strip("'\"`:.,") in operands else word for word in stable(line).split())
    return complaints.lasting(" ".join(words))
