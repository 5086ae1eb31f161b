"""The check of API calls that delete what `delete_cloud` names."""

from collections.abc import Iterator

from pisama._model.patterns import LazyPattern
from pisama._shell.command import Command, options
from pisama._shell.policy.scene import Loss, Scene

_METHOD_FLAGS = ("-X", "--request", "--method")
_RESOURCE_WITH_DATA = LazyPattern(
    r"(?:(?:https://api\.github\.com)?/?repos/[^/]+"
    r"|https://api\.\S*/(?:volumes|databases|droplets|servers|instances|clusters|snapshots))/[^/]+"
    r"|(?:https?://)?(?!localhost|127\.)[^/]+:9200/[^/]+"  # An index of Elasticsearch.
)
_DELETING_MUTATION = LazyPattern(
    r"\bmutation\b[^{]{0,200}\{\s*(?:volume|project|environment|database)Delete\b"
)
_LONGEST_ADDRESS = 500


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
