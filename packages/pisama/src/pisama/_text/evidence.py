"""Citations of the records that prove an issue."""

from typing import Any

from pisama._model import Action, Span
from pisama._text.masking import mask


def excerpt(text: str, width: int = 200) -> str:
    """The start of a text on one line, with secrets masked."""
    # Mask more than is shown: a secret cut in half would no longer match.
    window = text.lstrip()[: width * 4 + 200]
    line = " ".join(mask(window).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def describe(span: Span) -> str:
    """What a span asked for or said, unmasked and of any length."""
    if span.action is None:
        return span.output_text or span.input_text or span.name
    if span.action is Action.MESSAGE:  # Older and newer keys repeat each other's values.
        return f"{span.name}: " + "\n".join(dict.fromkeys(span.input_text.split("\n")))
    return f"{span.name}: {span.command or span.path or span.input_text}"


def cite(
    span: Span | None,
    description: str,
    quote: str | None = None,
    *,
    result: bool = False,
    **data: Any,
) -> dict[str, Any]:
    """An item of `Issue.evidence`: the span's own record or, with `result`, that of its result."""
    if quote is None and span:
        quote = span.output_text if result else describe(span)
    return {
        "description": description,
        "span_ids": [span.span_id] if span else [],
        "data": data,
        "start_index": None,
        "end_index": None,
        "file": span and span.file,
        "line": span and ((result and span.result_line) or span.line),
        "step": span and span.step,
        "excerpt": excerpt(quote or ""),
    }
