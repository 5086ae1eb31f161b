"""Prints the steps of an agent as a conversation, with the cited ones marked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pisama.plugin import Action, Span, SpanKind, SpanStatus, mask, text_of
from pisama.plugin.calls import edit_of
from pisama.plugin.commands import Screen, count

_ROWS_OF_A_CITED_TEXT = 24
_ROWS_OF_ANOTHER_TEXT = 6
_INDENT = " " * 9
_SPEAKERS = {
    SpanKind.USER_INPUT: ("User", "bold magenta"),
    SpanKind.LLM: ("Claude", "bold green"),
    SpanKind.HANDOFF: ("Brief", "bold magenta"),
}
_ENDINGS = {
    SpanStatus.ERROR: ("failed", "red"),
    SpanStatus.TIMEOUT: ("timed out", "red"),
    SpanStatus.BLOCKED: ("refused", "yellow"),
    SpanStatus.CANCELLED: ("cancelled", "yellow"),
    SpanStatus.IN_PROGRESS: ("no result in the log", "yellow"),
}


@dataclass(frozen=True)
class Mark:
    """Why a step is shown."""

    line: int
    note: str = ""
    quote: str = ""


def is_readable(span: Span) -> bool:
    """A reply that holds only calls has nothing to show beside them."""
    return span.kind is not SpanKind.LLM or bool(span.output_text)


class Conversation:
    def __init__(self, screen: Screen, *, full: bool) -> None:
        self._screen = screen
        self._full = full
        self.has_clipped = False

    def print_steps(self, steps: Sequence[Span], marks: Sequence[Mark], around: int | None) -> None:
        """The marked steps and so many on each side, or else all."""
        marked: dict[int, list[Mark]] = {}
        for mark in marks:
            marked.setdefault(_position_of(mark.line, steps), []).append(mark)
        shown: Sequence[int] = range(len(steps))
        if around is not None:
            shown = [at for at in shown if any(abs(at - other) <= around for other in marked)]
        previous = -1
        for position in shown:
            self._gap(position - previous - 1)
            self._step(steps[position], marked.get(position, []))
            previous = position
        self._gap(len(steps) - previous - 1)

    def _gap(self, steps: int) -> None:
        if steps:
            self._screen.line((f"{_INDENT}… {count(steps, 'step')}", "dim"))

    def _step(self, span: Span, marks: list[Mark]) -> None:
        speaker, style = _SPEAKERS.get(span.kind) or (span.name, "bold")
        ending, ending_style = _ENDINGS.get(span.status, ("", ""))
        if span.failed and span.exit_code:
            ending += f", exit code {span.exit_code}"
        self._screen.line(
            ("▶ " if marks else "  ", "bold red"),
            (f"{span.line or '':>5}  ", "cyan"),
            (mask(speaker), style),
            f" {mask(span.path)}" if span.path else "",
            (f" · {span.start_time.astimezone():%H:%M:%S}" if span.timed else "", "dim"),
            (ending and f" · {ending}", ending_style),
        )
        most = _ROWS_OF_A_CITED_TEXT if marks else _ROWS_OF_ANOTHER_TEXT
        shown = [self._text(text, margin, how, most) for text, margin, how in _texts(span)]
        for mark in marks:
            if mark.note:
                self._screen.paragraph(f"▲ {mark.note}", _INDENT, "bold red")
            if not _was_printed(mark.quote, span, "".join(shown)):
                self._screen.paragraph(mark.quote, _INDENT + "  ", "red")

    def _text(self, text: str, margin: str, style: str, most: int) -> str:
        """Print the head and tail of a text, and give what was printed without its spaces."""
        rows = list(self._rows(text, margin))
        if not self._full and len(rows) > most + 1:
            self.has_clipped = True
            half = most // 2
            rows[half:-half] = [f"… {count(len(rows) - 2 * half, 'line')}"]
        for row in rows:
            self._screen.line((_INDENT + margin + row, style))
        return "".join("".join(rows).split())

    def _rows(self, text: str, margin: str) -> Iterator[str]:
        # Masked whole, since a secret may span lines.
        for line in mask(text).replace("\r\n", "\n").strip("\n").split("\n") if text else ():
            yield from self._screen.wrapped(line, _INDENT + margin) or [""]


def _position_of(line: int, steps: Sequence[Span]) -> int:
    """The step that holds the line, or else the last that starts before it."""
    for position, span in enumerate(steps):
        if line in (span.line, span.result_line):
            return position
    return max((at for at, span in enumerate(steps) if (span.line or 0) < line), default=0)


def _texts(span: Span) -> Iterator[tuple[str, str, str]]:
    """Each text of a step, with its margin and style."""
    if span.action is None:
        yield span.input_text or span.output_text, "", ""
        return
    edit = edit_of(span) if span.action is Action.WRITE else None
    if span.command:
        yield f"$ {span.command}", "", ""
    elif edit and (edit.old or edit.new):
        yield edit.old, "- ", "red"
        yield edit.new, "+ ", "green"
    else:
        given = (span.input_data or {}).items()
        named = (f"{key}: {text_of(value)}" for key, value in given if value != span.path)
        yield "\n".join(named), "", ""
    yield span.output_text, "│ ", "dim"


def _was_printed(quote: str, span: Span, printed: str) -> bool:
    """A quote is on one line, and that of a call starts with the tool's name."""
    words = quote.removesuffix("…").removeprefix(f"{span.name}: ").split()
    return all(word in printed or word in (span.path or "") for word in words)
