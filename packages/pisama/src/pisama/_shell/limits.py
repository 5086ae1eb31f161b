"""How much work the walk of one command line may take."""

from dataclasses import dataclass
from typing import NamedTuple

_DEEPEST = 60


class Limits(NamedTuple):
    """Past these, only the start and the end of a line are walked."""

    characters: int
    steps: int


@dataclass(slots=True)
class Budget:
    limits: Limits
    steps: int = 0
    depth: int = 0
    sufficed: bool = True
    """False once a part of the line has been left out."""

    def spend(self, steps: int) -> bool:
        """Count work, and tell whether more may be done."""
        self.steps += steps
        allowed = self.steps <= self.limits.steps and self.depth <= _DEEPEST
        self.sufficed &= allowed
        return allowed

    def is_too_deep(self) -> bool:
        self.sufficed &= self.depth <= _DEEPEST
        return self.depth > _DEEPEST
