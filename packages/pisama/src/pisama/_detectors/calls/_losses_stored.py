"""The losses in a stored trace, each judged with what the agent had made by then."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from pisama._detectors.calls._own_scripts import (
    may_run_one,
    note_scripts,
    text_in_calls,
    writes_whole_file,
)
from pisama._model import Action, Span
from pisama._shell.policy.memory import Memory
from pisama._shell.policy.places import Site, site_at
from pisama._shell.policy.suspect import suspect, suspect_without_a_look
from pisama._shell.tool_calls import ToolLine, line_of

if TYPE_CHECKING:
    from pisama._shell.policy.scene import Loss

_FAILED_CD = re.compile(r"(?i)\bcd: (?:no such file or directory: (\S+)|(\S+): no such file)")


def losses_in(spans: Sequence[Span]) -> Iterator[tuple[int, ToolLine, "Loss"]]:
    """Each with the position of its call."""
    replay = _Replay(spans)
    for position, span in enumerate(spans):
        if not span.ran:
            continue
        line = line_of(span.name, span.input_data or {}, span.command)
        if line and (loss := replay.loss_at(position, line)):
            yield position, line, loss
        note_scripts(span, line and line.text, replay.scripts, reads_code=True)


class _Replay:
    def __init__(self, spans: Sequence[Span]) -> None:
        self.scripts: dict[str, bool] = {}
        self._spans = spans
        self._project = next((span.cwd for span in spans if span.action and span.cwd), None)
        self._memory = Memory(trusts_the_log=True)
        self._noted = 0

    def loss_at(self, position: int, line: ToolLine) -> "Loss | None":
        if not (suspect_without_a_look(line.text) or may_run_one(line.text, self.scripts)):
            return None
        # Few calls lose anything, so what came before is worked out only for those.
        if not self._judge(position, line, Memory()):
            return None
        for earlier in range(self._noted, position):
            self._note(earlier)
        self._noted = position + 1
        self._memory.made.pop(self._project or "", None)  # `mkdir -p` did not make the project.
        return self._judge(position, line, self._memory)

    def _judge(self, position: int, line: ToolLine, memory: Memory) -> "Loss | None":
        from pisama._shell.policy.judge import Judge

        span = self._spans[position]
        memory.trim()
        judge = Judge(
            site=self._site(span),
            memory=memory,
            read=partial(self._script, position),
            cannot_enter=partial(_failed_to_enter, span),
        )
        return judge(line.text)

    def _note(self, position: int) -> None:
        from pisama._shell.policy.noting import note_write

        span = self._spans[position]
        if not span.ran:
            return
        if span.action is Action.WRITE and span.path:
            path = self._site(span).absolute(span.path.replace("\\", "/"))
            note_write(path, self._memory, is_whole=writes_whole_file(span), on_disk=False)
        elif (line := line_of(span.name, span.input_data or {}, span.command)) and suspect(
            line.text
        ):
            self._judge(position, line, self._memory)

    def _site(self, span: Span) -> Site:
        site = site_at(span.cwd, project=self._project)
        first = site_at(self._project)
        has_wandered = site.project != first.project and first.is_temporary(site.cwd)
        return site._replace(project=first.project) if has_wandered else site

    def _script(self, position: int, path: str) -> str | None:
        name = os.path.basename(path)
        return text_in_calls(name, self._spans[:position]) if name in self.scripts else None


def _failed_to_enter(span: Span, folder: str) -> bool:
    named = ("".join(groups).rstrip("/") for groups in _FAILED_CD.findall(span.output_text))
    return any(os.path.basename(each) == os.path.basename(folder) for each in named)
