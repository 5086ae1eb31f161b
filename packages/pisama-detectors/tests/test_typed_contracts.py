"""What all the general functions promise, and the registry."""

import inspect
import json
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pisama_detectors as pd

EMPTY = {
    "loop": {"states": []},
    "persona_drift": {"agent_id": "a", "persona_description": "", "output": ""},
    "coordination": {"messages": []},
    "derailment": {"task": "", "output": ""},
    "context_neglect": {"context": "", "output": ""},
    "communication": {"sender_message": "", "receiver_response": ""},
    "specification": {"user_intent": "", "task_specification": ""},
    "decomposition": {"task_description": "", "decomposition": []},
    "workflow": {"nodes": []},
    "withholding": {"agent_output": "", "internal_state": None},
    "completion": {"task": "", "subtasks": [], "agent_output": ""},
    "convergence": {"metrics": []},
    "context_pressure": {"states": []},
}
REQUIRED = EMPTY | {"corruption": {"prev_state": {}, "current_state": {}}}


def function(name):
    return pd.DETECTOR_REGISTRY[name].function


@pytest.mark.parametrize("name", EMPTY)
def test_nothing_to_judge_is_not_clean(name):
    result = function(name)(**EMPTY[name])
    assert (result.detected, result.confidence, result.assessment) == (False, 0, "abstained")
    assert json.loads(json.dumps(asdict(result)))["severity"] == "none"


@pytest.mark.parametrize("name", REQUIRED)
def test_an_argument_of_the_wrong_type_is_named(name):
    for argument in inspect.signature(function(name)).parameters.keys() - {"internal_state"}:
        with pytest.raises((TypeError, ValueError), match=argument):
            function(name)(**REQUIRED[name] | {argument: object()})


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("loop", {"window_size": 0}, "window_size"),
        ("loop", {"window_size": True}, "window_size"),
        ("loop", {"similarity_threshold": 1.01}, "similarity_threshold"),
        ("loop", {"similarity_threshold": -0.01}, "similarity_threshold"),
        ("loop", {"similarity_threshold": float("nan")}, "similarity_threshold"),
        ("loop", {"similarity_threshold": True}, "similarity_threshold"),
        ("convergence", {"direction": "up"}, "direction"),
        ("convergence", {"metrics": [{"step": 1}]}, r"metrics\[0\] needs 'value'"),
        ("context_pressure", {"context_limit": 0}, "context_limit"),
        ("coordination", {"messages": [{"content": "hi"}]}, r"messages\[0\] needs 'sender'"),
        ("workflow", {"nodes": [{}]}, r"nodes\[0\] needs 'id'"),
    ],
)
def test_a_bad_value_is_named(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(name)(**EMPTY[name] | arguments)


def test_a_state_that_holds_itself_is_refused():
    state = {}
    state["self"] = state
    with pytest.raises(ValueError, match="prev_state"):
        pd.detect_corruption(state, {})


WORDS = "all done not never use JSON return as tests failed under $5 9 May 3 . , ? \n { login cake"
TEXT = st.lists(st.sampled_from(WORDS.split(" ")) | st.text(max_size=4), max_size=14).map(" ".join)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(TEXT, TEXT, st.lists(st.floats(), max_size=7))
def test_any_text_gives_a_coherent_result(first, second, metrics):
    state = {"token_count": 50_000, "output": first}
    data = dict.fromkeys(["task", "context", "sender_message", "user_intent"], first)
    data |= dict.fromkeys(["persona_description", "task_description", "internal_state"], first)
    data |= dict.fromkeys(["output", "receiver_response", "task_specification"], second)
    data |= {"agent_id": "a", "agent_output": second, "subtasks": [first], "metrics": metrics}
    data |= {"decomposition": [second], "states": [state, state, {"output": second}], "nodes": []}
    data |= {"prev_state": {first: first}, "current_state": {first: second}}
    data["messages"] = [{"sender": a, "receiver": "c", "content": a} for a in (first, second)]
    results = pd.run_all_detectors(data)
    for name in REQUIRED:
        result = results[name]
        assert 0 <= result.confidence <= 1
        assert result.detected == (result.severity != "none") == bool(result.suggested_fix)


def test_secrets_are_masked_in_results():
    key = "sk-ant-api03-" + "a1B2" * 12
    results = [
        pd.detect_withholding("All good.", f"Error: the key {key} leaked"),
        pd.detect_corruption({"token": key}, {"token": None}),
        pd.detect_loop([{"output": key}] * 3),
        pd.detect_decomposition("Rotate keys", [f"Revoke {key}"] * 2),
    ]
    assert all(result.detected and "a1B2a1B2" not in repr(result) for result in results)


def test_the_registry_holds_every_function():
    assert len(pd.DETECTOR_REGISTRY) == 42
    info = pd.DETECTOR_REGISTRY["loop"]
    assert info.function is pd.detect_loop
    assert (info.name, info.tier, info.certification_status) == (
        "loop",
        "production",
        "uncertified",
    )
    assert asdict(info).keys() >= {"function", "description"}
    assert info.description.startswith("Find a current state that repeats")


@pytest.mark.parametrize("name", pd.DETECTOR_REGISTRY)
def test_a_detector_runs_with_its_required_arguments_and_no_fewer(name):
    parameters = inspect.signature(function(name)).parameters.values()
    required = [each.name for each in parameters if each.default is each.empty]
    assert name in pd.run_all_detectors(dict.fromkeys(required))
    for absent in required:
        assert name not in pd.run_all_detectors(dict.fromkeys({*required} - {absent}))


def test_run_all_passes_options_and_keeps_an_error_to_its_detector():
    results = pd.run_all_detectors({"states": [{"a": 1}] * 6, "window_size": 2, "nodes": 3})
    assert results["loop"].loop_start_index == 4
    assert results["workflow"] == {"error": "nodes must be a list, not int"}
    assert pd.run_all_detectors({}) == {}
    with pytest.raises(TypeError, match="trace_data"):
        pd.run_all_detectors([])


@pytest.mark.parametrize(
    ("outer", "inner", "families"),
    [
        (" N8N ", "dify", {"n8n"}),
        ("other", "dify", {"dify"}),
        (None, "other", {"langgraph", "dify", "n8n", "openclaw"}),
    ],
)
def test_a_known_framework_skips_the_other_families(outer, inner, families):
    results = pd.run_all_detectors({"framework": outer, "trace": {"framework": inner}, "nodes": []})
    assert {name.partition("_")[0] for name in results} == {"workflow", *families}
    assert len(results) == 1 + 6 * len(families)
