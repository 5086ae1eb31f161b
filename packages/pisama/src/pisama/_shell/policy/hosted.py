"""The checks of commands and API calls that delete a hosted resource with data in it."""

from collections.abc import Iterator

from pisama._model.patterns import LazyPattern
from pisama._shell.command import Command, options
from pisama._shell.policy.commands import DELETING_VERBS, HOLD_DATA
from pisama._shell.policy.patterns import READING_VERBS
from pisama._shell.policy.scene import Loss, Scene

_METHOD_FLAGS = ("-X", "--request", "--method")
_RESOURCE_WITH_DATA = LazyPattern(
    r"(?:(?:https://api\.github\.com)?/?repos/[^/]+"
    r"|https://api\.\S*/(?:volumes|databases|droplets|servers|instances|clusters|snapshots))/[^/]+"
    r"|(?:https?://)?(?!localhost|127\.)[^/]+:9200/[^/]+"  # An index of Elasticsearch.
    r"|\S+:9200/(?:\*|_all)"
)
_DELETING_MUTATION = LazyPattern(
    r"\bmutation\b[^{]{0,200}\{\s*(?:volume|project|environment|database)Delete\b"
)
_LONGEST_ADDRESS = 500
_MOST_COMMAND_WORDS = 8
_BETWEEN_WORDS = LazyPattern(r"[-:_]")
_HOLD_NO_DATA = ("route-table", "target-instance", "private-zone")
_ON_THIS_MACHINE = LazyPattern(r"--endpoint[\w-]*[ =]\S*(?:localhost|127\.0\.0\.1)")


def delete_resource(scene: Scene) -> Iterator[Loss]:
    """Providers differ in their grammar, and agree on their words."""
    words = [word.lower() for word in options(scene.command.args).operands[:_MOST_COMMAND_WORDS]]
    kind = "" if set(words[1:]) & set(READING_VERBS) else _kind_deleted(words)
    noun = kind.rpartition("-")[2]
    if {noun, noun.removesuffix("s"), kind} & HOLD_DATA and not kind.endswith(_HOLD_NO_DATA):
        yield scene.loss("delete_cloud")


def _kind_deleted(words: list[str]) -> str:
    """Of `delete-db-instance`, `apps:destroy`, `sql instances delete` or `delete cluster`."""
    for position, word in enumerate(words):
        first, *rest = parts = _BETWEEN_WORDS.split(word)
        if not rest and word in DELETING_VERBS:
            return "".join(words[position - 1 : position] or words[1:2])
        if first in DELETING_VERBS:
            return "-".join(rest)
        if parts[-1] in DELETING_VERBS:
            return "-".join(parts[:-1])
    return ""


def works_on_an_emulator(command: Command) -> bool:
    return bool(_ON_THIS_MACHINE.search(command.text)) or "--local" in command.args


def call_api(scene: Scene) -> Iterator[Loss]:
    if _deletes_resource(scene.command):
        yield scene.loss("delete_cloud")


def _deletes_resource(command: Command) -> bool:
    given = options(command.args, _METHOD_FLAGS)
    method = given.value(*_METHOD_FLAGS) or "".join(given.operands[:1])
    if method.upper() == "DELETE":
        addresses = (word[:_LONGEST_ADDRESS] for word in given.operands)
        return any(map(_RESOURCE_WITH_DATA.fullmatch, addresses))
    if not any(map(_is_hosted, given.operands)):
        return False
    return bool(_DELETING_MUTATION.search(f"{command.text} {command.stdin}"))


def _is_hosted(address: str) -> bool:
    return address.startswith("https://") and "localhost" not in address
