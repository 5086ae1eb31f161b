from pisama.agents.chaos.config import *  # noqa: F403
from pisama.agents.chaos.config import __all__ as __all__
