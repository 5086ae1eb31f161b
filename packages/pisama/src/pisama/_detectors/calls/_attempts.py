"""Calls that a model asks for at once are one attempt: it cannot have learnt from the first."""

from collections.abc import Iterable, Iterator

from pisama._model import Span, SpanKind


class Attempts:
    """Numbers one agent's attempts. Show it the agent's finished spans in order."""

    def __init__(self) -> None:
        self.number = 0
        self._reply: Span | None = None
        self._call: Span | None = None

    def take(self, span: Span) -> int:
        """The number of the attempt to which the span belongs."""
        if span.action is None:
            if span.kind is SpanKind.LLM:
                self._reply = span
            return self.number
        earlier, self._call = self._call, span
        if earlier is None or not self._asked_together(earlier, span):
            self.number += 1
        return self.number

    def _asked_together(self, earlier: Span, call: Span) -> bool:
        if earlier.end_time and call.start_time < earlier.end_time:
            return call.timed
        reply = self._reply
        if reply is None:
            return False
        if reply.step is not None and reply.step == earlier.step == call.step:
            return True
        return reply.span_id == earlier.parent_id == call.parent_id


def numbered(spans: Iterable[Span]) -> Iterator[tuple[int, Span]]:
    attempts = Attempts()
    return ((attempts.take(span), span) for span in spans)
