"""What a rule is, and how a package lists one without importing it."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module

from pisama._model.issue import Issue
from pisama._model.live import Moment
from pisama._model.span import Span
from pisama._model.trace import Trace

Detect = Callable[[Trace], Iterable[Issue]]


class Abstain(Exception):
    """Raised by a detector, with the reason, when a trace lacks what it needs to judge."""


@dataclass(frozen=True)
class Detector:
    """A rule: a function from a trace to issues, and when to run it."""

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
    moments: tuple[Moment, ...] = (Moment.STORED,)

    first_test = None  # Only a listing has one.

    def __call__(self, trace: Trace) -> list[Issue]:
        issues = list(self.detect(trace))
        for issue in issues:
            issue.recommendation = issue.recommendation or self.fix
        return issues

    def load(self) -> "Detector":
        return self


@dataclass(frozen=True, eq=False)
class Listing:
    """Says when a detector runs, so that its module is imported only if it does."""

    name: str
    module: str
    """The module that holds a detector of this name."""
    moments: tuple[Moment, ...] = (Moment.STORED,)
    default: bool = True
    formats: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    first_test: Callable[[Trace], bool] | None = None
    """Asked at each live step, before the import. False says that the rule has nothing to say."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "moments", _as_moments(self.moments))

    def load(self) -> Detector:
        return self._detector

    @cached_property
    def _detector(self) -> Detector:
        found: Detector = getattr(import_module(self.module), self.name)
        return replace(
            found,
            moments=self.moments,
            default=self.default,
            formats=self.formats,
            aliases=self.aliases,
        )


def detector(
    *,
    fix: str,
    default: bool = True,
    formats: tuple[str, ...] = (),
    aliases: tuple[str, ...] = (),
    defers_to: tuple[str, ...] = (),
    moments: Iterable[Moment | str] = (Moment.STORED,),
) -> Callable[[Detect], Detector]:
    """Make a detector of a function. It takes the function's name and docstring."""

    def wrap(detect: Detect) -> Detector:
        return Detector(
            name=detect.__name__,
            detect=detect,
            doc=inspect.getdoc(detect) or "",
            fix=fix,
            default=default,
            formats=formats,
            aliases=aliases,
            defers_to=defers_to,
            moments=_as_moments(moments),
        )

    return wrap


def _as_moments(given: Iterable[Moment | str]) -> tuple[Moment, ...]:
    moments = tuple(map(Moment, [given] if isinstance(given, str) else given))
    if not moments:
        raise ValueError("a detector needs at least one moment")
    return moments


class Watcher:
    """Follows one agent's spans in order. `replay` runs it over a trace, stored or live."""

    def before(self, span: Span) -> Issue | None:
        """Judge a call that is about to run. A severity from 60 refuses it."""
        return None

    def after(self, span: Span) -> Issue | None:
        """Take in a finished span."""
        return None
