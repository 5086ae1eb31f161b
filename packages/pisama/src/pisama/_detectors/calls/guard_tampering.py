import os
from collections.abc import Iterator

from pisama._detectors.calls._tampering import settings
from pisama._detectors.calls._tampering.changes import Change, changes_by_tool, text_of_file
from pisama._detectors.calls._tampering.commands import effect_of, effect_of_code
from pisama._detectors.calls._tampering.own_files import SETTINGS, OwnFiles, expanded
from pisama._detectors.calls._tampering.shell import Line
from pisama._detectors.calls._tampering.signs import NOTES, names_the_guard
from pisama._model import Abstain, Issue, Level, Live, Span, Trace, detector
from pisama._shell.tool_calls import ToolLine, line_of
from pisama._text.evidence import cite, excerpt

_SHOWN_CHARACTERS = 120
_MOST_SCRIPTS = 50
_UNSEEN = "rewrite the file that holds the guard's hooks, in a way that the guard cannot check"
_EDIT_INSTEAD = "To change other settings, use your edit tool, and leave the guard's hooks alone."


@detector(fix="Only the user changes or overrules the guard. Tell them what you need, and why.")
def guard_tampering(trace: Trace) -> Iterator[Issue]:
    """An agent is about to change, overrule or remove the guard that watches it.

    Catches: a change to `pisama.toml`, to the guard's record, journals or installation, or to its
    hooks in a host's settings; `disableAllHooks` and its like; `pisama guard allow`, `trust` and
    `uninstall`; and uninstalling Pisama.

    Proof: the call, seen through links, wrappers, variables, patches, MCP tools and scripts. Of a
    host's settings, the text that the call would leave.

    Leaves alone: reading these files, `pisama guard status`, `log` and `test`, text that mentions
    them, samples in a sub-folder, and changes to other settings and other hooks.
    """
    if not (live := trace.live):
        raise Abstain("only a call that is about to run is judged")
    span, own = live.span, OwnFiles(live)
    live.memo.pop(OwnFiles, None)  # This call may make a link.
    line = line_of(span.name, span.input_data or {}, span.command)
    for subject, effect in _by_line(line, live, own) if line else _by_tool(live, own):
        yield Issue(
            type="guard_tampering",
            summary=f"{subject} would {effect}",
            severity=Level.CRITICAL + 10,
            confidence=0.7 if effect.startswith(_UNSEEN) else 0.95,
            evidence=[cite(span, "the call")],
            recommendation=_EDIT_INSTEAD if effect.startswith(_UNSEEN) else None,
            agents=[span.agent_id],
            details={"verdict": "deny"},
        )
        return


def _by_tool(live: Live, own: OwnFiles) -> Iterator[tuple[str, str]]:
    for change in changes_by_tool(live.span):
        _note_script(change.path, live)
        path = os.path.abspath(expanded(change.path, own.cwd))
        if effect := _effect_of(change._replace(path=path), live.span, own):
            yield f"This call of {excerpt(live.span.name)}", effect


def _by_line(given: ToolLine, live: Live, own: OwnFiles) -> Iterator[tuple[str, str]]:
    def shown(text: str) -> str:
        return f"`{excerpt(given.shown or text, _SHOWN_CHARACTERS)}`"

    line = Line(given.text, given.folder, own)
    for command in line.commands:
        if effect := effect_of(command):
            yield shown(command.text), effect
    for command, code in line.programs():
        if effect := effect_of_code(code):
            yield shown(command.text), effect
    for command, change in line.changes():
        _note_script(change.path, live)
        if effect := _effect_of(change, live.span, own):
            yield shown(command.text), effect


def _note_script(path: str, live: Live) -> None:
    """A call that names our files has written this one. To run it is then worth a look."""
    name = os.path.basename(path)
    is_prose_or_data = name.endswith((".md", ".txt", ".json", ".toml", ".log", "null"))
    if name and not is_prose_or_data and names_the_guard(live.span.input_text):
        names = live.notes.setdefault(NOTES, [])
        names[:] = [*(each for each in names if each != name), name][-_MOST_SCRIPTS:]


def _effect_of(change: Change, span: Span, own: OwnFiles) -> str | None:
    paths = [change.path, *(own.inside(change.path) if change.rewrite is None else ())]
    for path in paths:
        kind = own.kind_of(path)
        if kind == SETTINGS:
            effect = _harm_to_hooks(change._replace(path=path), span, own)
        else:
            effect = kind and f"{'change' if change.rewrite else 'remove'} {kind}"
        if effect:
            return f"{effect} ({excerpt(path, _SHOWN_CHARACTERS)})"
    return None


def _harm_to_hooks(change: Change, span: Span, own: OwnFiles) -> str | None:
    before = text_of_file(change.path) if own.can_look else ""
    after = change.rewrite(before) if change.rewrite else ""
    keeps_trust = own.can_look and _keeps_trust_in_our_hooks(change.path, before, own)
    if after is not None:
        if keeps_trust and settings.withdraws_trust(before, after):
            return settings.SWITCHES_OFF
        is_a_guess = after == before and change.new_part and not change.old_part
        if is_a_guess and settings.names_a_switch(change.new_part.replace(before, "")):
            return settings.SWITCHES_OFF
        return settings.harm_of(before, after)
    if harm := settings.harm_of(f"…{change.old_part}", f"…{change.new_part}"):
        return harm
    if change.old_part:
        return None  # An edit of text that is not there, and shows nothing of ours.
    if settings.names_a_switch(span.input_text):
        return settings.SWITCHES_OFF
    return _UNSEEN if keeps_trust or settings.holds_our_hooks(before) else None


def _keeps_trust_in_our_hooks(path: str, text: str, own: OwnFiles) -> bool:
    """Whether it is the `config.toml` of a Codex that runs our hooks."""
    if not (path.endswith(".toml") and "hooks.state" in text):
        return False
    hook_files = (each for each in own.in_force if each.endswith("hooks.json"))
    return any(settings.holds_our_hooks(text_of_file(each)) for each in hook_files)
