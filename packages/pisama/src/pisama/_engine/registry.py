"""The readers and detectors of this package and of every installed plug-in."""

import difflib
import logging
import pkgutil
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from types import ModuleType
from typing import TypeVar

from pisama._model import Detector
from pisama._readers.source import Reader

_T = TypeVar("_T", Reader, Detector)


@cache
def readers() -> list[Reader]:
    found = _discover("pisama._readers", "pisama.readers", Reader)
    return sorted(found.values(), key=lambda reader: reader.fallback)


@cache
def detectors() -> dict[str, Detector]:
    return dict(sorted(_discover("pisama._detectors", "pisama.detectors", Detector).items()))


def find_detector(name: str) -> Detector:
    """Look a detector up by its name or an alias."""
    known = {alias: each for each in detectors().values() for alias in each.aliases} | detectors()
    if found := known.get(str(name).strip().lower()):
        return found
    close = difflib.get_close_matches(str(name), known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else "`pisama detectors` lists them"
    raise ValueError(f"Unknown detector {name!r}; {hint}")


def select(
    names: Iterable[str] | None, trace_format: str, exclude: Iterable[str] = ()
) -> list[Detector]:
    """The named detectors or, without names, those that are on by default for a format."""
    if names is None:
        chosen = [
            each
            for each in detectors().values()
            if each.default and (not each.formats or trace_format in each.formats)
        ]
    else:
        chosen = list(dict.fromkeys(map(find_detector, names)))
    unwanted = set(map(find_detector, exclude))
    return [each for each in chosen if each not in unwanted]


def _discover(builtin: str, group: str, kind: type[_T]) -> dict[str, _T]:
    found = list(_members(import_module(builtin), kind))
    for entry in sorted(entry_points(group=group), key=lambda entry: entry.name):
        try:
            found.extend(_members(entry.load(), kind))
        except Exception as error:
            logging.getLogger("pisama").warning("plug-in %s did not load: %r", entry.value, error)
    return {member.name: member for member in found}


def _members(target: object, kind: type[_T]) -> Iterator[_T]:
    """An entry point names one object, a module of them, or a package of such modules."""
    if isinstance(target, kind):
        yield target
    elif isinstance(target, ModuleType):
        yield from (value for value in vars(target).values() if isinstance(value, kind))
        for module in pkgutil.iter_modules(getattr(target, "__path__", [])):
            if not module.name.startswith("_"):
                yield from _members(import_module(f"{target.__name__}.{module.name}"), kind)
