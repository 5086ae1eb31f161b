from pisama.agents.types import *  # noqa: F403
from pisama.agents.types import __all__ as __all__
