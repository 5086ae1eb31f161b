from pisama.agents.tools import *  # noqa: F403
from pisama.agents.tools import __all__ as __all__
