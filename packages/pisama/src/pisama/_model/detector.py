"""What a detector is, after the fact and live."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pisama._model.issue import Issue
from pisama._model.span import Span
from pisama._model.trace import Trace

Detect = Callable[[Trace], Iterable[Issue]]


class Abstain(Exception):
    """Raised by a detector, with the reason, when a trace lacks what it needs to judge."""


@dataclass(frozen=True)
class Detector:
    name: str
    detect: Detect
    doc: str
    fix: str
    """The general remedy, and the recommendation of an issue that has none of its own."""
    default: bool = True
    formats: tuple[str, ...] = ()
    """The readers whose traces it understands; empty for all."""
    aliases: tuple[str, ...] = ()
    defers_to: tuple[str, ...] = ()
    """Where one of these detectors reports the same span as gravely, only its issue is kept."""

    def __call__(self, trace: Trace) -> list[Issue]:
        issues = list(self.detect(trace))
        for issue in issues:
            issue.recommendation = issue.recommendation or self.fix
        return issues


def detector(
    *,
    fix: str,
    default: bool = True,
    formats: tuple[str, ...] = (),
    aliases: tuple[str, ...] = (),
    defers_to: tuple[str, ...] = (),
) -> Callable[[Detect], Detector]:
    """Make a detector of a function. It takes the function's name and docstring."""

    def wrap(detect: Detect) -> Detector:
        doc = inspect.getdoc(detect) or ""
        return Detector(detect.__name__, detect, doc, fix, default, formats, aliases, defers_to)

    return wrap


class Watcher:
    """The bounded state of a detector that also works live, over one agent's spans."""

    def before(self, span: Span) -> Issue | None:
        """Judge a call that is about to run. A severity from 60 refuses it."""
        return None

    def after(self, span: Span) -> Issue | None:
        """Take in a finished span."""
        return None
