"""Finds what installed packages add through entry points."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import Any

from pisama._text.masking import mask


@dataclass
class Found:
    members: list[Any] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """Why each plug-in that did not load did not. A result without it is incomplete."""


def discover(group: str, *kinds: type) -> Found:
    from importlib.metadata import entry_points  # Slow to import.

    found = Found()
    for entry in sorted(entry_points(group=group), key=lambda entry: entry.name):
        try:
            given = list(members(entry.load(), *kinds))
            if not given:
                raise LookupError(f"it holds no {kinds[0].__name__}")
            found.members += given
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            found.failures[entry.name] = mask(
                f"the plug-in {entry.name} ({entry.value} in {group}) did not load: {cause}"
            )
    return found


def members(target: object, *kinds: type) -> Iterator[Any]:
    """An entry point names one object, a list or a module of them, or a package of such modules."""
    if isinstance(target, kinds):
        yield target
    elif isinstance(target, list | tuple):
        yield from (each for each in target if isinstance(each, kinds))
    elif isinstance(target, ModuleType):
        import pkgutil

        yield from (each for each in vars(target).values() if isinstance(each, kinds))
        for module in pkgutil.iter_modules(getattr(target, "__path__", [])):
            if not module.name.startswith("_"):
                yield from members(import_module(f"{target.__name__}.{module.name}"), *kinds)
