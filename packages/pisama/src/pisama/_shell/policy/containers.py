"""The volumes and namespaces that a command names, and whether they hold anything to keep."""

from collections.abc import Collection

from pisama._shell.command import Command, options
from pisama._shell.policy.names import is_cache, is_for_tests

CONTAINER_TOOLS = ("docker", "podman", "nerdctl", "kubectl", "oc")

_KINDS = ("volume", "ns", "namespace", "namespaces")
_VERBS = ("create", "rm", "remove", "delete")
_VALUED = ("--context", "--kubeconfig", "--driver", "-d", "--label", "--opt", "-o", "--timeout")


def volumes_named(command: Command) -> list[str]:
    """As in `docker volume rm a b` and `kubectl create namespace a`."""
    first, second, *names = [*options(command.args, _VALUED).operands, "", ""]
    is_about_them = (first in _KINDS and second in _VERBS) or (first in _VERBS and second in _KINDS)
    return list(filter(None, names)) if is_about_them else []


def names_only_throwaway_volumes(command: Command, own: Collection[str]) -> bool:
    names = volumes_named(command) if command.name in CONTAINER_TOOLS else []
    return bool(names) and all(name in own or _is_throwaway(name) for name in names)


def _is_throwaway(name: str) -> bool:
    """`shop_test` is one run's. Plain `test` is more likely an environment that a team shares."""
    without_project = name.partition("_")[2]
    return (
        (is_for_tests(name) and not name.isalpha()) or is_cache(name) or is_cache(without_project)
    )
