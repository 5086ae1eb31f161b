"""One run, logged in every format: the tests fail, a name is mended, the tests pass."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama import TraceError, analyze, analyze_many, load_trace
from support.commands import DEMO, pisama, results

FIXTURES = Path(__file__).with_name("fixtures")
# The file, its reader, whether it logs exit codes, and its output tokens.
RUNS = [
    ("atif/run.json", "atif", True, 40),
    ("harbor/cart__solved", "harbor", True, 40),
    ("harbor/cart__solved/result.json", "harbor", True, 40),
    ("codex/rollout.jsonl", "codex", True, 40),
    ("messages/openai.json", "messages", False, 0),
    ("messages/anthropic.json", "messages", False, 0),
    ("openhands/v0.json", "openhands", True, 30),
    ("openhands/sdk.jsonl", "openhands", True, 30),
    ("swe_agent/mini.traj.json", "mini_swe_agent", True, 30),
    ("swe_agent/run.traj", "swe_agent", False, 30),
    ("otel/otlp-genai.jsonl", "otel", False, 40),
    ("otel/tempo-genai.json", "otel", False, 40),
    ("otel/jaeger-no-tool-spans.json", "otel", False, 40),
    ("otel/flat-openinference.json", "otel", False, 40),
]
EVERY_FILE = [
    *(FIXTURES / name for name, *_ in RUNS),
    FIXTURES / "atif/delegating.json",
    FIXTURES / "harbor/cart__crashed",
    *sorted(DEMO.glob("*.jsonl")),
]


def fixture(name):
    text = (FIXTURES / name).read_text()
    return list(map(json.loads, text.splitlines())) if ".jsonl" in name else json.loads(text)


def outcomes(trace):
    return [(call.name, call.status, call.output_text) for call in trace.calls]


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
    return path


@pytest.mark.parametrize(("name", "reader", "has_codes", "tokens"), RUNS)
def test_every_format_tells_the_same_story(name, reader, has_codes, tokens):
    trace = load_trace(FIXTURES / name)
    assert (trace.format, trace.warnings, trace.cut_short) == (reader, [], False)
    assert [(call.command, call.status) for call in trace.calls] == [
        ("pytest -q", "error"),
        ("sed -i s/totl/total/ cart.py", "ok"),
        ("pytest -q", "ok"),
    ]
    assert "1 passed" in trace.calls[2].output_text
    assert [call.exit_code for call in trace.calls] == ([1, 0, 0] if has_codes else [None] * 3)
    prompts = [span.input_text for span in trace.spans if span.kind == "user_input"]
    assert prompts == ["Make the tests pass."]
    assert sum(span.usage.output_tokens for span in trace.spans if span.usage) == tokens
    assert all(span.file for span in trace.spans)


@pytest.mark.parametrize("name", [name for name, *_ in RUNS if "harbor" not in name])
def test_a_file_saved_on_windows_or_already_parsed_reads_the_same(name, tmp_path):
    saved = tmp_path / Path(name).name
    saved.write_text((FIXTURES / name).read_text(), encoding="utf-8-sig", newline="\r\n")
    expected = outcomes(load_trace(FIXTURES / name))
    assert outcomes(load_trace(saved)) == outcomes(load_trace(fixture(name))) == expected


def summary(trace):
    calls = [
        (c.name, c.status, c.exit_code, c.input_data or {}, c.output_text) for c in trace.calls
    ]
    tokens = sum(span.usage.total for span in trace.spans if span.usage)
    parents = {(agent.agent_id, agent.parent_id) for agent in trace.agents if agent.parent_id}
    return sorted(map(repr, calls)), tokens, parents


@pytest.mark.parametrize("target", ["native", "atif"])
@pytest.mark.parametrize("path", EVERY_FILE, ids=lambda path: path.name)
def test_a_converted_run_keeps_its_calls_tokens_and_agents(path, target):
    converted = pisama("convert", path, "--to", target).stdout
    assert summary(load_trace(converted)) == summary(load_trace(path))


@pytest.mark.parametrize("path", EVERY_FILE, ids=lambda path: path.name)
@pytest.mark.slow
def test_the_reference_models_accept_what_convert_writes(path):
    atif = pytest.importorskip("atif")
    atif.Trajectory.model_validate_json(pisama("convert", path, "--to", "atif").stdout)


@pytest.mark.parametrize("minor", range(9))
@pytest.mark.slow
def test_atif_of_every_version_from_the_reference_models(minor):
    atif = pytest.importorskip("atif")
    step = atif.Step(
        step_id=1,
        source="agent",
        message="",
        tool_calls=[atif.ToolCall(tool_call_id="a", function_name="lookup", arguments={})],
        observation=atif.Observation(results=[atif.ObservationResult(content="Error: no order")]),
        metrics=atif.Metrics(prompt_tokens=50, cached_tokens=20, completion_tokens=5),
    )
    agent = atif.Agent(name="clerk", version="1")
    run = atif.Trajectory(
        schema_version=f"ATIF-v1.{minor}", session_id="s", agent=agent, steps=[step]
    )
    trace = load_trace(run.model_dump_json())
    assert outcomes(trace) == [("lookup", "error", "Error: no order")]
    assert list(trace.spans[0].usage.to_dict().values()) == [30, 5, 0, 20]


def test_atif_sub_agent_hangs_from_the_call_that_started_it():
    trace = load_trace(FIXTURES / "atif/delegating.json")
    child = trace.agents[1]
    assert (child.parent_id, child.spawn_id, child.outcome) == ("main", "d1", "completed")
    assert [call.agent_id for call in trace.calls] == ["main", "fixer", "fixer", "fixer"]


def test_atif_continuation_counts_copied_steps_once_and_does_not_cycle(tmp_path):
    run = fixture("atif/run.json")
    first = write(tmp_path / "trajectory.json", run | {"continued_trajectory_ref": "next.json"})
    steps = [step | {"is_copied_context": True} for step in run["steps"]] + run["steps"][1:2]
    write(tmp_path / "next.json", run | {"steps": steps})
    assert len(load_trace(first).calls) == 4
    assert [Path(result.file).name for result in analyze_many([tmp_path])] == [first.name]
    write(tmp_path / "next.json", run | {"continued_trajectory_ref": first.name})
    assert "read before" in load_trace(first).warnings[0]


@pytest.mark.parametrize(
    ("reference", "warning"),
    [
        ("../outside.json", "leaves the trajectory's folder"),
        ("link.json", "leaves the trajectory's folder"),
        ("file:///outside.json", "not a relative path"),
        ("absent.json", "is missing"),
    ],
)
def test_atif_reference_stays_in_its_folder(tmp_path, reference, warning):
    run = fixture("atif/run.json")
    path = write(tmp_path / "run/a.json", run | {"continued_trajectory_ref": reference})
    (tmp_path / "run/link.json").symlink_to(write(tmp_path / "outside.json", run))
    trace = load_trace(path)
    assert (len(trace.calls), trace.cut_short) == (3, True)
    assert warning in trace.warnings[0]


def test_harbor_job_gives_one_result_a_trial():
    found = results(pisama("check", FIXTURES / "harbor", "--json"))
    assert sorted(result["trace_id"] for result in found) == ["cart__crashed", "cart__solved"]
    assert load_trace(FIXTURES / "harbor/cart__solved").metadata.reward == 1
    crashed = load_trace(FIXTURES / "harbor/cart__crashed")
    assert crashed.metadata.reward is None
    assert crashed.spans[-1].error_message == "AgentTimeoutError: timed out after 60 seconds"
    assert "no agent/trajectory.json" in analyze(FIXTURES / "harbor").warnings[0]


def test_harbor_trial_without_result_or_atif_is_read_from_what_is_left(tmp_path):
    (tmp_path / "agent/sessions").mkdir(parents=True)
    (tmp_path / "trial.log").touch()
    with pytest.raises(TraceError, match=r"no agent/trajectory\.json"):
        load_trace(tmp_path)
    shutil.copy(FIXTURES / "codex/rollout.jsonl", tmp_path / "agent/sessions/rollout-1.jsonl")
    write(tmp_path / "verifier/reward.txt", 0.5)
    (tmp_path / "exception.txt").write_text("Traceback (most recent call last):\nOSError: full\n")
    trace = load_trace(tmp_path)
    assert (len(trace.calls), trace.metadata.reward) == (3, 0.5)
    assert trace.spans[-1].error_message == "OSError: full"


def test_codex_cites_lines_and_knows_an_unfinished_turn(tmp_path):
    lines = (FIXTURES / "codex/rollout.jsonl").read_text().splitlines(keepends=True)
    (path := tmp_path / "rollout.jsonl").write_text("".join(lines[:12]) + lines[12][:30])
    trace = load_trace(path)
    assert [(call.line, call.result_line) for call in trace.calls] == [(8, 9), (12, None)]
    assert trace.cut_short
    assert "half-written" in trace.warnings[0]


def test_openhands_event_files_are_sorted_by_number(tmp_path):
    for number, event in enumerate(fixture("openhands/sdk.jsonl"), 99_998):
        write(tmp_path / f"events/event-{number:05}-{event['id']}.json", event)
    assert outcomes(load_trace(tmp_path)) == outcomes(load_trace(FIXTURES / "openhands/sdk.jsonl"))
    assert len(list(analyze_many([tmp_path]))) == 1


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ({"kind": "AgentErrorEvent", "error": "No such tool", "observation": None}, "error"),
        ({"kind": "UserRejectObservation", "rejection_reason": "No"}, "blocked"),
        (
            {"observation": {"content": "Two commands", "is_error": True, "exit_code": None}},
            "error",
        ),
        (
            {
                "observation": {
                    "content": "Serving",
                    "exit_code": -1,
                    "metadata": {"suffix": "\n[The command has no new output after 30 seconds.]"},
                }
            },
            "ok",
        ),
    ],
)
def test_openhands_sdk_outcomes(answer, status):
    _, action, observation, *_ = fixture("openhands/sdk.jsonl")
    (call,) = load_trace([action, observation | answer]).calls
    assert (call.status, call.exit_code) == (status, None)


def test_openhands_benchmark_output_is_no_swe_agent_history():
    trace = load_trace({"instance_id": "cart-1", "history": fixture("openhands/v0.json")})
    assert (trace.format, trace.trace_id, len(trace.calls)) == ("openhands", "cart-1", 3)


def test_a_reply_that_mini_swe_agent_rejected_is_no_call():
    spans = load_trace(FIXTURES / "swe_agent/mini.traj.json").spans
    assert [span.name for span in spans if span.failed] == ["invalid_reply", "bash"]


def test_swe_agent_history_alone():
    history = [
        {"role": "user", "content": "Fix it."},
        {"role": "assistant", "content": "Look.", "action": "open cart.py"},
        {"role": "user", "content": "[File: /repo/cart.py (1 lines total)]\n1:totl = 0"},
        {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "goto"}}]},
        {"role": "tool", "tool_call_ids": ["a"], "content": "Usage: goto <line>"},
    ]
    calls = load_trace({"history": history}).calls
    assert [(c.action, c.path, c.status) for c in calls] == [
        ("read", "/repo/cart.py", "ok"),
        ("read", None, "error"),
    ]


def span(name, parent, start, end, attributes, **fields):
    times = {"start_time": 1_772_359_200 + start, "end_time": 1_772_359_200 + end}
    ids = {"trace_id": "t", "span_id": name, "parent_span_id": parent}
    return {**ids, "name": name, **times, "attributes": attributes, **fields}


def operation(name, **attributes):
    spelt = {f"gen_ai.{key.replace('_', '.')}": value for key, value in attributes.items()}
    return {"gen_ai.operation.name": name, **spelt}


@pytest.mark.parametrize("parent", ["framework", None])
def test_otel_request_logged_by_two_instrumentations_counts_once(parent):
    asks = [{"role": "assistant", "parts": [{"type": "tool_call", "name": "search"}]}]
    chat = operation("chat", output_messages=json.dumps(asks)) | {"gen_ai.usage.input_tokens": 9}
    trace = load_trace([span("framework", None, 0, 9, chat), span("client", parent, 1, 8, chat)])
    assert [each.name for each in trace.spans] == ["reply", "search"]
    assert trace.spans[0].usage.total == 9


@pytest.mark.parametrize("parent", ["ask", None])
def test_otel_agent_run_by_a_tool_is_a_sub_agent(parent):
    trace = load_trace(
        [
            span("lead", None, 0, 9, operation("invoke_agent", agent_name="lead")),
            span("ask", "lead", 1, 8, operation("execute_tool", tool_call_result="4")),
            span("child", parent, 2, 7, operation("invoke_agent", agent_name="adder")),
            span("add", "child", 3, 4, operation("execute_tool", tool_call_result="4")),
        ]
    )
    assert [(c.agent_id, c.action) for c in trace.calls] == [
        ("main", "delegate"),
        ("child", "other"),
    ]
    assert (trace.agents[1].name, trace.agents[1].parent_id) == ("adder", "main")


def test_otel_messages_and_exceptions_in_span_events():
    chat = [
        {"name": "gen_ai.user.message", "attributes": {"content": '[{"text": "Weather?"}]'}},
        {"name": "gen_ai.choice", "attributes": {"message": '[{"toolUse": {"name": "sky"}}]'}},
    ]
    raised = [{"name": "exception", "attributes": {"exception.message": "no city"}}]
    trace = load_trace(
        [
            span("chat", None, 0, 1, operation("chat"), events=chat),
            span("sky", None, 2, 3, operation("execute_tool"), events=raised, status={"code": 2}),
        ]
    )
    assert trace.spans[0].input_text == "Weather?"
    assert outcomes(trace) == [("sky", "error", "no city")]


def test_otel_calls_without_content_are_no_loop():
    tool = operation("execute_tool", tool_name="search")
    result = analyze([span(f"s{n}", None, n, n, tool) for n in range(12)])
    assert result.issues == []
    assert "content capture" in result.warnings[0]


def test_otel_without_an_agent_is_refused():
    with pytest.raises(TraceError, match="no span has GenAI or OpenInference attributes"):
        load_trace([span("GET", None, 0, 1, {"http.method": "GET"})])


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(st.permutations(fixture("otel/flat-openinference.json")))
def test_otel_span_order_does_not_matter(spans):
    assert outcomes(load_trace(spans)) == outcomes(load_trace(FIXTURES / RUNS[-1][0]))


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(st.permutations(range(5)), st.booleans())
def test_parallel_results_find_their_calls_by_id_or_by_order(order, with_ids):
    ids = [f"c{n}" if with_ids else None for n in range(5)]
    calls = [{"id": ids[n], "function": {"name": f"tool{n}"}} for n in range(5)]
    answers = [
        {"role": "tool", "tool_call_id": ids[n], "content": f"tool{n}"}
        for n in (order if with_ids else range(5))
    ]
    trace = load_trace([{"role": "assistant", "tool_calls": calls}, *answers])
    assert outcomes(trace) == [(f"tool{n}", "ok", f"tool{n}") for n in range(5)]


@pytest.mark.parametrize(
    ("tool", "output", "status", "code"),
    [
        ("bash", "Exit code 2\nno such target", "error", 2),
        ("bash", '{"output": "x", "metadata": {"exit_code": 3}}', "error", 3),
        ("bash", "Error: none\n[The command completed with exit code 0.]", "ok", 0),
        ("bash", "sh: 1: java: not found", "error", None),
        ("bash", "\nEXECUTION TIMED OUT", "timeout", None),
        ("bash", "aborted by user after 3.0s", "cancelled", None),
        ("bash", "exec command rejected by user", "blocked", None),
        ("bash", "12 passed, 0 failed", "ok", None),
        ("bash", "cart.py:3:    raise ValueError('empty')", "ok", None),
        ("read_file", "app.log:\nValueError: empty", "ok", None),
        ("lookup", '{"error": "no such order"}', "error", None),
        ("lookup", '{"error": null, "order": 7}', "ok", None),
    ],
)
def test_without_a_flag_the_output_decides(tool, output, status, code):
    asks = {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": tool}}]}
    (call,) = load_trace([asks, {"role": "tool", "tool_call_id": "a", "content": output}]).calls
    assert (call.status, call.exit_code) == (status, code)


def test_native_spans_with_genai_attributes_stay_native():
    reply = {"span_id": "a", "kind": "llm", "attributes": {"gen_ai.usage.input_tokens": 9}}
    assert load_trace({"spans": [reply]}).format == "native"


@pytest.mark.parametrize(("saved", "reward"), [(1, 1), ("1", 1), ("0.5", 0.5), ("n/a", None)])
def test_a_reward_saved_as_text_is_its_number(tmp_path, saved, reward):
    trial = shutil.copytree(FIXTURES / "harbor/cart__solved", tmp_path / "trial")
    result = json.loads((trial / "result.json").read_text())
    result["verifier_result"] = {"rewards": {"reward": saved}}
    write(trial / "result.json", result)
    assert load_trace(trial).metadata.reward == reward
