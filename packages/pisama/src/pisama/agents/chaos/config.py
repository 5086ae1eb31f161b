"""A set of experiments, with a limit on the calls that they affect."""

from pisama._chaos.config import ChaosConfig

__all__ = ["ChaosConfig"]
