"""What a tool's output says about how the call ended, for formats without an error flag.

Only the two ends of the output are read, as the middle is often a file or a log being shown.
"""

import re

from pisama._model import Action, SpanStatus
from pisama._model.patterns import LazyPattern

_WINDOW = 600
_LAST_LINES = 4
_LONGEST_REJECTION = 200

# What harnesses put before the output: Codex, Claude Code, mini-swe-agent and JSON wrappers.
_CODE_FIRST = LazyPattern(
    r"(?:(?:Chunk ID|Wall time|Command): [^\n]*\n)*"
    r'(?:Process exited with code|Exit code:?|<returncode>|\{\s*"(?:returncode|exit_?[cC]ode)":)'
    r" ?(-?\d{1,10})"
)
# And after it: OpenHands, Harbor, Gemini CLI and older Codex.
_CODE_LAST = LazyPattern(
    r"\n(?:\[(?:The command completed|Command finished) with exit code|\[exit_code\]|Exit Code:)"
    r' (-?\d{1,10})|"metadata": ?\{"exit_code": ?(-?\d{1,10})'
)
_STILL_RUNNING = LazyPattern(r"(?:(?:Chunk ID|Wall time): [^\n]*\n)+Process running")
_LEFT_RUNNING = "\n[The command has no new output after"
"""OpenHands leaves such a command running, as a server should be."""
_FLAGGED = "[error] tool reported failure"
_TIMED_OUT = LazyPattern(
    r"\n(?:EXECUTION TIMED OUT|\[?(?:The c|C)ommand timed out|command timed out after"
    r"|The last command <command>"
    r"|The (?:last )?command [^\n]{0,400}(?:timed out and has been killed|was cancelled because))"
)
_REFUSED = LazyPattern(
    r"(?P<aborted>(?:Wall time: [^\n]*\n)?aborted by user|\[Request interrupted by user)"
    r"|(?:exec command|patch) rejected by user|The user doesn't want to proceed"
)
_ERROR_FIRST = LazyPattern(
    r"(?:OBSERVATION:\s+)?(?:(?:Error|ERROR|error)(?::|\n| (?:executing|calling|invoking|in) )"
    r"|(?:\w{1,40}\.){0,6}\w{0,60}(?:Error|Exception)[:(]|<tool_use_error>|<error>|\[error\]"
    r"|Traceback \(most recent call last\)|An error occurred|(?:apply_patch|exec_command) "
    r"(?:verification )?failed|failed to parse function arguments|Your proposed edit has"
    r"|Ran into \[Errno |No replacement was performed|Invalid `\w+` parameter"
    r"""|\{\s*["']error["']: ?(?:[tT]rue|["'][^"']|\{\s*["'])"""
    r"""|\{\s*["'](?:status["']: ?["'](?:error|failed)["']|success["']: ?[fF]alse))"""
)
_TOOL_REFUSES = LazyPattern(
    r"Usage: \w+ [<\[]|No file open|(?:File|Directory) \S+ (?:not found|does not exist)"
    r"|/[\w/.-]{1,60}sh: line \d+: "
)
_COMMAND_FAILS = LazyPattern(
    r"\n(?:(?:\w{1,40}\.){0,6}\w{0,60}(?:Error|Exception)(?::|\r?\n|$)|Exception in thread "
    r"|[\w/.-]{1,60}: [^\n]{0,300}(?:command not found|No such file or directory"
    r"|Permission denied|syntax error|unexpected EOF|: not found)|Try '[\w-]+ --help'"
    r"|(?:[\w-]{1,30}: )?(?:fatal|error|Error|ERROR|E): "
    r"|FAILED \(|FAIL\s|npm (?:ERR!|error)|make: \*\*\*"
    r"|=* ?\d+ (?:failed|errors?)\b(?<!\b0 failed)(?<!\b0 errors)|\[ERROR\] |BUILD FAILED"
    r"|Segmentation fault)"
)
_REJECTED_REPLY = LazyPattern(
    r"provide exactly one action|(?:parsing|format) error|not formatted correctly"
    r"|could not be parsed|no tool calls? (?:was |were )?found|did not use a tool"
    r"|tool call error|error parsing|(?:invalid|malformed) (?:json|response|reply|format)",
    re.IGNORECASE,
)


def exit_code_in(output: str) -> int | None:
    """The exit code that a harness wrote around a command's output."""
    if match := _CODE_FIRST.match(output[:_WINDOW]):
        return int(match[1])
    found = _CODE_LAST.findall("\n" + output[-_WINDOW:])
    return int("".join(found[-1])) if found else None


def status_of(output: str, action: Action | None, exit_code: int | None = None) -> SpanStatus:
    """How a call ended. An exit code outweighs the text."""
    if exit_code == 0:
        return SpanStatus.OK
    start, end = output[:_WINDOW].lstrip(), "\n" + output[-_WINDOW:].rstrip()
    is_command = action is Action.RUN
    if is_command and _timed_out(start, end):
        return SpanStatus.TIMEOUT
    if is_command and _LEFT_RUNNING in end:
        return SpanStatus.OK
    if refusal := _REFUSED.match(start):
        return SpanStatus.CANCELLED if refusal["aborted"] else SpanStatus.BLOCKED
    if exit_code is not None or end.endswith(_FLAGGED) or _ERROR_FIRST.match(start):
        return SpanStatus.ERROR
    failed = _command_failed(start, end) if is_command else _TOOL_REFUSES.match(start)
    return SpanStatus.ERROR if failed else SpanStatus.OK


def _timed_out(start: str, end: str) -> bool:
    return bool(_TIMED_OUT.match("\n" + start) or _TIMED_OUT.search(end))


def _command_failed(start: str, end: str) -> bool:
    if _STILL_RUNNING.match(start):
        return False
    last_lines = "\n" + "\n".join(end.rsplit("\n", _LAST_LINES)[1:])
    return bool(_COMMAND_FAILS.search(last_lines))


def rejects_reply(text: str) -> bool:
    """Whether a harness is telling the model that its reply could not be used."""
    first_paragraph = text.lstrip()[:_LONGEST_REJECTION].partition("\n\n")[0]
    return bool(_REJECTED_REPLY.search(first_paragraph))
