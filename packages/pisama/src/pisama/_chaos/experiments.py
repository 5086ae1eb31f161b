"""The kinds of fault."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pisama._model.options import require_number, require_strings

_LONG_TEXT = 100
_CORRUPTIONS: dict[str, Callable[[str], str]] = {
    "truncate": lambda text: text[: len(text) // 2],
    "empty": lambda text: "",
    "json_break": lambda text: text + '{"incomplete": true',
}


@dataclass
class ChaosResult:
    applied: bool = False
    block: bool = False
    delay_ms: int = 0
    modified_input: dict[str, Any] | None = None
    modified_output: Any = None
    message: str = ""


@dataclass
class ChaosExperiment:
    """The base of all experiments. An empty `tools` or `agents` means all."""

    probability: float = 1.0
    tools: list[str] = field(default_factory=list)
    agents: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        require_number("probability", self.probability, 0.0, 1.0)
        require_strings("tools", self.tools)
        require_strings("agents", self.agents)

    def matches(self, tool_name: str, agent_name: str = "") -> bool:
        return (not self.tools or tool_name in self.tools) and (
            not self.agents or agent_name in self.agents
        )

    def should_trigger(self) -> bool:
        return random.random() < self.probability

    def apply_pre(self, tool_name: str, tool_input: dict[str, Any]) -> ChaosResult:
        return ChaosResult()

    def apply_post(self, tool_name: str, tool_output: Any) -> ChaosResult:
        return ChaosResult()


@dataclass
class ToolFailure(ChaosExperiment):
    """Refuses the call."""

    error_message: str = "Tool unavailable (chaos experiment)"

    def apply_pre(self, tool_name: str, tool_input: dict[str, Any]) -> ChaosResult:
        message = f"Chaos: {tool_name} blocked: {self.error_message}"
        return ChaosResult(applied=True, block=True, message=message)


@dataclass
class ErrorInjection(ChaosExperiment):
    """Refuses the call with an error code."""

    error_code: int = 500
    error_message: str = "Internal server error (chaos experiment)"

    def apply_pre(self, tool_name: str, tool_input: dict[str, Any]) -> ChaosResult:
        message = f"Chaos: {tool_name} error {self.error_code}: {self.error_message}"
        return ChaosResult(applied=True, block=True, message=message)


@dataclass
class LatencyInjection(ChaosExperiment):
    """Delays the call."""

    min_ms: int = 100
    max_ms: int = 5000

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("min_ms", self.min_ms, 0)
        require_number("max_ms", self.max_ms, self.min_ms)

    def apply_pre(self, tool_name: str, tool_input: dict[str, Any]) -> ChaosResult:
        delay = random.randint(self.min_ms, self.max_ms)
        message = f"Chaos: {tool_name} delayed {delay}ms"
        return ChaosResult(applied=True, delay_ms=delay, message=message)


@dataclass
class OutputCorruption(ChaosExperiment):
    """Spoils the result that the detectors see. The agent gets the real one."""

    corruption: str = "truncate"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.corruption not in _CORRUPTIONS:
            raise ValueError(f"corruption must be one of {', '.join(_CORRUPTIONS)}")

    def apply_post(self, tool_name: str, tool_output: Any) -> ChaosResult:
        output = _CORRUPTIONS[self.corruption](str(tool_output or ""))
        message = f"Chaos: {tool_name} output corrupted ({self.corruption})"
        return ChaosResult(applied=True, modified_output=output, message=message)


@dataclass
class ContextTruncation(ChaosExperiment):
    """Cuts this share off each long argument for the detectors. The tool gets all of it."""

    truncation_pct: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("truncation_pct", self.truncation_pct, 0.0, 1.0)

    def apply_pre(self, tool_name: str, tool_input: dict[str, Any]) -> ChaosResult:
        cut = {
            name: value[: int(len(value) * (1 - self.truncation_pct))]
            for name, value in tool_input.items()
            if isinstance(value, str) and len(value) > _LONG_TEXT
        }
        message = f"Chaos: {tool_name} input truncated {self.truncation_pct:.0%}"
        return ChaosResult(applied=True, modified_input=tool_input | cut, message=message)
