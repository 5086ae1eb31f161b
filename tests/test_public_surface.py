"""A released name stays for good, so adding one is a deliberate change to public_names.txt."""

import pkgutil
from importlib import import_module
from pathlib import Path

PACKAGES = ("pisama", "pisama_claude_code", "pisama_detectors")


def public_modules(name):
    yield (module := import_module(name))
    for inner in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if not inner.name.startswith("_"):
            yield from public_modules(f"{name}.{inner.name}")


def test_the_public_names_are_those_listed():
    listed = Path(__file__).with_name("public_names.txt").read_text().split()
    modules = [module for package in PACKAGES for module in public_modules(package)]
    found = {
        f"{each.__name__}:{name}": getattr(each, name) for each in modules for name in each.__all__
    }
    assert sorted(found) == listed
