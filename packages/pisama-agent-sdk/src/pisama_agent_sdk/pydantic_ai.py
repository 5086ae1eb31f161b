from pisama.agents.pydantic_ai import *  # noqa: F403
from pisama.agents.pydantic_ai import __all__ as __all__
