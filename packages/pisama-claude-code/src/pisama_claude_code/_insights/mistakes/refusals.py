"""Which hook or rule refused a call. A person who declines one is steering, which is no mistake."""

import posixpath

from pisama.plugin import Action, LazyPattern, Span, SpanStatus
from pisama.plugin.calls import Command, stable
from pisama.plugin.failures import Refuser, only_reads, refuser_of
from pisama_claude_code._insights.mistakes import complaints
from pisama_claude_code._insights.mistakes.folders import spelled
from pisama_claude_code._insights.mistakes.model import READS_ONLY, Fault, Kind
from pisama_claude_code._insights.mistakes.words import commands_of, head, is_utility, main_command

_HOOK = LazyPattern(
    r"(?:Hook (?P<event>\S+) denied this tool|(?P<failed>PreToolUse:\S+) hook(?: \w+)* ?:"
    r"|(?:[\w ]{0,30})blocked by (?:\w+ )?hook:?|Pisama:)\s*(?:-? ?\[(?P<script>[^\n]*?)\]:)?"
    r"\s*(?P<reason>.*)"
)
_NO_REASON = LazyPattern(r"(?i)\W*(?:No stderr output|blocked(?: by hook)?|denied)?\W*")
_CRASHED = LazyPattern(r"can't open file|command not found|No such file|Traceback|syntax error")
_SCRIPT = LazyPattern(r"[\w.-]+\.(?:sh|py|[cm]?[jt]s|rb|ps1)\b")
_QUOTED = LazyPattern(r"'[^']*'|\"[^\"]*\"")
_BARE_REASON = LazyPattern(
    r"\W*(?:BLOCKED|Blocked|DENIED|Denied|Refused|STOP)\b|.{0,200}\b(?:not allowed|is blocked)\b"
)
_WAIT_REFUSED_BY_THE_HOST = LazyPattern(r"<tool_use_error>Blocked: (?:standalone |Start-)?[Ss]leep")
_FORCING = LazyPattern(r"-\w*[frRD]\w*|--force\S*|--hard|--no-verify")
_OPENING = 600
_TELLING_START = 60


def was_refused(call: Span) -> bool:
    """Some versions give a hook's reason as the whole error, without saying whose it is."""
    if call.status is not SpanStatus.ERROR or call.exit_code is not None:
        return call.status is SpanStatus.BLOCKED
    text = call.output_text[:_OPENING]
    is_a_hooks = call.action is not Action.FETCH and "<tool_use_error>" not in text
    return bool(_WAIT_REFUSED_BY_THE_HOST.match(text) or (is_a_hooks and _BARE_REASON.match(text)))


def refusal(call: Span) -> Fault | None:
    refuser = refuser_of(call.output_text)
    if refuser is Refuser.PERSON:
        return None
    text = " ".join(complaints.lines_of(call.output_text))
    if hook := _HOOK.match(text[:_OPENING]):
        event = hook["event"] or hook["failed"] or f"PreToolUse:{call.name}"
        script = _SCRIPT.search(hook["script"] or "")
        return _by_hook(call, script[0] if script else event, hook["reason"], text)
    if _WAIT_REFUSED_BY_THE_HOST.match(call.output_text):
        return Fault(Kind.HOST_RULE, "sleep", "sleep", text)
    if call.status is SpanStatus.ERROR:
        return _by_hook(call, f"PreToolUse:{call.name}", text, text)
    subject = _refused(call, text)
    if refuser is Refuser.NO_APPROVAL:
        subject = call.name if call.path else subject
        is_harmless = bool(call.command and only_reads(call.command))
        return Fault(Kind.NO_APPROVAL, subject, subject, text, detail=READS_ONLY * is_harmless)
    return Fault(Kind.RULE, subject, subject, text)


def _by_hook(call: Span, hook: str, reason: str, text: str) -> Fault:
    subject = call.name if call.path else _refused(call, reason)
    if _NO_REASON.fullmatch(reason):
        return Fault(Kind.SILENT_HOOK, hook, subject, text, detail=hook)
    if _CRASHED.search(reason):
        return Fault(Kind.BROKEN_HOOK, hook, subject, reason, detail=hook)
    without_call = reason.replace(call.command or call.path or "\0", "")
    key = complaints.lasting(_QUOTED.sub("#", stable(without_call)))[:_TELLING_START]
    return Fault(Kind.HOOK, key, subject, reason, detail=hook)


def _refused(call: Span, reason: str) -> str:
    """The command, or the tool and its kind of file, that a rule most likely names."""
    if call.path:
        return f"{call.name}({posixpath.basename(spelled(call.path))})"
    commands = commands_of(call)
    reason = reason.replace(call.command or "\0", "")
    mentioned = [each for each in commands if f" {' '.join(head(each))} " in reason]
    forcing = [each for each in commands if _forcing_flags(each)]
    command = main_command(mentioned or forcing or commands)
    return " ".join([*head(command), *_forcing_flags(command)[:1]]) if command else call.name


def _forcing_flags(command: Command) -> list[str]:
    if command.name not in ("rm", "git") and (is_utility(command) or "--force" not in command.args):
        return []
    return [*filter(_FORCING.fullmatch, command.args)]
