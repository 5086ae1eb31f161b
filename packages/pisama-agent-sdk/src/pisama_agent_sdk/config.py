from pisama.agents.config import *  # noqa: F403
from pisama.agents.config import __all__ as __all__
