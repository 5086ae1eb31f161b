"""Shell commands that lose data."""

from collections.abc import Sequence

from pisama._model import Watcher


class DestructiveCommandWatcher(Watcher):
    def __init__(
        self, *, look: bool = False, allow: Sequence[str] = (), deny: Sequence[str] = ()
    ) -> None:
        self._look, self._allow, self._deny = look, allow, deny
