from pisama.agents.indication import *  # noqa: F403
from pisama.agents.indication import __all__ as __all__
