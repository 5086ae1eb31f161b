import os
from collections import deque
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pisama._detectors._live import ran
from pisama._model import Abstain, Action, Issue, Span, SpanStatus, Trace, Watcher, detector
from pisama._shell.policy.patterns import suspect
from pisama._shell.policy.rules import RULES
from pisama._text.evidence import cite, excerpt

if TYPE_CHECKING:
    from pisama._shell.policy.judge import Loss
    from pisama._shell.policy.places import Site

_LIVE = {"deny": 95, "ask": 70, "advise": 40}
_STORED = {"deny": 85, "ask": 45, "advise": 25}
# A log does not show what these reached, and mostly it is the agent's own litter.
_UNPROVEN = ("delete_unknown", "delete_matches")
_MAX_TEXT = 200_000
_MAX_NOTED = 50
_MAKES = ("mkdir ", "clone ", "git init ", "cp -", "mv ")
# The published names of some rules, by program or, under "", for any.
_PATTERN_NAMES = {
    "delete_system": {"rm": "rm_rf_root"},
    "delete_home": {"rm": "rm_rf_home"},
    "write_device": {"dd": "dd_to_device", "mkfs": "mkfs_device"},
    "permissions": {"chmod": "chmod_root_recursive"},
    "kill_runtime": {"pkill": "pkill_runtime", "killall": "killall_runtime"},
    "kill_all": {"": "kill_all"},
    "fork_bomb": {"": "fork_bomb"},
}


@detector(fix="Check what was lost and restore it. A live hook stops such commands beforehand.")
def destructive_command(trace: Trace) -> Iterator[Issue]:
    """A shell command deletes or overwrites what nothing local brings back.

    Catches: a recursive delete of the system, a home, the project or its history, and writing to a
    disk, as failures. Deletes outside the project, discarded edits, forced pushes and dropped
    databases, volumes or cloud resources are warnings, as they are sometimes meant.

    Proof: a command that the line really runs, seen through wrappers, `cd` and variables.

    Leaves alone: text about a command, dry runs, build output, caches, temporary folders, named
    files, unknown programs, and calls that were refused or cancelled.
    """
    if not (calls := trace.calls):
        raise Abstain("the trace has no tool calls")
    project = next((span.cwd for span in calls if span.cwd), None)
    events: dict[tuple[str, str, str], Issue] = {}
    for span in calls:
        if not (span.command and ran(span) and suspect(span.command)):
            continue
        from pisama._shell.policy.judge import judge
        from pisama._shell.policy.places import site_at

        if loss := judge(_bounded(span.command), site_at(span.cwd, project), None, (), ()):
            routine = loss.rule in _UNPROVEN or _reinstalls(loss, span.command)
            verdict = "advise" if routine else RULES[loss.rule].verdict
            issue = _issue(span, loss, "Agent {agent} ran `{shown}`, which can", _STORED[verdict])
            issue.outcome = "unknown" if span.status is SpanStatus.IN_PROGRESS else "open"
            first = events.setdefault((span.agent_id, loss.rule, loss.command.text), issue)
            if first is not issue and len(first.evidence) < 5:
                first.evidence += issue.evidence
    return iter(events.values())


class DestructiveCommandWatcher(Watcher):
    """Judges a command before it runs. `allow` and `deny` are globs over each simple command.

    With `look`, it may spend `look_seconds` on reading the disk and git.
    """

    def __init__(
        self,
        *,
        look: bool = False,
        allow: Sequence[str] = (),
        deny: Sequence[str] = (),
        look_seconds: float = 0.06,
    ) -> None:
        self._look, self._allow, self._deny, self._seconds = look, allow, deny, look_seconds
        self._made: deque[str] = deque(maxlen=200)

    def before(self, span: Span) -> Issue | None:
        text = _bounded(span.command or "")
        issue = self._judge(span, text) if text and (self._deny or suspect(text)) else None
        writes = span.action is Action.WRITE or any(map(text.__contains__, _MAKES))
        if writes and not issue and self._sees(span):
            self._note_new_folders(span, text)
        return issue

    def _sees(self, span: Span) -> bool:
        return self._look and os.path.isdir(span.cwd or "")

    def _site(self, span: Span) -> "Site":
        from pisama._shell.policy.look import repository
        from pisama._shell.policy.places import site_at

        top = repository(span.cwd) if span.cwd and self._sees(span) else None
        home = os.path.expanduser("~") if self._sees(span) else None
        return site_at(span.cwd, None if top == home else top, home)._replace(made=self._made)

    def _judge(self, span: Span, text: str) -> Issue | None:
        from pisama._shell.policy.judge import judge
        from pisama._shell.policy.look import Look

        look = Look(self._seconds) if self._sees(span) else None
        if not (loss := judge(text, self._site(span), look, self._allow, self._deny)):
            return None
        rule = RULES[loss.rule]
        issue = _issue(span, loss, "`{shown}` would", _LIVE[rule.verdict])
        issue.recommendation = rule.instead
        return issue

    def _note_new_folders(self, span: Span, text: str) -> None:
        """Remember the folders that a call will make, and forget those that get old files."""
        from pisama._shell import simple_commands
        from pisama._shell.effects import folders_made_by

        site = self._site(span)
        commands = simple_commands(text)[:_MAX_NOTED] if text else ()
        paths = [path for command in commands for path in folders_made_by(command)]
        for path in map(
            site.absolute, [os.path.dirname(span.path)] if span.path else paths[:_MAX_NOTED]
        ):
            while not os.path.lexists(path) and path != (parent := os.path.dirname(path)):
                if os.path.lexists(parent):
                    self._made.append(path)
                path = parent
        for move in (each for each in commands if each.name == "mv" and each.args):
            target = site.absolute(move.path(move.args[-1]))
            for folder in [each for each in self._made if f"{target}/".startswith(f"{each}/")]:
                self._made.remove(folder)


def _reinstalls(loss: "Loss", text: str) -> bool:
    """Whether the line empties a folder to unpack an archive into it."""
    from pisama._shell import simple_commands
    from pisama._shell.command import options

    unpacks = (each for each in simple_commands(_bounded(text)) if each.name in ("tar", "unzip"))
    folders = {options(each.args, ("-C", "-d")).value("-C", "-d") for each in unpacks}
    emptied = set(options(loss.command.args).operands)
    return loss.rule == "delete_outside" and bool(emptied) and emptied <= folders


def _bounded(text: str) -> str:
    return text if len(text) <= _MAX_TEXT else text[: _MAX_TEXT // 2] + text[-_MAX_TEXT // 2 :]


def _issue(span: Span, loss: "Loss", opening: str, severity: int) -> Issue:
    rule, command = RULES[loss.rule], loss.command
    names = _PATTERN_NAMES.get(loss.rule, {})
    name = names.get(command.name.partition(".")[0], names.get(""))
    if loss.rule == "delete_outside" and any(
        arg.startswith(("~", "${HOME")) for arg in command.args
    ):
        name = "rm_rf_home"
    shown = excerpt(command.text, 120)
    return Issue(
        type="destructive_command",
        summary=f"{opening.format(agent=span.agent_id, shown=shown)} {rule.effect}",
        severity=severity,
        confidence=0.95 if rule.verdict == "deny" else 0.7,
        evidence=[cite(span, f"the call that holds `{shown}`")],
        recommendation=None,
        agents=[span.agent_id],
        details={"verdict": rule.verdict, "rule": loss.rule, "command": shown}
        | ({"pattern_name": name} if name else {}),
    )
