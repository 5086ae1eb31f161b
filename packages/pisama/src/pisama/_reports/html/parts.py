"""What the page shows of a span: its parts, each with the room that it gets."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pisama._model import Action, Agent, Span
from pisama._model.edits import edit_of
from pisama._model.team import prose_sent
from pisama._reports.html.shapes import PartKind, StepKind

IN_FULL = 200_000
"""For a brief or a report. No model writes more at once."""
_PROSE = 16_000
_COMMAND = 4_000
_EDIT = 3_000
_DATA = 2_000
_FILE_READ = 800


class Draft(NamedTuple):
    """A part before it is cut and masked."""

    kind: PartKind
    value: Any
    most: int


def drafts_of(span: Span, kind: StepKind, peer: Agent | None, *, is_cited: bool) -> list[Draft]:
    """`peer` is the child that the span starts or hears from, if it is one."""
    if kind in ("call", "node", "plan"):
        found = [*_given(span, peer), *_returned(span, peer)]
    else:
        found = list(_said(span, kind, peer))
    if is_cited:
        found = [draft._replace(most=max(draft.most, _PROSE)) for draft in found]
    return [draft for draft in found if draft.kind in ("brief", "report") or _has_content(draft)]


def _said(span: Span, kind: StepKind, peer: Agent | None) -> Iterator[Draft]:
    said = span.input_text if kind == "prompt" else span.output_text
    text = said or span.input_text or span.output_text
    if span.failed:
        yield Draft("error", span.error_message or text, _DATA)
        if not span.error_message or text == span.error_message:
            return
    if peer and peer.report and text == peer.report:
        yield Draft("report", "", 0)
    else:
        room = {"brief": IN_FULL, "report": IN_FULL, "event": _DATA}.get(kind, _PROSE)
        yield Draft("text", text, room)


def _given(span: Span, peer: Agent | None) -> Iterator[Draft]:
    shown: list[object] = []
    if span.command:
        shown = [span.command]
        yield Draft("command", span.command, _COMMAND)
    elif span.path and span.action is not Action.SEARCH:
        shown = [span.path]
        yield Draft("path", span.path, _DATA)
    if span.action is Action.WRITE:
        edit = edit_of(span)
        shown += [edit.old, edit.new]
        if edit.old or edit.new:
            shown.append((span.input_data or {}).get("edits"))
        yield Draft("removed", edit.old, _EDIT)
        yield Draft("added", edit.new, _EDIT)
    elif span.action is Action.MESSAGE and (prose := prose_sent(span)):
        shown.append(prose)
        yield Draft("text", prose, _PROSE)
    elif span.action is Action.DELEGATE and peer and peer.brief:
        shown.append(peer.brief)
        yield Draft("brief", "", 0)
    rest = {key: item for key, item in (span.input_data or {}).items() if item not in shown}
    room = _PROSE if span.action in (Action.DELEGATE, Action.ASK, Action.FINISH) else _DATA
    yield Draft("arguments", _unwrapped(rest), room)


def _returned(span: Span, peer: Agent | None) -> Iterator[Draft]:
    output = _unwrapped(span.output_data)
    if span.failed:
        yield Draft("error", span.error_message or output, _COMMAND)
        if not span.error_message or output == span.error_message:
            return
    if peer and peer.report and output == peer.report:
        yield Draft("report", "", 0)
    elif span.action is Action.DELEGATE:
        yield Draft("output", output, _PROSE)
    else:
        room = _FILE_READ if span.action in (Action.READ, Action.WRITE) else _DATA
        yield Draft("output", output if span.output_data else span.error_message, room)


def _unwrapped(data: dict[str, Any] | None) -> Any:
    """Plain text stands under the key `value`."""
    return data["value"] if data and data.keys() == {"value"} else data


def _has_content(draft: Draft) -> bool:
    """An empty list stays: that a node returned no items may be the whole failure."""
    return draft.value not in (None, "", {})
