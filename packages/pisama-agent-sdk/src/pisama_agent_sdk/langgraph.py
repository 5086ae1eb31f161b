from pisama.agents.langgraph import *  # noqa: F403
from pisama.agents.langgraph import __all__ as __all__
