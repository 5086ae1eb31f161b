"""A set of experiments, with a limit on the calls that they affect."""

import logging
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from pisama._chaos.experiments import ChaosExperiment, ChaosResult
from pisama._model.options import require_number, require_type

_counting = threading.RLock()


@dataclass
class ChaosConfig:
    experiments: list[ChaosExperiment] = field(default_factory=list)
    safety_max_affected: int = 100
    enabled: bool = True

    def __post_init__(self) -> None:
        for experiment in self.experiments:
            require_type("each of experiments", experiment, ChaosExperiment)
        require_number("safety_max_affected", self.safety_max_affected, 0)
        require_type("enabled", self.enabled, bool)
        self.reset()

    @property
    def is_active(self) -> bool:
        return self.enabled and self._affected < self.safety_max_affected

    def record_affected(self) -> None:
        with _counting:
            self._affected += 1

    def reset(self) -> None:
        self._affected = 0

    def to_dict(self) -> dict[str, Any]:
        experiments = [{"type": type(each).__name__, **asdict(each)} for each in self.experiments]
        return asdict(self) | {"experiments": experiments}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "ChaosConfig":
        kinds = {kind.__name__: kind for kind in ChaosExperiment.__subclasses__()}
        experiments = []
        for options in map(dict, data.get("experiments", ())):
            if (kind := kinds.get(options.pop("type", ""))) is None:
                raise ValueError(f"each chaos experiment needs a type: one of {', '.join(kinds)}")
            experiments.append(kind(**options))
        return cls(experiments, **{key: data[key] for key in data.keys() - {"experiments"}})


def draw(
    chaos: ChaosConfig,
    tool_name: str,
    agent_name: str,
    apply: Callable[[ChaosExperiment], ChaosResult],
) -> ChaosResult:
    """The effect of the first experiment that matches, triggers and applies."""
    with _counting:
        for each in chaos.experiments if chaos.is_active else ():
            chosen = each.matches(tool_name, agent_name) and each.should_trigger()
            if chosen and (result := apply(each)).applied:
                chaos.record_affected()
                logging.getLogger("pisama.agents.chaos").info("%s", result.message)
                return result
    return ChaosResult()
