"""When two calls are the same call, and when two results are the same result."""

import json
from itertools import dropwhile

from pisama._model import Action, Span, text_of
from pisama._model.digests import digest
from pisama._text.volatile import is_volatile, stable

_LONGEST_TIDIED_COMMAND = 20_000
_OPENING = 200
_REMARKS = {"explanation", "justification", "nonce", "rationale", "reason", "reasoning"}
_REMARKS |= {"request_id", "security_risk", "timeout", "timeout_ms", "yield_time_ms"}
_REMARKS_AND_LABELS = _REMARKS | {"description", "summary", "thought", "title"}
# For other calls, a description may be all that tells two tickets or two sub-agents apart.
_MERELY_LABELLED = (Action.RUN, Action.READ, Action.SEARCH, Action.WRITE)


def call_key(span: Span) -> str:
    """Equal for calls that differ only in remarks, or in a command's comments and spacing."""
    if span.call_digest:
        return span.call_digest
    given = span.input_data or {}
    ignored = _REMARKS_AND_LABELS if span.action in _MERELY_LABELLED else _REMARKS
    parts = [span.name, span.cwd or ""]
    names = [name for name in given if name not in ignored] or list(given)
    if len(names) > 1:
        names.sort(key=str)
    for name in names:
        value = given[name]
        if span.command and value == span.command:
            value = _tidied(value)
        elif isinstance(value, (dict, list)):
            value = json.dumps(value, sort_keys=True, default=str)
        parts += str(name), str(value)
    return digest(*parts)


def note_call_key(span: Span) -> None:
    """Afresh, as the span may be a changed copy of an earlier call."""
    span.call_digest = None
    span.call_digest = call_key(span)


def _tidied(command: str) -> str:
    if len(command) >= _LONGEST_TIDIED_COMMAND:
        return command
    command = command.strip()
    # Only opening comments go: further down, a `#` line may be part of a file being written.
    if command.startswith("#"):
        lines = dropwhile(lambda line: line.startswith("#"), command.splitlines())
        command = " ".join(lines) or command
    return " ".join(command.split())


def result_key(span: Span) -> str:
    """Equal for results that differ only in times, ids and line numbers."""
    if span.result_digest:
        return span.result_digest
    if span.action is Action.WRITE and not span.failed:
        # The same edit made over and over is no progress, although the file that it shows grows.
        return digest("written")
    lasting = [item for name, item in (span.output_data or {}).items() if not is_volatile(name)]
    return digest(str(span.failed), stable(text_of(lasting) or span.output_text))


def is_verbatim_result(span: Span, other: Span) -> bool:
    """A quick test that spares `result_key`."""
    if span.failed != other.failed:
        return False
    if span.verbatim_digest or other.verbatim_digest:  # A journal has kept only a part of a text.
        return verbatim_key(span) == verbatim_key(other)
    return span.output_text == other.output_text


def verbatim_key(span: Span) -> str:
    return span.verbatim_digest or digest(span.output_text)


def opening_key(span: Span, output_text: str | None = None) -> str:
    """Equal for results that start alike, and may be the same. Pass a text that is at hand."""
    return span.opening_digest or digest((output_text or span.output_text)[:_OPENING])
