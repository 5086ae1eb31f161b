"""Folders written by Harbor's own models."""

import json
from datetime import datetime, timezone
from uuid import uuid4

import pytest

from pisama import analyze_many, load_trace
from support.commands import DEMO, pisama

atif = pytest.importorskip("harbor.models.trajectories")
trials = pytest.importorskip("harbor.models.trial.result")
jobs = pytest.importorskip("harbor.models.job.result")


def save(path, model):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(model.model_dump_json(indent=2))


def trajectory(command):
    result = atif.ObservationResult(
        source_call_id="a", content="denied", extra={"tool_result_is_error": True}
    )
    step = atif.Step(
        step_id=1,
        source="agent",
        message=[atif.ContentPart(type="text", text="Trying.")],
        tool_calls=[
            atif.ToolCall(tool_call_id="a", function_name="Bash", arguments={"command": command})
        ],
        observation=atif.Observation(results=[result]),
    )
    return atif.Trajectory(agent=atif.Agent(name="claude-code", version="2"), steps=[step])


def trial(folder, **fields):
    result = trials.TrialResult(
        task_name="cart",
        trial_name=folder.name,
        trial_uri=folder.as_uri(),
        task_id={"path": "tasks/cart"},
        task_checksum="0",
        config={"task": {"path": "tasks/cart"}},
        agent_info=trials.AgentInfo(name="claude-code", version="2"),
        **fields,
    )
    save(folder / "result.json", result)
    return folder


def raised():
    return trials.ExceptionInfo.from_exception(TimeoutError("out of time"))


def test_a_trial_with_reward_tokens_and_exception(tmp_path):
    save(tmp_path / "agent/trajectory.json", trajectory("make"))
    tokens = {"n_input_tokens": 100, "n_cache_tokens": 60, "n_output_tokens": 7}
    verdict = {"rewards": {"accuracy": 0.25}}
    trace = load_trace(
        trial(tmp_path, agent_result=tokens, verifier_result=verdict, exception_info=raised())
    )
    assert [(call.command, call.status) for call in trace.calls] == [("make", "error")]
    assert trace.metadata.reward == 0.25
    assert [list(s.usage.to_dict().values()) for s in trace.spans if s.usage] == [[40, 7, 0, 60]]
    assert trace.spans[-1].error_message == "TimeoutError: out of time"


def test_steps_are_read_in_the_order_that_they_ran(tmp_path):
    for name in ("setup", "build"):
        save(tmp_path / f"steps/{name}/agent/trajectory.json", trajectory(name))
    steps = [
        trials.StepResult(step_name="setup"),
        trials.StepResult(step_name="build", exception_info=raised()),
    ]
    trace = load_trace(trial(tmp_path, step_results=steps))
    assert [call.command for call in trace.calls] == ["setup", "build"]
    assert trace.spans[-1].name == "exception"


def test_a_trial_without_a_log_costs_only_its_own_result(tmp_path):
    started = datetime(2026, 3, 1, tzinfo=timezone.utc)
    job = jobs.JobResult(id=uuid4(), started_at=started, n_total_trials=2, stats=jobs.JobStats())
    save(tmp_path / "result.json", job)
    save(trial(tmp_path / "cart__a") / "agent/trajectory.json", trajectory("make"))
    trial(tmp_path / "cart__b")
    logged, empty = sorted(analyze_many([tmp_path]), key=lambda result: result.file)
    assert logged.error is None
    assert "no agent/trajectory.json" in empty.error["message"]


@pytest.mark.parametrize("session", sorted(DEMO.glob("*.jsonl")), ids=lambda path: path.name)
def test_harbor_accepts_a_converted_claude_code_session(session):
    atif.Trajectory.model_validate(json.loads(pisama("convert", session, "--to", "atif").stdout))
