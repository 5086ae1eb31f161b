from pisama.agents.chaos import *  # noqa: F403
from pisama.agents.chaos import __all__ as __all__
