"""An agent's steps, cut where it is given a new prompt."""

from collections.abc import Iterator

from pisama._detectors.claims._doings import is_prompt
from pisama._model import Span


def turns(spans: list[Span]) -> Iterator[list[Span]]:
    """Each turn starts with its prompts, unless the log starts in its middle."""
    turn: list[Span] = []
    for span in spans:
        if turn and is_prompt(span) and not is_prompt(turn[-1]):
            yield turn
            turn = []
        turn.append(span)
    if turn:
        yield turn


def prompt_of(turn: list[Span]) -> str:
    return "\n".join(span.input_text or span.output_text for span in turn if is_prompt(span))
