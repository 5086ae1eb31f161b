"""The records that the rules on messages, plans and graphs take."""

from collections.abc import Sequence
from typing import NamedTuple

from pisama._model import Span


class Message(NamedTuple):
    """What one agent said to another, for `coordination`."""

    sender: str
    receiver: str
    content: str
    acknowledged: bool | None = None
    span: Span | None = None


class Step(NamedTuple):
    """A step of a plan, for `decomposition`."""

    id: str
    text: str
    needs: Sequence[str] = ()
    """The ids, or the texts, of the steps that come first."""


class Node(NamedTuple):
    """A node of a graph, for `workflow`."""

    id: str
    kind: str
    incoming: list[str]
    outgoing: list[str]
    terminal: bool
