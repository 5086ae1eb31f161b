from pisama.agents.openai_agents import *  # noqa: F403
from pisama.agents.openai_agents import __all__ as __all__
