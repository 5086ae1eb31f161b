"""`pisama.agents` under its earlier name: the same objects and the same process-wide state."""

from typing import TYPE_CHECKING

from pisama.plugin.exports import keep_functions, lazy_exports

__version__ = "0.5.0"

if TYPE_CHECKING:
    from pisama.agents import *  # noqa: F403
else:
    from pisama.agents import __all__ as _names

    __all__ = [*_names, "__version__"]
    __getattr__ = lazy_exports(__name__, {"pisama.agents": " ".join(_names)})
    keep_functions(__name__, "check", "check_compliance")
