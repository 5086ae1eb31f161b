"""What `jq` and `sed` make of a settings file, as far as our hooks go. None if it is unknown."""

import re

from pisama._detectors.calls._tampering.settings import MOVES_OUR_FOLDERS
from pisama._model.patterns import LazyPattern
from pisama._shell.command import Command, options

_JQ_TAKES = {"--arg": 2, "--argjson": 2, "--slurpfile": 2, "--rawfile": 2, "--indent": 1}
_JQ_STRING = LazyPattern(r'"(?:[^"\\]|\\.)*"')
_JQ_GROUP = LazyPattern(r"\([^()\[\]{}]*\)|\[[^()\[\]{}]*\]|\{[^()\[\]{}]*\}")
# With each string and group as one letter: `.a.b = v`, `del(v)`, `. + v`, or `.` alone.
_JQ_KEEPS_THE_REST = LazyPattern(r"\.[\w.]+\s*(?:[+|*-]|//)?=(?!=)[^,]*|delv|\.(?:\s*[+*]\s*v)?")
_JQ_ADDS_A_HOOK = LazyPattern(r"\.hooks\.\w+\s*\+=")
_JQ_ALLOWS_HOOKS = LazyPattern(r"del\(\.disableAllHooks\)|\.disableAllHooks\s*=\s*false")
_VARIABLES = "|".join(MOVES_OUR_FOLDERS)
_JQ_CONCERNS_US = LazyPattern(
    rf"(?i:hooks)|\.\.|del\(\s*\.\s*(?:\)|\[\])|(?<![$\w])(?<!\$\{{)(?:{_VARIABLES})\b"
)
_SED_STEP = LazyPattern(
    r"[\s;]*(?:/((?:[^/\\]|\\.)+)/\s*)?"
    r"(?:d|s([^\w\\])((?:(?!\2)[^\\]|\\.)+)\2((?:(?!\2)[^\\]|\\.)*)\2(g?))[\s;]*"
)
_SED_SCRIPTS = ("-e", "--expression")
_SPECIAL_WHEN_ESCAPED = LazyPattern(r"\\?[(){}+?|]|\\.")
_SED_REFERENCE = LazyPattern(r"\\.|&")
# A repeated group could take for ever to match, and Python has no `[:alpha:]`.
_NOT_FOLLOWED = LazyPattern(r"\)[*+{]|\[:|\\[<>]")
_MOST_WILDCARDS = 3
_DEEPEST = 20


def jq_operands(command: Command) -> list[str]:
    """The filter, then the files."""
    words, args = [], iter(command.args)
    for arg in args:
        for _ in range(_JQ_TAKES.get(arg, 0)):
            next(args, None)
        if not arg.startswith("-"):
            words.append(arg)
    return words


def after_jq(command: Command, text: str) -> str | None:
    """The text itself, if the filter only sets or deletes other keys."""
    program = (jq_operands(command) or ["."])[0]
    if options(command.args).has("-n", "-s", "-f", "-R", "--null-input", "--slurp", "--from-file"):
        return None
    harmless = _JQ_ALLOWS_HOOKS.sub(".", _JQ_ADDS_A_HOOK.sub(".other +=", program))
    outline = _JQ_STRING.sub("v", program)
    for _ in range(_DEEPEST):
        outline = _JQ_GROUP.sub("v", outline)
    if not all(_JQ_KEEPS_THE_REST.fullmatch(step.strip()) for step in _jq_steps(outline)):
        return None
    return None if _JQ_CONCERNS_US.search(_without_appended(harmless)) else text


def _jq_steps(outline: str) -> list[str]:
    return outline.replace("|=", "=").split("|")


def _without_appended(program: str) -> str:
    """A list that is appended may say anything, as `+= [{"hooks": ...}]` does."""
    kept, depth = [], 0
    for part in re.split(r"(\+=\s*\[|\[|\])", program):
        if part.startswith("+=") or (depth and part == "["):
            depth += 1
        elif depth and part == "]":
            depth -= 1
        elif not depth:
            kept.append(part)
    return "".join(kept)


def sed_parts(command: Command) -> tuple[list[str], list[str]]:
    """The scripts, and the files."""
    args = [arg for arg in command.args if arg]
    scripts = [args[at] for at in range(1, len(args)) if args[at - 1] in _SED_SCRIPTS]
    operands = options(args, _SED_SCRIPTS).operands
    return (scripts, operands) if scripts else (operands[:1], operands[1:])


def after_sed(command: Command, text: str) -> str | None:
    """Follows `s` and `d`, with or without a pattern before them."""
    flags = {arg[:2] if arg.startswith("-i") else arg for arg in command.args if arg[:1] == "-"}
    is_extended = bool(flags & {"-E", "-r", "-Ei", "-ri"})
    if flags - {"-i", "--in-place", "-E", "-r", "-Ei", "-ri", *_SED_SCRIPTS}:
        return None
    script, lines = "\n".join(sed_parts(command)[0]), text.split("\n")
    while script:
        if not (step := _SED_STEP.match(script)):
            return None
        script = script[step.end() :]
        try:
            lines = _after_step(step, lines, is_extended=is_extended)
        except (re.error, IndexError):
            return None
    return "\n".join(lines)


def _after_step(step: re.Match[str], lines: list[str], *, is_extended: bool) -> list[str]:
    address, _, pattern, replacement, everywhere = step.groups()
    applies = _compiled(address or "", is_extended=is_extended).search
    if pattern is None:
        return [line for line in lines if not applies(line)]

    def replace(found: re.Match[str]) -> str:
        return _SED_REFERENCE.sub(lambda each: _referred(each[0], found), replacement)

    substitute = _compiled(pattern, is_extended=is_extended).sub
    count = 0 if everywhere else 1
    return [substitute(replace, line, count) if applies(line) else line for line in lines]


def _referred(reference: str, found: re.Match[str]) -> str:
    if reference == "&":
        return found[0]
    if reference[1].isdigit():
        return found[int(reference[1])] or ""
    return {"n": "\n", "t": "\t"}.get(reference[1], reference[1])


def _compiled(pattern: str, *, is_extended: bool) -> re.Pattern[str]:
    if not is_extended:
        pattern = _SPECIAL_WHEN_ESCAPED.sub(lambda each: _with_other_escape(each[0]), pattern)
    if _NOT_FOLLOWED.search(pattern) or pattern.count("*") + pattern.count("+") > _MOST_WILDCARDS:
        raise re.error("not followed")
    return re.compile(pattern)


def _with_other_escape(token: str) -> str:
    if token[-1] not in "(){}+?|":
        return token
    return token[1:] if token[0] == "\\" else f"\\{token}"
