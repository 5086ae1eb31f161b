from pisama.agents.session import *  # noqa: F403
from pisama.agents.session import __all__ as __all__
