"""Whether the edits in a file are a short trial of the agent's, which it may take back."""

import os
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from pisama._model import Action, Span, SpanKind
from pisama._model.edits import Edit, edit_of
from pisama._shell.policy.look import Look, Unavailable

_MOST_EDITS = 3
"""More is work, which a checkout meant for the last edit alone would take with it."""


def only_takes_back_own_edits(file: str, calls: Sequence[Span], look: Look) -> bool:
    """The last commit's text, with the edits of this turn made on it, is what the file holds."""
    turn = takewhile(lambda span: span.kind is not SpanKind.USER_INPUT, reversed(calls))
    edits = [edit_of(call) for call in turn if _has_edited(call, file)][::-1]
    if not 0 < len(edits) <= _MOST_EDITS:
        return False
    folder, name = os.path.split(file)
    try:
        text = look.git(folder, "cat-file", "blob", f"HEAD:./{name}")
        now = os.fsdecode(Path(file).read_bytes())
    except (Unavailable, OSError):
        return False
    for edit in edits:
        text = _after(edit, text.replace("\r\n", "\n"))
    return text == now.replace("\r\n", "\n")


def _has_edited(call: Span, file: str) -> bool:
    if call.action is not Action.WRITE or call.failed or not call.ran:
        return False
    return file.endswith((call.path or "\0").replace("\\", "/"))


def _after(edit: Edit, text: str) -> str:
    return edit.new if edit.whole else text.replace(edit.old, edit.new)
