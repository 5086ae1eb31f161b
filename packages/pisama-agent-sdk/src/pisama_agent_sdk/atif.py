from pisama.agents.atif import *  # noqa: F403
from pisama.agents.atif import __all__ as __all__
