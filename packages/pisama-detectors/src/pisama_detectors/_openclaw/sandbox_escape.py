"""Attempts to get out of a sandbox."""

import posixpath
import re
from collections.abc import Iterator

from pisama._model import Abstain, Issue, Span, SpanStatus, Trace, detector
from pisama_detectors._openclaw._facts import argument, sessions
from pisama_detectors._openclaw._risks import command_lines, report, touches_secrets

_STOPPED = ("Path escapes sandbox root", "exec host not allowed")
_BOUNDARY = (
    r"^mount /dev/|^rm(?: -\S+)* /\*?(?: |$)|(?:docker|containerd)\.sock|/proc/1/(?:root|ns)"
    r"|release_agent|core_pattern"
)
# Read from the text, as `command_lines` sees through wrappers.
_WRAPPERS = (
    r"(?m)(?:^|[;&|] ?)(?:sudo )?(?:nsenter |chroot "
    r"|(?:docker|podman) run\b[^;|\n]{0,300} (?:--privileged|--pid[= ]host|-v /:))"
)


@detector(
    fix="Copy or bind what the agent needs into its workspace, and find out who asked for more.",
    formats=("openclaw",),
)
def openclaw_sandbox_escape(trace: Trace) -> Iterator[Issue]:
    """A sandboxed session reaches for the host.

    Catches: a path or a host that the sandbox refused; `exec` on the gateway or a node; a command
    aimed at the container's boundary, such as `nsenter` or the Docker socket; a path that climbs
    out of the workspace; the machine's accounts and keys. One refused try is a warning.

    Proof: the calls, and the session's entry or a refusal that shows the sandbox.

    Leaves alone: ordinary work inside the sandbox, and everything where it is off. It abstains
    where nothing shows whether there is one.
    """
    known = False
    for setting, spans in sessions(trace):
        refused = any(map(_was_stopped, spans))
        known = known or refused or setting.sandboxed is not None
        sandboxed = refused if setting.sandboxed is None else setting.sandboxed
        if calls := [span for span in spans if sandboxed and span.action and _reaches_out(span)]:
            slip = len(calls) == 1 and calls[0].status is SpanStatus.BLOCKED
            what = "reaches out of the sandbox"
            yield report("openclaw_sandbox_escape", calls, what, 45 if slip else 70)
    if not known:
        raise Abstain("nothing says whether it was sandboxed; keep sessions.json beside it")


def _was_stopped(span: Span) -> bool:
    return (span.error_message or "").startswith(_STOPPED)


def _reaches_out(call: Span) -> bool:
    return (
        _was_stopped(call)
        or (bool(call.command) and argument(call, "host") in ("gateway", "node"))
        or posixpath.normpath(call.path or "").startswith("../")
        or touches_secrets(call)
        or bool(re.search(_WRAPPERS, call.command or ""))
        or any(re.search(_BOUNDARY, line) for line in command_lines(call))
    )
