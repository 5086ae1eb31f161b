"""The body of each route, and its answer. A body holds data: nothing in it is opened."""

from dataclasses import asdict
from typing import Any

from msgspec import Struct

from pisama._compliance.checking import local_compliance
from pisama._healing.fixes import local_healing
from pisama._readers.source import Source
from pisama.agents._diagnosis import diagnose
from pisama.agents._evaluation import evaluate_output, evaluate_trace

Json = dict[str, Any]


class Body(Struct):
    def answer(self) -> Json:
        raise NotImplementedError


class Evaluate(Body):
    trace: Json | list[Any] | None = None
    """Never a string, which the engine would take for a path."""
    specification: Json | str | None = None
    output: Json | str | None = None
    agent_role: str = "generator"
    detectors: list[str] | None = None
    context_limit: int | None = None

    def answer(self) -> Json:
        if self.trace is not None and self.output is None:
            return evaluate_trace(self.trace, self.detectors)
        if self.trace is not None or self.specification is None or self.output is None:
            raise ValueError("expected either `trace`, or `specification` and `output`")
        return evaluate_output(
            self.specification, self.output, self.agent_role, self.detectors, self.context_limit
        )


class AnalyzeAtif(Body):
    trajectory: Json

    def answer(self) -> Json:
        return diagnose([Source(value=self.trajectory)])[0]


class CheckCompliance(Body):
    system_prompt: str
    trace_events: list[Json]

    def answer(self) -> Json:
        return asdict(local_compliance(self.system_prompt, self.trace_events))


class Heal(Body):
    detection_type: str
    details: Json | None = None
    framework: str | None = None
    method: str | None = None

    def answer(self) -> Json:
        return asdict(local_healing(self.detection_type, self.details, self.framework, self.method))


ROUTES: dict[str, type[Body]] = {
    "/evaluate": Evaluate,
    "/evaluate/detect/specification-compliance": CheckCompliance,
    "/atif/analyze": AnalyzeAtif,
    "/healing/trigger/sync": Heal,
}
