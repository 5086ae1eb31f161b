from pisama.agents.check import *  # noqa: F403
from pisama.agents.check import __all__ as __all__
