"""Import on use for a package's public names."""

import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any


def lazy_exports(package: str, homes: dict[str, str]) -> Callable[[str], Any]:
    """A module's `__getattr__`. `homes` maps each module to the names that it gives."""
    modules = {name: module for module, names in homes.items() for name in names.split()}

    def load(name: str) -> Any:
        if name not in modules:
            from importlib.util import find_spec

            is_package = "__path__" in vars(sys.modules[package])
            is_public = name.isidentifier() and not name.startswith("_")
            if is_package and is_public and find_spec(f"{package}.{name}"):
                return import_module(f"{package}.{name}")
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        value = getattr(import_module(modules[name], package), name)
        setattr(sys.modules[package], name, value)
        return value

    return load


def keep_functions(package: str, *names: str) -> None:
    """Where a submodule is named like its function, the package's attribute stays the function."""

    class Package(ModuleType):
        def __setattr__(self, name: str, value: object) -> None:
            # The import system sets each submodule on its package once it has run.
            if name in names and isinstance(value, ModuleType):
                value = getattr(value, name)
            super().__setattr__(name, value)

    sys.modules[package].__class__ = Package
