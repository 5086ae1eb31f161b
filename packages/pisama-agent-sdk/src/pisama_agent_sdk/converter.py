from pisama.agents.converter import *  # noqa: F403
from pisama.agents.converter import __all__ as __all__
