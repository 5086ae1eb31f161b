from pisama.agents.hooks import *  # noqa: F403
from pisama.agents.hooks import __all__ as __all__
