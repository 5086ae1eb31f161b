from pisama.agents.chaos.experiments import *  # noqa: F403
from pisama.agents.chaos.experiments import __all__ as __all__
