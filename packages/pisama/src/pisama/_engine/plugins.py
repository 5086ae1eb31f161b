"""Finds what installed packages add through entry points."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, reduce
from importlib import import_module
from types import ModuleType
from typing import Any

from pisama._model.digests import digest
from pisama._text.masking import mask

_LIST_VERSION = 1
_SECONDS_TO_INSTALL = 5
_folder_of_lists: str | None = None


class Found:
    def __init__(self) -> None:
        self.members: list[Any] = []
        self.failures: dict[str, str] = {}
        """Why each plug-in that did not load did not. A result without it is incomplete."""


def remember_entry_points(folder: str) -> None:
    """Keep them in this folder, for a hook: finding them takes half as long as all else it does."""
    global _folder_of_lists
    _folder_of_lists = folder


@cache
def installed(group: str) -> list[tuple[str, str]]:
    """The name and the target of each entry point."""
    return _remembered(group, _folder_of_lists) if _folder_of_lists else _declared(group)


def discover(group: str, *kinds: type, only: str | None = None) -> Found:
    found = Found()
    for name, target in installed(group):
        if only not in (None, name):
            continue
        try:
            given = list(members(_load(target), *kinds))
            if not given:
                raise LookupError(f"it holds no {kinds[0].__name__}")
            found.members += given
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            found.failures[name] = mask(
                f"the plug-in {name} ({target} in {group}) did not load: {cause}"
            )
    return found


def _declared(group: str) -> list[tuple[str, str]]:
    from importlib.metadata import entry_points  # Slow to import.

    return sorted((entry.name, entry.value) for entry in entry_points(group=group))


def _remembered(group: str, folder: str) -> list[tuple[str, str]]:
    """Installing or removing a package changes the time of the folder that holds it."""
    times = [os.stat(each).st_mtime for each in sys.path if os.path.exists(each)]
    stamp = [_LIST_VERSION, sys.path, times]
    path = os.path.join(folder, f"{group}-{digest(sys.prefix)}.json")
    # One that is missing, or that another hook is writing, is made again.
    with suppress(OSError, ValueError, TypeError), open(path, "rb") as file:
        known_stamp, known = json.load(file)
        if known_stamp == stamp:
            return [(name, target) for name, target in known]
    declared = _declared(group)
    if any(abs(time.time() - each) < _SECONDS_TO_INSTALL for each in times):
        return declared  # An installer may still be at work.
    with suppress(OSError):
        os.makedirs(folder, mode=0o700, exist_ok=True)
        with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as out:
            json.dump([stamp, declared], out)
    return declared


def _load(target: str) -> object:
    """`module`, or `module:name`, perhaps with `[extras]` after it."""
    module, _, names = target.partition("[")[0].replace(" ", "").partition(":")
    return reduce(getattr, filter(None, names.split(".")), import_module(module))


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
