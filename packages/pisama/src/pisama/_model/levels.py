"""How grave a finding is. Every other name for a severity derives from these."""

from enum import IntEnum


class Level(IntEnum):
    """A severity runs from 0 to 100. A rule ranks within a level by adding: `FAILURE + 15`."""

    ADVICE = 30
    """True, but it needs no action. All that is under `WARNING` is advice."""
    WARNING = 40
    """Worth a look. The guard tells the model."""
    FAILURE = 60
    """The run went wrong. The guard refuses the call."""
    CRITICAL = 80
    """A failure that may have lost data."""

    @property
    def priority(self) -> str:
        """The level as `check`, the evaluator and the typed results spell it."""
        return {"ADVICE": "low", "WARNING": "medium", "FAILURE": "high"}.get(self.name, "critical")

    @classmethod
    def of(cls, severity: int) -> "Level":
        return max((level for level in cls if level <= severity), default=cls.ADVICE)
