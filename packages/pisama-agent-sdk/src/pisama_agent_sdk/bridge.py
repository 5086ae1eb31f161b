from pisama.agents.bridge import *  # noqa: F403
from pisama.agents.bridge import __all__ as __all__
