from pisama.agents.openhands_adapter import *  # noqa: F403
from pisama.agents.openhands_adapter import __all__ as __all__
