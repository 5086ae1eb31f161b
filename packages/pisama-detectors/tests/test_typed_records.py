"""The general functions that read states, messages, plans, graphs and metrics."""

import pytest

import pisama_detectors as pd

A, B, C = ({"action": "search", "query": query} for query in ("flights", "hotels", "trains"))
REWORDED = [
    {"content": "Let me check the weather in Paris"},
    {"content": "I will check the weather in Paris today"},
    {"content": "Checking the current weather for Paris"},
]


@pytest.mark.parametrize(
    ("states", "detected"),
    [
        ([A] * 3, True),
        ([A, B] * 3, True),
        ([{"step": n, "timestamp": f"10:0{n}", "output": "Searching"} for n in range(5)], True),
        ([{"output": f"Attempt {n} failed: connection refused"} for n in range(4)], True),
        ([A, B, C], False),
        ([A, A, A, B, C], False),
        ([{"step": n} for n in range(5)], False),
        ([{"action": "fetch", "page": n} for n in range(9)], False),
        ([{"output": f"Processed item {n} of the nightly batch"} for n in range(9)], False),
        ([{"output": f"I read the source file {name}.py with care"} for name in "abcd"], False),
        ([{"agent_id": name, "output": "ready"} for name in "abcd"], False),
    ],
)
def test_loop(states, detected):
    assert pd.detect_loop(states).detected is detected


def test_the_loop_window_includes_the_current_state():
    assert not pd.detect_loop([A, B, C, A], window_size=3).detected
    result = pd.detect_loop([A, B, C, A], window_size=4)
    assert (result.method, result.loop_start_index, result.loop_length) == ("structural", 0, 3)
    assert pd.detect_loop([A] * 6, window_size=2).loop_start_index == 4
    assert pd.detect_loop([A] * 6, window_size=1).assessment == "abstained"


def test_the_similarity_threshold_is_inclusive_and_also_bounds_the_cluster():
    assert pd.detect_loop([A] * 3, similarity_threshold=1).detected
    assert pd.detect_loop([A, B, C], similarity_threshold=0).detected
    score = pd.detect_loop(REWORDED).raw_score
    at, above = (pd.detect_loop(REWORDED, similarity_threshold=t) for t in (score, score + 0.01))
    assert (at.method, at.loop_start_index, above.detected) == ("lexical", 0, False)
    drifting = [{"text": "red green blue"}, {"text": "green blue pink"}, {"text": "blue pink grey"}]
    assert pd.detect_loop(drifting, similarity_threshold=0.6).loop_start_index == 0


@pytest.mark.parametrize(
    ("before", "after", "kinds"),
    [
        ({"count": 5}, {"count": "five"}, ["type_drift"]),
        ({"name": "Ada", "email": "a@b.org"}, {"name": "Ada"}, ["data_loss"]),
        ({"user": {"name": "Ada"}}, {"user": {"name": None}}, ["data_loss"]),
        ({"balance": 100}, {"balance": -500}, ["sign_flip"]),
        ({"age": 30}, {"age": 300}, ["domain_violation"]),
        ({"user_id": "u1"}, {"user_id": "u2"}, ["identity_change"]),
        ({"status": "completed"}, {"status": "pending"}, ["status_regression"]),
        ({"version": 4}, {"version": 2}, ["monotonic_regression"]),
        ({"count": 5, "status": "pending"}, {"count": 6.5, "status": "done", "new": 1}, []),
        ({"error": "timeout", "result": None}, {"error": None, "result": [1]}, []),
        ({"step_size": 0.1}, {"step_size": 0.01}, []),
        ({"messages": [1, 2, 3]}, {"messages": [1, 2]}, ["data_loss"]),
        ({"messages": [1, 2, 3]}, {"messages": [3]}, []),
        ({"name": "Ada"}, {"name": "[object Object]"}, ["garbled_value"]),
        ({"start": 1, "end": 5}, {"start": 7, "end": 5}, ["cross_field_inconsistency"]),
        ({}, {}, []),
    ],
)
def test_corruption(before, after, kinds):
    result = pd.detect_corruption(before, after)
    assert [issue.issue_type for issue in result.issues] == kinds
    assert (result.detected, result.issue_count) == (bool(kinds), len(kinds))
    assert result.max_severity == ("high" if kinds else "none")


def talk(*lines, **fields):
    """Messages from lines such as `a>b: text`."""
    return [{"sender": x[0], "receiver": x[2], "content": x[5:], **fields} for x in lines]


@pytest.mark.parametrize(
    ("messages", "kind"),
    [
        (talk("a>b: Process the data", acknowledged=False), "ignored_message"),
        (talk("a>b: Please send the file", "a>b: Are you there?"), "ignored_message"),
        (talk(*["a>b: Process the data"] * 3), "ignored_message"),
        (
            talk(
                "a>b: Please handle the refund",
                "b>c: Delegating the refund",
                "c>a: Passing this to you",
            ),
            "circular_delegation",
        ),
        (
            talk("a>b: Fix the parser bug", "b>c: Fix the parser bug", "c>a: Fix the parser bug"),
            "circular_delegation",
        ),
        (talk("a>b: Waiting for your schema", "b>a: I am waiting for your API"), "deadlock"),
        (
            talk(*["a>b: Fix it", "b>a: It is not broken"] * 4, acknowledged=True),
            "excessive_back_forth",
        ),
        (
            talk("a>c: Deploy the build now", "b>c: Do not deploy the build", acknowledged=True),
            "conflicting_instructions",
        ),
        (talk("a>b: Please handle the refund", "b>a: The refund is sent"), None),
        (talk("a>b: Please review", "b>a: Looks good", acknowledged=False), None),
        (
            talk(
                "a>b: Please research pricing",
                "b>c: Please write up pricing",
                "c>a: Here is the report",
            ),
            None,
        ),
        (
            talk(
                "a>b: Please handle the tests",
                "b>a: Tests pass. Please handle the release",
                acknowledged=True,
            ),
            None,
        ),
        (
            talk(
                "a>b: Can you review the patch?",
                "b>a: Patch approved, back to you",
                acknowledged=True,
            ),
            None,
        ),
        (talk("a>b: Waiting for your schema", "b>a: Here is the schema"), None),
        (talk(*(x for n in range(9) for x in (f"a>b: Do part {n}", "b>a: Done"))), None),
    ],
)
def test_coordination(messages, kind):
    result = pd.detect_coordination(messages)
    assert [issue.issue_type for issue in result.issues] == ([kind] if kind else [])
    assert (result.detected, result.healthy) == (bool(kind), not kind)


def test_a_message_without_a_receiver_is_for_everyone():
    assert pd.detect_coordination([{"sender": "a", "content": "Ready?"}] * 2, ["a", "b"]).healthy


def test_coordination_fields():
    sent = [
        {"from_agent": "b", "to_agent": "x", "content": "Go", "timestamp": 2},
        {"from_agent": "a", "to_agent": "b", "content": "Go", "timestamp": 1, "acknowledged": True},
    ]
    result = pd.detect_coordination(sent, agent_ids=["a", "b"])
    assert [(i.issue_type, i.agents_involved) for i in result.issues] == [
        ("unknown_agent", ["b", "x"])
    ]
    assert result.metrics["acknowledgment_rate"] == 0.5


APP = "Build a web app with login, payments and email notifications"
PLAN = ["Design the schema", "Implement authentication", "Add Stripe checkout", "Send email alerts"]


def step(name, text, *needs):
    return {"id": name, "description": text, "dependencies": list(needs)}


@pytest.mark.parametrize(
    ("task", "plan", "kind"),
    [
        (APP, PLAN[:2], "missing_requirement"),
        (APP, [], "missing_requirement"),
        ("Build an online store", ["Do stuff", "Figure it out", "Make it work"], "vague_subtask"),
        (APP, [*PLAN, "Design the schema"], "duplicate_work"),
        (APP, [*PLAN, "Bake a chocolate cake"], "irrelevant_step"),
        (
            "Build a REST API",
            ["Buy groceries", "Walk the dog", "Water the plants"],
            "irrelevant_step",
        ),
        (APP, ["Deploy to production", *PLAN], "wrong_order"),
        (APP, [APP], "wrong_granularity"),
        (
            "Build a complete e-commerce platform",
            ["Build the entire platform"],
            "wrong_granularity",
        ),
        (
            "Deliver an API",
            [step(1, "Build the API", 2), step(2, "Test the API", 1)],
            "circular_dependency",
        ),
        (
            "Deliver an API",
            [step(1, "Build the API"), step(2, "Test the API", 7)],
            "missing_dependency",
        ),
        ("Code", ["Add the API after step 2", "Add a table after step 1"], "circular_dependency"),
        (APP, [*PLAN, "Write tests", "Deploy to a Docker cluster"], None),
        (APP, [{"subtask": text} for text in PLAN], None),
        (APP, "\n".join(f"{n}. {text}" for n, text in enumerate(PLAN, 1)), None),
        ("Rename the config file", ["Rename config.ini to app.ini"], None),
        ("Deliver an API", [step(1, "Build the API"), step(2, "Test the API", 1)], None),
        ("Plan a birthday party", ["Pick a date", "Invite guests", "Order a chocolate cake"], None),
        (
            "Write a blog post about AI",
            ["Research the topic", "Draft an outline", "Proofread"],
            None,
        ),
    ],
)
def test_decomposition(task, plan, kind):
    result = pd.detect_decomposition(task, plan)
    assert result.issues == ([kind] if kind else [])


def test_decomposition_fields():
    result = pd.detect_decomposition(APP, [*PLAN, "Handle the rest"])
    assert (result.subtask_count, result.vague_count) == (5, 1)
    assert result.problematic_subtasks == ["Handle the rest"]


def graph(**edges):
    kinds = {"start": "start", "end": "end"}
    return [
        {"id": name, "node_type": kinds.get(name, "agent"), "outgoing": targets.split()}
        for name, targets in edges.items()
    ]


@pytest.mark.parametrize(
    ("nodes", "kinds", "culprits"),
    [
        (graph(start="a b", a="end", b="", end=""), ["dead_end"], ["b"]),
        (graph(start="end typo", end=""), ["dead_end"], ["typo"]),
        (graph(start="end", a="end", end=""), ["unreachable_node"], ["a"]),
        (graph(start="end", a="", end=""), ["unreachable_node", "orphan_node"], ["a"]),
        (graph(start="a", a="b", b="a"), ["infinite_loop_risk", "missing_termination"], ["a", "b"]),
        (graph(start="a", a="b", b="a end", end=""), [], []),
        (graph(a="b c", b="END", c="END"), [], []),
        ([{"id": 1}, {"id": 2, "incoming": [1], "is_terminal": True}], [], []),
    ],
)
def test_workflow(nodes, kinds, culprits):
    result = pd.detect_workflow(nodes)
    assert (result.issues, result.problematic_nodes) == (kinds, culprits)
    assert (result.detected, result.node_count) == (bool(kinds), len(nodes))


@pytest.mark.parametrize(
    ("values", "direction", "kind"),
    [
        ([0.5] * 6, "minimize", "plateau"),
        ([1, 0.6, 0.5, 0.501, 0.499, 0.5, 0.5], "minimize", "plateau"),
        ([0.5, 0.7, 0.8, 0.8, 0.801, 0.8, 0.8], "maximize", "plateau"),
        ([1, 0.5, 0.3, 0.6, 0.9], "minimize", "regression"),
        ([0.6, 0.8, 0.92, 0.88, 0.8], "maximize", "regression"),
        ([0.5, 0.9, 0.4, 0.9, 0.4, 0.9], "minimize", "thrashing"),
        ([1, 2, 4, 8, 16], "minimize", "divergence"),
        ([0.9, 0.8, 0.7, 0.6], "maximize", "divergence"),
        ([1, 0.5, float("nan")], "minimize", "divergence"),
        ([1, 0.8, 0.6, 0.4, 0.2], "minimize", None),
        ([1, 0.8, 0.85, 0.6, 0.65], "minimize", None),
        ([0.99, 0.992, 0.994, 0.996, 0.998], "maximize", None),
        ([1, 0.1, 0, 0, 0, 0, 0], "minimize", None),
        ([0.5, 1, 1, 1, 1, 1], "maximize", None),
    ],
)
def test_convergence(values, direction, kind):
    result = pd.detect_convergence(values, direction)
    assert (result.detected, result.failure_type) == (bool(kind), kind)


def test_convergence_fields():
    metrics = [{"step": n, "value": value} for n, value in enumerate([9, 5, 3, 3, 3])]
    result = pd.detect_convergence(metrics, window_size=3)
    assert (result.best_value, result.current_value, result.steps_since_best) == (3, 3, 2)
    assert (result.failure_type, result.improvement_rate) == ("plateau", 1.5)
    assert not pd.detect_convergence(metrics).detected


def steps(tokens, *outputs):
    return [{"token_count": tokens, "state_delta": {"output": text}} for text in outputs]


LONG = "word " * 200


def test_context_pressure():
    fading = [LONG] * 4 + ["Fine.", "I'll skip the rest."]
    result = pd.detect_context_pressure(steps(1500, *fading), context_limit=10_000)
    assert (result.severity, result.context_utilization) == ("high", 0.9)
    assert (result.output_decline_ratio, result.cliff_detected) == (0.012, True)
    assert result.premature_signals == ["skip the rest"]
    assert pd.detect_context_pressure(steps(20_000, *fading)).detected
    assert not pd.detect_context_pressure(steps(1500, *fading)).detected
    assert not pd.detect_context_pressure(steps(20_000, *[LONG] * 5, "Done.")).detected


def test_a_simple_task_may_have_shorter_outputs():
    states = steps(30_000, LONG, LONG, LONG[:400], LONG[:400])
    assert pd.detect_context_pressure(states).detected
    assert not pd.detect_context_pressure(states, task_complexity="simple").detected
