from pisama.agents.langchain import *  # noqa: F403
from pisama.agents.langchain import __all__ as __all__
