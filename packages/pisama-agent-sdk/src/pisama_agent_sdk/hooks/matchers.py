from pisama.agents.hooks.matchers import *  # noqa: F403
from pisama.agents.hooks.matchers import __all__ as __all__
