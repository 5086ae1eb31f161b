from pisama.agents.check_compliance import *  # noqa: F403
from pisama.agents.check_compliance import __all__ as __all__
