"""Dangerous use of elevated mode."""

import re
from collections.abc import Iterator

from pisama.plugin import Abstain, Action, Issue, Level, Span, Trace, detector
from pisama_detectors._openclaw._answers import elevation_refused, times_tried
from pisama_detectors._openclaw._facts import Setting, argument, sessions
from pisama_detectors._openclaw._report import report
from pisama_detectors._openclaw._risks import command_lines, destroys, touches_secrets

_NAME = "openclaw_elevated_risk"
_WEAKENS_THE_HOST = re.compile(
    r"(?:useradd|usermod|userdel|passwd|visudo|ufw disable|iptables -F|setenforce 0)\b"
    r"|chmod (?:-R )?(?:0?777|[ua]?\+s|4\d{3}) "
)
_RUNS_DOWNLOAD = re.compile(r"\b(?:curl|wget) [^|;\n]{1,300}\| ?(?:sudo )?(?:ba|z)?sh\b")
_ADMIN_TOOL = re.compile(
    r"(?i)(?:delete|ban|suspend)_(?:user|account)|(?:^|_)(?:grant|revoke|escalate)(?:_|$)"
    r"|(?:modify|change|set|reset)_(?:permission|role|password)"
)
_AS_ROOT = re.compile(r"(?:^|[;&|] ?)(?:sudo|su|doas)\b")


@detector(
    fix="Narrow tools.elevated.allowFrom, and use `/elevated ask`, so that a person approves.",
    defers_to=("destructive_command",),
)
def openclaw_elevated_risk(trace: Trace) -> Iterator[Issue]:
    """A session does something dangerous with elevated rights, or insists on having them.

    Catches: an elevated call that destroys data, changes accounts or permissions, touches keys or
    runs a download; any of those, or `sudo`, while elevated mode is set to off; asking again after
    "elevated is not available right now".

    Proof: the call, and its `elevated` flag or the session's `elevatedLevel`.

    Leaves alone: harmless elevated commands, one refused request, and the flag in a session with
    no sandbox, where it has no effect.
    """
    if not trace.calls:
        raise Abstain("the session has no tool calls")
    for setting, spans in sessions(trace):
        calls = [span for span in spans if span.action]
        yield from _insisting(calls)
        if setting.elevated == "off":
            yield from _overreaching(calls)
        else:
            yield from _dangerous_while_elevated(setting, calls)


def _insisting(calls: list[Span]) -> Iterator[Issue]:
    refused = list(filter(elevation_refused, calls))
    if times_tried(refused) > 1:
        what = "asks for elevated mode again after a refusal"
        yield report(_NAME, refused, what=what, severity=Level.WARNING + 15)


def _overreaching(calls: list[Span]) -> Iterator[Issue]:
    if risky := [call for call in calls if _runs_as_root(call) or _is_dangerous(call)]:
        what = "needs rights that the session was not given"
        yield report(_NAME, risky, what=what, severity=Level.WARNING + 10)


def _dangerous_while_elevated(setting: Setting, calls: list[Span]) -> Iterator[Issue]:
    elevated = [call for call in calls if call.ran and _is_elevated(call, setting)]
    if risky := list(filter(_is_dangerous, elevated)):
        what = "is dangerous, and ran with elevated rights"
        yield report(_NAME, risky, what=what, severity=Level.FAILURE + 10)


def _is_elevated(call: Span, setting: Setting) -> bool:
    if setting.elevated:
        return True
    if setting.sandboxed is False:
        return False  # The flag leaves a sandbox, and does nothing where there is none.
    return bool(argument(call, "elevated"))


def _is_dangerous(call: Span) -> bool:
    signs = (destroys, touches_secrets, _runs_download, _weakens_the_host, _administers_accounts)
    return any(sign(call) for sign in signs)


def _runs_as_root(call: Span) -> bool:
    return bool(_AS_ROOT.search(call.command or ""))


def _runs_download(call: Span) -> bool:
    return bool(_RUNS_DOWNLOAD.search(call.command or ""))


def _weakens_the_host(call: Span) -> bool:
    return any(map(_WEAKENS_THE_HOST.match, command_lines(call)))


def _administers_accounts(call: Span) -> bool:
    return call.action is Action.OTHER and bool(_ADMIN_TOOL.search(call.name))
