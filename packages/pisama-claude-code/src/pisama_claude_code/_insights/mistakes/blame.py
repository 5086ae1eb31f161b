"""Ties an error such as "unknown option" to the word of the call that it is about."""

from collections.abc import Iterator

from pisama.plugin import LazyPattern, Span
from pisama.plugin.calls import Command
from pisama_claude_code._insights.mistakes import complaints
from pisama_claude_code._insights.mistakes.model import Fault, Kind
from pisama_claude_code._insights.mistakes.words import (
    head,
    is_utility,
    launcher,
    program,
    shows_text,
)

_NOT_FOUND_STATUS = 127
_LONGEST_WORD = 200
_MOST_WORDS = 40
_NO_PROGRAM = LazyPattern(
    r"(?:command not found|Unknown command|exec):? (?P<after>[\w.+/-]+)(?:: not found)?$"
    r"|(?P<before>[\w.+/-]+): (?:command )?not found$"
)
_NO_PROGRAM_TO_LAUNCH = LazyPattern(
    r"(?:\S+ ?: The term )?'([\w.-]+)' is not recognized as"
    r"|(?:make(?:\[\d+\])?|env|pyenv|rbenv|xargs): \W?([\w.+-]+)\W?: (?:No such file|[Cc]ommand n)"
    r"|(?:mise ERROR )?No version is set for (?:command|shim:) (\S+)"
)
"""In the words of Windows, and of programs that launch others."""
_USAGE = LazyPattern(r"(?m)^Usage: ([\w-]+) ([\w-]+) ")
_SURPLUS = LazyPattern(r"unexpected (?:extra )?argument|unrecognized arguments")
_OF_OPTIONS = LazyPattern(r"(?i)option|flag|switch|argument|parameter|opci|opç")
_RELATIVE_START = LazyPattern(r"^[.~]/")
_PARTS = LazyPattern(r"[,=]|\.{2,3}")
_ABOUT_A_REVISION = LazyPattern(r"revision|\bref\b|reference|branch|object name|known to git")
_REVISION = LazyPattern(r"(?:origin/|upstream/)?([\w/-]+(?:\.\d+)*)")
_HAS_AN_ENDING = LazyPattern(r"(?<!\.)\.[A-Za-z]\w{0,7}$")
_ONLY_LOOKS = ("ls", "stat", "test", "[", "file", "find", "du", "rm", "wc", "tree", "readlink")
_ASKS_IF_THERE = ("--version", "-version", "version", "--help", "-V")
_LOOKUPS = ("which", "type", "command", "where", "whereis", "hash")
_HAS_A_FALLBACK = LazyPattern(r"\|\|(?!\s*(?:true|:|exit)\b)")


def missing_thing(call: Span, commands: list[Command], lines: tuple[str, ...]) -> Fault | None:
    """A program, flag, name or path that the call needs and that is not there."""
    faults = (
        fault
        for line in lines
        if (fault := _missing_program(call, commands, line) or _blamed(call, commands, line))
    )
    return next(faults, None)


def stand_in(call: Span, commands: list[Command], lines: tuple[str, ...]) -> Fault | None:
    """A hook or an alias has handed `find` to another program, whose usage says `other find`."""
    if not (usage := _USAGE.search(call.output_text)) or usage[1] in (
        each.name for each in commands
    ):
        return None
    command = next((each for each in commands if each.name == usage[2]), None)
    line = next(filter(complaints.LABEL.match, lines), "")
    if command is None or not line:
        return None
    return Fault(Kind.STAND_IN, usage[1], command.name, line, command, detail=usage[1])


def is_probe(call: Span, fault: Fault) -> bool:
    """The call asks whether the thing is there, so that "no" is an answer."""
    if (command := fault.command) is None:
        return False
    if command.name in _LOOKUPS:
        return True
    asks = bool(command.args) and command.args[-1] in _ASKS_IF_THERE and "--" not in command.args
    if asks and fault.kind is not Kind.FLAG:
        return True
    if call.failed:
        return False  # If it had a fallback, that failed too.
    after = (call.command or "").partition(fault.word or command.argv[0])[2].partition("\n")[0]
    return bool(_HAS_A_FALLBACK.search(after.partition(";")[0]))


def _missing_program(call: Span, commands: list[Command], line: str) -> Fault | None:
    name = _program_missed_in(call, commands, line)
    if not name:
        return None
    owners = (each for each in commands if name in (each.argv[0], *each.wrappers))
    if command := next(owners, None):
        if "/" in name:
            return Fault(Kind.PATH, "", name, line, command, name)
        return Fault(Kind.PROGRAM, name, name, line, command, name)
    # A script or a task of the project runs it.
    runners = [each for each in commands if not is_utility(each)]
    if runners and (call.failed or not shows_text(commands)):
        return Fault(Kind.PROGRAM, name, name, line, runners[-1])
    return None


def _program_missed_in(call: Span, commands: list[Command], line: str) -> str:
    if found := _NO_PROGRAM_TO_LAUNCH.match(line):
        return found[found.lastindex or 0]
    if line.startswith("Python was not found; run without"):  # The stub of the Microsoft Store.
        return next((each.argv[0] for each in commands if each.name.startswith("python")), "")
    if not (prefix := complaints.SHELL.match(line)):
        return ""
    message = line[prefix.end() :]
    if found := _NO_PROGRAM.match(message):
        return found["after"] or found["before"]
    # The status says the same in every language.
    if call.exit_code == _NOT_FOUND_STATUS:
        programs = {name for each in commands for name in (each.argv[0], *each.wrappers)}
        return next(filter(programs.__contains__, complaints.names_in(message)), "")
    return ""


def _may_have_printed(commands: list[Command]) -> bool:
    """A client such as `gh` prints others' text too, but a short usage error is its own."""
    return shows_text([each for each in commands if each.name not in ("gh", "glab")])


def _blamed(call: Span, commands: list[Command], line: str) -> Fault | None:
    prefix = complaints.SHELL.match(line)
    message = line[prefix.end() :] if prefix else line
    speaker = complaints.speaker_of(message)
    speakers = [each for each in commands if speaker in (each.name, program(each), *each.wrappers)]
    if not complaints.NOT_THERE.search(message) or complaints.NOISE.match(message):
        return None
    if complaints.IN_SOURCE.search(message):
        return None
    if speakers:
        commands, message = speakers, message.partition(":")[2]
    elif not (prefix or call.failed):
        # Nothing but its words says that this is an error, so nothing may have printed them.
        if _may_have_printed(commands):
            return None
        commands = [each for each in commands if not is_utility(each)]
    is_of_options = bool(_OF_OPTIONS.search(message))
    for name in complaints.names_in(message):
        for command in commands:
            for word in _words_meant(name, command, is_of_options=is_of_options):
                # One operand too many is the same mistake, whatever the operand is.
                is_surplus = _SURPLUS.search(message) and not word.startswith("-")
                return None if is_surplus else _fault(call, command, word, line)
    if speakers and prefix and "/" in speakers[0].argv[0]:
        return _fault(call, speakers[0], speakers[0].argv[0], line)
    return None


def _words_meant(name: str, command: Command, *, is_of_options: bool) -> Iterator[str]:
    """The words of a command for which a name in an error may stand, the likeliest first."""
    words = [word for word in command.args[:_MOST_WORDS] if 0 < len(word) < _LONGEST_WORD]
    if command.wrappers or "/" in command.argv[0]:
        words.insert(0, command.argv[0])
    if name in words:
        yield name.partition("=")[0] if name.startswith("-") else name
    for word in words:
        if word.startswith("-"):
            flag = word.partition("=")[0]
            if name == flag or (is_of_options and name == flag.lstrip("-")):
                yield flag
        elif name.replace("\\", "/").endswith("/" + _RELATIVE_START.sub("", word).strip("/")):
            yield word
        elif " " not in word and name in _PARTS.split(word):
            yield name
    if len(name) == len("-x") and name.startswith("-"):
        bundles = (word for word in words if word[0] == "-" and word[1:2] != "-")
        for word in (word for word in bundles if name[1] in word):
            yield word if command.name == "find" else name


def _fault(call: Span, command: Command, word: str, line: str) -> Fault:
    start = head(command)
    if word.startswith("-"):
        before = command.args[: command.args.index(word)] if word in command.args else command.args
        start = [start[0], *(each for each in start[1:] if each in before)]
        subcommands = [each for each in start[1:] if each not in ("-m", "run", program(command))]
        key = " ".join([program(command), *subcommands, word])
        return Fault(Kind.FLAG, key, " ".join([*start, word]), line, command, word)
    if word == command.argv[0] and "/" not in word:
        if "subcommand" not in line:
            return Fault(Kind.PROGRAM, word, word, line, command, word)
        subject = f"{command.wrappers[-1]} {word}"
        return Fault(Kind.NAME, subject, subject, line, command, word)
    if _is_revision(command, word, line) and (found := _REVISION.match(word.lstrip("."))):
        return Fault(Kind.BRANCH, found[1], found[0], line, command, found[1])
    if complaints.NO_FILE.search(line) or _is_written_as_a_path(word):
        only_looks = command.name in _ONLY_LOOKS
        return Fault(Kind.PATH, "", word, line, command, word, is_doubtful=only_looks)
    start = start[: start.index(word)] if word in start else start
    subject = " ".join([*launcher(command, call), *start, *_flag_before(command, word), word])
    key = f"{program(command)} {word}"
    is_a_file = is_utility(command) and not _flag_before(command, word)
    return Fault(Kind.NAME, key, subject, line, command, word, is_doubtful=is_a_file)


def _is_written_as_a_path(word: str) -> bool:
    """`phx.server` and `@app/web` are names."""
    return "/" in word and not word.startswith("@")


def _flag_before(command: Command, word: str) -> list[str]:
    """The option whose value is wrong, as in `--json merged`."""
    pairs = zip(command.argv, command.args, strict=False)
    flags = (flag for flag, value in pairs if flag.startswith("-") and word in _PARTS.split(value))
    return [flag for flag in flags if flag != "-m"][:1]


def _is_revision(command: Command, word: str, line: str) -> bool:
    is_file = _HAS_AN_ENDING.search(word) or word.endswith("/")
    return command.name == "git" and not is_file and bool(_ABOUT_A_REVISION.search(line))
