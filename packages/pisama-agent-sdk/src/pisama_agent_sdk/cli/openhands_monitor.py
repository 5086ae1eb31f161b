from pisama.agents.cli.openhands_monitor import *  # noqa: F403
from pisama.agents.cli.openhands_monitor import __all__ as __all__

if __name__ == "__main__":
    raise SystemExit(main())  # noqa: F405
