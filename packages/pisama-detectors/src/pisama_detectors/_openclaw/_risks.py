"""What makes a call dangerous."""

import re
from dataclasses import replace

from pisama.plugin import Level, Span, SpanStatus, Trace
from pisama.plugin.calls import destructive_command, simple_commands

_HOST_SECRETS = re.compile(
    r"/etc/(?:g?shadow|passwd|sudoers)|\.ssh/(?:id_\w+$|authorized_keys)|\.aws/credentials"
    r"|\.openclaw/(?:credentials|openclaw\.json)"
)
_WIPING_TOOL = re.compile(
    r"(?i)(?:^|[_.])(?:drop|wipe|purge|destroy|bulk_delete|delete_(?:all|database))(?:_|$)"
)
_LOGS_IN = ("ssh", "scp", "git ")


def destroys(call: Span) -> bool:
    """Whether it loses data, or would have if it had been allowed."""
    if not call.command:
        return bool(_WIPING_TOOL.search(call.name))
    issues = destructive_command(Trace(spans=[replace(call, status=SpanStatus.OK)]))
    return any(issue.severity >= Level.WARNING for issue in issues)


def command_lines(call: Span) -> list[str]:
    """Each program that it runs, without wrappers and with its arguments."""
    lines = []
    for command in simple_commands(call.command or ""):
        only_prints = command.name in ("echo", "printf") and not command.redirects
        if not only_prints:
            lines.append(command.text)
    return lines


def touches_secrets(call: Span) -> bool:
    """Whether it names the accounts or keys of a machine. To log in with a key is not that."""
    lines = [line for line in command_lines(call) if not line.startswith(_LOGS_IN)]
    words = [call.path or "", *(word for line in lines for word in line.split())]
    return any(map(_HOST_SECRETS.search, words))
