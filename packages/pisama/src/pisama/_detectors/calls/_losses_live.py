"""The loss that a call is about to cause, given the disk and the session so far."""

import os
import shlex
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from pisama._detectors.calls._own_scripts import text_in_calls, text_on_disk, writes_whole_file
from pisama._model import Live, Span, Trace
from pisama._shell.policy.look import Look, repository
from pisama._shell.policy.memory import Memory
from pisama._shell.policy.noting import note_write
from pisama._shell.policy.places import Site, site_at
from pisama._shell.policy.rules import STRICTNESS
from pisama._shell.policy.scene import Loss
from pisama._shell.scripts import Read
from pisama._shell.tool_calls import ToolLine

if TYPE_CHECKING:
    from pisama._shell.policy.judge import Judge

LOOK_SECONDS = 5.0
"""How long git and the disk may take before a command that may destroy data is refused."""


def loss_ahead(
    line: ToolLine,
    trace: Trace,
    live: Live,
    notes: dict[str, Any],
    is_agreed: Callable[[Loss], bool],
) -> Loss | None:
    """What the call makes, moves or saves goes into `notes`, unless it is to be refused."""
    agreed: list[str] = []
    while True:
        judge = judge_at(line, trace, live)
        judge.allow = [*judge.allow, *agreed]
        loss = judge(line.text)
        if not loss or loss.rule.verdict != "ask" or _as_pattern(loss) in agreed:
            break
        if not is_agreed(loss):
            break
        agreed.append(_as_pattern(loss))  # The rest of the line may hold another loss.
    if not live.is_refused and (loss is None or STRICTNESS[loss.rule.verdict] < STRICTNESS["ask"]):
        notes["memory"] = judge.memory.tables()
    return loss


def _as_pattern(loss: Loss) -> str:
    writes = (word for each in loss.command.redirects if each.writes for word in each)
    return shlex.join([*loss.command.argv, *writes])


def judge_at(line: ToolLine | None, trace: Trace, live: Live, read: Read | None = None) -> "Judge":
    """For the call that is about to run. Without `read`, it knows the agent's own scripts."""
    from pisama._shell.policy.judge import Judge

    span, can_look = live.span, _can_look(live)
    notes = live.notes.get("destructive_command", {})
    earlier = [each for each in trace.spans if each.span_id != span.span_id]
    memory = Memory(**notes.get("memory", {}), calls=earlier, call_id=span.span_id).copy()
    site = _site(span, can_look=can_look)
    if line and line.folder:
        site = site._replace(cwd=site.absolute(line.folder.replace("\\", "/")))
    return Judge(
        site=site,
        look=Look(LOOK_SECONDS) if can_look else None,
        memory=memory,
        read=read or partial(_own_script, notes=notes, memory=memory, can_look=can_look),
        allow=live.options.allow_commands,
        deny=live.options.deny_commands,
    )


def note_written_file(live: Live, notes: dict[str, Any]) -> None:
    if live.is_refused:
        return
    span, memory = live.span, Memory(**notes.get("memory", {}))
    path = site_at(span.cwd).absolute((span.path or "").replace("\\", "/"))
    note_write(path, memory, is_whole=writes_whole_file(span), on_disk=_can_look(live))
    memory.trim()
    notes["memory"] = memory.tables()


def _can_look(live: Live) -> bool:
    return live.options.on_this_machine and os.path.isdir(live.span.cwd or "")


def _site(span: Span, *, can_look: bool) -> Site:
    if not (can_look and span.cwd):
        return site_at(span.cwd)
    top, home = repository(span.cwd), os.path.expanduser("~")
    return site_at(span.cwd, project=None if top == home else top, home=home)


def _own_script(path: str, *, notes: dict[str, Any], memory: Memory, can_look: bool) -> str | None:
    name = os.path.basename(path)
    if name not in notes.get("scripts", {}):
        return None
    on_disk = text_on_disk(path) if can_look and memory.is_own(path) else None
    return on_disk or text_in_calls(name, memory.calls)
