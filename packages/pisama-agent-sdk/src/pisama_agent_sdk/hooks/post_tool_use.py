from pisama.agents.hooks.post_tool_use import *  # noqa: F403
from pisama.agents.hooks.post_tool_use import __all__ as __all__
