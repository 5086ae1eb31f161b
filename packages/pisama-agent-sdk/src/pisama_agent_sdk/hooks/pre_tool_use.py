from pisama.agents.hooks.pre_tool_use import *  # noqa: F403
from pisama.agents.hooks.pre_tool_use import __all__ as __all__
