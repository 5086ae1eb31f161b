"""The fields of ATIF 1.0 to 1.8 that we read. Unknown keys are ignored."""

from typing import Any

from msgspec import Struct, field

Id = str | int | None
Extra = dict[str, Any] | None


class Reference(Struct):
    trajectory_id: Id = None
    trajectory_path: str | None = None
    session_id: Id = None
    extra: Extra = None


class Result(Struct):
    source_call_id: Id = None
    content: Any = None
    subagent_trajectory_ref: list[Reference] | None = None
    extra: Extra = None


class Observation(Struct):
    results: list[Result] | None = None


class Call(Struct):
    function_name: str
    tool_call_id: Id = None
    arguments: Any = None
    extra: Extra = None


class Step(Struct):
    source: str
    message: Any = None
    timestamp: Any = None
    model_name: str | None = None
    tool_calls: list[Call] | None = None
    observation: Observation | None = None
    metrics: Extra = None
    is_copied_context: bool | None = None
    llm_call_count: int | None = None
    extra: Extra = None


class AgentInfo(Struct):
    name: str = ""
    version: Any = None
    model_name: str | None = None
    extra: Extra = None


class Trajectory(Struct):
    steps: list[Step]
    schema_version: str = ""
    session_id: Id = None
    trajectory_id: Id = None
    agent: AgentInfo = field(default_factory=AgentInfo)
    final_metrics: Extra = None
    continued_trajectory_ref: str | None = None
    subagent_trajectories: "list[Trajectory] | None" = None
    extra: Extra = None
