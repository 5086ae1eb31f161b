from pisama.agents.clarification import *  # noqa: F403
from pisama.agents.clarification import __all__ as __all__
