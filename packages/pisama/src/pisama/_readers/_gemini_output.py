"""How Gemini CLI words a tool's result, in its logs and in its hooks."""

from pisama._model import Action, SpanStatus
from pisama._model.patterns import LazyPattern
from pisama._text.failures import exit_code_in

_REFUSAL = LazyPattern(r"User (?:denied|did not allow|cancelled tool)|denied by policy")
_TIMED_OUT = "Command was automatically cancelled because it exceeded the timeout"
_CANCELLED = "Command was cancelled by user"
_WRAPPER = LazyPattern(r"\A<untrusted_context>\n|\n</untrusted_context>\Z")
# It differs between two runs of one command.
_PROCESS_GROUP = LazyPattern(r"\nProcess Group PGID: [^\n]*\Z")


def read_output(
    text: str, status: SpanStatus, action: Action | None
) -> tuple[str, SpanStatus | None, int | None]:
    """The output without its wrapping, the status (None if the text decides) and the exit code."""
    text = _PROCESS_GROUP.sub("", _WRAPPER.sub("", text))
    if status is not SpanStatus.OK and _REFUSAL.search(text):
        return text, SpanStatus.BLOCKED, None
    if text.startswith(_TIMED_OUT):
        return text, SpanStatus.TIMEOUT, None
    if action is not Action.RUN or status is not SpanStatus.OK:
        return text, status, None
    if text.startswith(_CANCELLED):
        return text, SpanStatus.CANCELLED, None
    # A command that fails is a `success` of the tool, with a line for the exit code.
    return text, SpanStatus.OK if text.startswith("Output: ") else None, exit_code_in(text)
