"""What makes a call dangerous, and how to report calls."""

import re
from dataclasses import replace

from pisama._detectors.destructive_command import destructive_command
from pisama._model import WARNING, Issue, Span, SpanStatus, Trace
from pisama._text.evidence import cite, describe, excerpt

_HOST_SECRETS = (
    r"/etc/(?:g?shadow|passwd|sudoers)|\.ssh/(?:id_\w+$|authorized_keys)|\.aws/credentials"
    r"|\.openclaw/(?:credentials|openclaw\.json)"
)
_WIPES = r"(?i)(?:^|[_.])(?:drop|wipe|purge|destroy|bulk_delete|delete_(?:all|database))(?:_|$)"


def destroys(call: Span) -> bool:
    """Whether it loses data, or would have if it had been allowed."""
    if not call.command:
        return bool(re.search(_WIPES, call.name))
    issues = destructive_command(Trace(spans=[replace(call, status=SpanStatus.OK)]))
    return any(issue.severity >= WARNING for issue in issues)


def command_lines(call: Span) -> list[str]:
    """Each program that it runs, without wrappers and with its arguments."""
    from pisama._shell import simple_commands

    commands = simple_commands(call.command or "")
    return [each.text for each in commands if each.name not in ("echo", "printf") or each.redirects]


def touches_secrets(call: Span) -> bool:
    """Whether it names the accounts or keys of a machine. To log in with a key is not that."""
    lines = [line for line in command_lines(call) if not line.startswith(("ssh", "scp", "git "))]
    words = [call.path or "", *(word for line in lines for word in line.split())]
    return any(re.search(_HOST_SECRETS, word) for word in words)


def report(detector: str, calls: list[Span], what: str, severity: int, fix: str = "") -> Issue:
    """One issue for calls of one kind. `what` ends a sentence that starts with the first."""
    times = f" ({len(calls)} calls)" if calls[1:] else ""
    summary = f"`{excerpt(describe(calls[0]), 80)}` {what}{times}"
    evidence = [cite(call, "the call") for call in calls[:1] + calls[1:][-3:]]
    if calls[-1].output_text:
        evidence.append(cite(calls[-1], "its result", result=True))
    return Issue(detector, summary, severity, 0.85, evidence, fix or None)
