"""Which hook or rule refused a call. A person who declines one is steering, which is no mistake."""

import posixpath

from pisama.plugin import LazyPattern, Span
from pisama.plugin.calls import stable
from pisama.plugin.failures import Command, Refuser, only_reads, refuser_of
from pisama_claude_code._insights.mistakes import complaints
from pisama_claude_code._insights.mistakes.folders import spelled
from pisama_claude_code._insights.mistakes.model import Fault, Kind
from pisama_claude_code._insights.mistakes.words import commands_of, head, is_utility, main_command

_HOOK = LazyPattern(
    r"(?:Hook (?P<event>\S+) denied this tool|(?P<failed>PreToolUse:\S+) hook(?: \w+)* ?:"
    r"|(?:[\w ]{0,30})blocked by (?:\w+ )?hook:?|Pisama:)\s*(?:-? ?\[(?P<script>[^\n]*?)\]:)?"
    r"\s*(?P<reason>.*)"
)
_NO_REASON = LazyPattern(r"(?i)\W*(?:No stderr output|blocked(?: by hook)?|denied)?\W*")
_CRASHED = LazyPattern(r"can't open file|command not found|No such file|Traceback|syntax error")
_SCRIPT = LazyPattern(r"[\w.-]+\.(?:sh|py|[cm]?[jt]s|rb|ps1)\b")
_VARIES = LazyPattern(r"\S*[/\\]\S*|\d+|'[^']*'|\"[^\"]*\"")
_FORCING = LazyPattern(r"-\w*[frRD]\w*|--force\S*|--hard|--no-verify")
_OPENING = 600
_TELLING_START = 60
READS_ONLY = "reads only"


def refusal(call: Span) -> Fault | None:
    refuser = refuser_of(call.output_text)
    if refuser is Refuser.PERSON:
        return None
    text = " ".join(complaints.lines_of(call.output_text))
    if hook := _HOOK.match(text[:_OPENING]):
        event = hook["event"] or hook["failed"] or f"PreToolUse:{call.name}"
        script = _SCRIPT.search(hook["script"] or "")
        return _by_hook(call, script[0] if script else event, hook["reason"], text)
    subject = _refused(call, text)
    if refuser is Refuser.NO_APPROVAL:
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
    key = _VARIES.sub("#", stable(without_call))[:_TELLING_START]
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
