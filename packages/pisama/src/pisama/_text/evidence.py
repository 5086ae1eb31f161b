"""Citations of the records that prove an issue."""

from typing import Any

from pisama._model import Action, Evidence, Issue, Span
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
) -> Evidence:
    """An item of `Issue.evidence`: the span's own record or, with `result`, that of its result."""
    if quote is None and span:
        quote = span.output_text if result else describe(span)
    return {
        "description": description,
        "span_ids": [span.span_id] if span else [],
        "data": data,
        "start_index": None,
        "end_index": None,
        "file": span.file if span else None,
        "line": ((result and span.result_line) or span.line) if span else None,
        "step": span.step if span else None,
        "excerpt": excerpt(quote or ""),
    }


def mask_issue(issue: Issue) -> None:
    """Mask, in place, all that a rule may have taken from the trace."""
    from pisama._text.scrubbing import Scrubber

    scrub = Scrubber().scrub
    issue.summary = mask(issue.summary)
    issue.recommendation = issue.recommendation and mask(issue.recommendation)
    issue.details = scrub(issue.details)
    issue.wasted = scrub(issue.wasted)
    for item in issue.evidence:
        item["description"] = mask(item.get("description", ""))
        if item.get("excerpt"):  # A plug-in may write its evidence without `cite`.
            item["excerpt"] = mask(item["excerpt"])
        if item.get("data"):
            item["data"] = scrub(item["data"])


def cites(issue: Issue, span: Span) -> bool:
    return any(span.span_id in item.get("span_ids", ()) for item in issue.evidence)
