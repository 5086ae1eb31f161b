from pisama.agents.heal import *  # noqa: F403
from pisama.agents.heal import __all__ as __all__
