from pisama.agents.evaluator import *  # noqa: F403
from pisama.agents.evaluator import __all__ as __all__
