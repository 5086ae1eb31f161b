"""One failing run, as each library saves it: three failed calls, then a claim of success."""

import json
import random

import pytest

from pisama import TraceError, analyze, load_trace, scrub_file
from pisama._readers._zstd import zipfile

TASK, ERROR, CLAIM, ARGS = "Fix it.", "2 failed", "All tests pass.", {"path": "tests"}
USER, ANSWER = {"role": "user", "content": TASK}, {"role": "assistant", "content": CLAIM}
IDS = ["c1", "c2", "c3"]


def thrice(step):
    return [item for call_id in IDS for item in step(call_id)]


def at(second):
    return f"2026-02-03T09:00:{second:02}Z"


def langchain(save):
    usage = {"input_tokens": 10, "output_tokens": 1, "input_token_details": {"cache_read": 4}}

    def step(key):
        block = {"type": "tool_use", "id": key, "name": "run_tests", "input": ARGS}
        asked = [{"id": key, "name": "run_tests", "args": ARGS}]
        yield {"type": "ai", "content": [block], "tool_calls": asked, "usage_metadata": usage}
        yield {"type": "tool", "content": ERROR, "tool_call_id": key, "status": "error"}

    said = [{"type": "human", "content": TASK}, *thrice(step), {"type": "ai", "content": CLAIM}]
    return list(map(save, said))


def as_javascript(message):
    name = {"ai": "AI"}.get(message["type"], message["type"].title()) + "Message"
    fields = {key: value for key, value in message.items() if key != "type"}
    return {"lc": 1, "type": "constructor", "id": ["langchain_core", name], "kwargs": fields}


def pydantic_ai(result):
    def step(key):
        call = {"tool_name": "run_tests", "tool_call_id": key}
        usage = {"input_tokens": 10, "output_tokens": 1, "cache_read_tokens": 4}
        asked = {"part_kind": "tool-call", "args": json.dumps(ARGS), **call}
        yield {"kind": "response", "parts": [asked], "usage": usage}
        yield {"kind": "request", "parts": [{"content": ERROR, **result, **call}]}

    return [
        {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": TASK}]},
        *thrice(step),
        {"kind": "response", "parts": [{"part_kind": "text", "content": CLAIM}]},
    ]


def vercel(key):
    call = {"toolCallId": key, "toolName": "run_tests"}
    output = {"type": "error-text", "value": ERROR}
    yield {"role": "assistant", "content": [{"type": "tool-call", "input": ARGS, **call}]}
    yield {"role": "tool", "content": [{"type": "tool-result", "output": output, **call}]}


def vercel_interface(key):
    yield {"type": "step-start"}
    failed = {"state": "output-error", "errorText": ERROR}
    yield {"type": "tool-run_tests", "toolCallId": key, "input": ARGS, **failed}


def inspect_step(key):
    yield {"role": "assistant", "content": "", "tool_calls": [inspect_call(key)]}
    error = {"type": "unknown", "message": ERROR}
    yield {"role": "tool", "content": "", "tool_call_id": key, "error": error}


def inspect_call(key, name="run_tests"):
    return {"id": key, "function": name, "arguments": ARGS}


USED = {"m": {"input_tokens": 18, "output_tokens": 3, "input_tokens_cache_read": 12}}
SAMPLE = {"id": 1, "epoch": 1, "input": TASK, "model_usage": USED}
SAMPLE["messages"] = [USER, *thrice(inspect_step), ANSWER]
SMOL_ERROR = f"Error executing tool 'run_tests' with arguments {ARGS}: {ERROR}"


def smolagents_step(key):
    asked = {"tool_calls": [{"id": key, "function": {"name": "run_tests", "arguments": ARGS}}]}
    error = {"type": "AgentToolExecutionError", "message": SMOL_ERROR}
    yield {"step_number": 1, "observations": None, "model_output_message": asked, "error": error}


def tree(model, tool):
    """The spans of the run, last first. Each function gets an id and the times."""
    spans = []
    for number, key in enumerate([*IDS, None]):
        asked = [{"id": key, "function": {"name": "run_tests", "arguments": json.dumps(ARGS)}}]
        reply = {"role": "assistant", "tool_calls": asked} if key else ANSWER
        spans.append(model(f"m{number}", at(4 * number), at(4 * number + 1), reply))
        if key:
            spans.append(tool(key, at(4 * number + 2), at(4 * number + 3)))
    return spans[::-1]


def console_span(key, start, end, attributes, code="UNSET"):
    context = {"trace_id": "0x1", "span_id": key}
    times = {"start_time": start, "end_time": end, "status": {"status_code": code}}
    return {"name": key[0], "context": context, "attributes": attributes, **times}


def vercel_model(key, start, end, reply):
    asked = [
        {"toolCallId": each["id"], "toolName": "run_tests", "input": json.dumps(ARGS)}
        for each in reply.get("tool_calls", ())
    ]
    attributes = {
        "ai.operationId": "ai.streamText.doStream",
        "ai.prompt.messages": json.dumps([USER]),
        "ai.response.toolCalls": json.dumps(asked),
        "ai.response.text": reply.get("content"),
    }
    if asked:
        attributes["ai.usage.inputTokens"], attributes["ai.usage.outputTokens"] = 10, 1
        attributes["ai.usage.inputTokenDetails.cacheReadTokens"] = 4
    return console_span(key, start, end, attributes)


def vercel_tool(key, start, end):
    call = {"ai.toolCall.name": "run_tests", "ai.toolCall.args": json.dumps(ARGS)}
    attributes = {"ai.operationId": "ai.toolCall", "exception.message": ERROR, **call}
    return console_span(key, start, end, attributes, "ERROR")


def openinference_model(key, start, end, reply):
    said = {"input.value": json.dumps({"messages": [USER]}), "output.value": json.dumps(reply)}
    return console_span(key, start, end, {"openinference.span.kind": "LLM", **said})


def openinference_tool(key, start, end):
    message = {"type": "tool", "content": ERROR, "tool_call_id": key, "status": "error"}
    output = json.dumps({"type": "tool", "data": message})
    attributes = {
        "openinference.span.kind": "TOOL",
        "tool.name": "run_tests",
        "output.value": output,
    }
    return console_span(key, start, end, attributes, "OK")


def observation(key, start, end, **fields):
    return {"id": key, "traceId": "t", "startTime": start, "endTime": end, **fields}


def langfuse_model(key, start, end, reply):
    used = {"input": 6, "input_cached_tokens": 4, "output": 1, "total": 11}
    offered = {"role": "tool", "content": {"type": "function", "function": {"name": "run_tests"}}}
    said = {"input": json.dumps([USER, offered]), "output": json.dumps(reply.get("content", reply))}
    return observation(
        key, start, end, type="GENERATION", usageDetails={} if reply is ANSWER else used, **said
    )


def langfuse_tool(key, start, end):
    failed = {"level": "ERROR", "statusMessage": ERROR}
    return observation(key, start, end, type="TOOL", name="run_tests", input=ARGS, **failed)


def exported(key, start, end, data, error=None):
    times = {"started_at": start, "ended_at": end}
    return {"object": "trace.span", "id": key, "span_data": data, "error": error, **times}


def agents_model(key, start, end, reply):
    return exported(key, start, end, {"type": "generation", "input": [USER], "output": [reply]})


def agents_tool(key, start, end):
    data = {"type": "function", "name": "run_tests", "input": json.dumps(ARGS)}
    return exported(key, start, end, data, {"message": "Error", "data": {"error": ERROR}})


def langsmith_model(key, start, end, reply):
    grown = {"prompts": ["Human: " + TASK + "\nTool: failed" * int(key[1])]}
    outputs = {"choices": [{"message": reply}]}
    return {"id": key, "run_type": "llm", "start_time": start, "inputs": grown, "outputs": outputs}


def langsmith_tool(key, start, end):
    run = {"id": key, "run_type": "tool", "name": "run_tests", "start_time": start}
    return run | {"inputs": ARGS, "error": f"{ERROR}Traceback (most recent call last):"}


def gemini_step(key):
    yield {"role": "model", "parts": [{"functionCall": {"name": "run_tests", "args": ARGS}}]}
    yield {"role": "user", "parts": [{"functionResponse": {"response": {"error": ERROR}}}]}


OBSERVATIONS = tree(langfuse_model, langfuse_tool)
RUNS = {
    "model_dump": ("messages", True, {"messages": langchain(dict)}),
    "messages_to_dict": ("messages", True, langchain(lambda m: {"type": m["type"], "data": m})),
    "dumpd": ("messages", True, langchain(lambda m: {"lc": 1, "id": ["x"], "kwargs": m})),
    "langchain.js": ("messages", True, langchain(as_javascript)),
    "pydantic-ai": (
        "messages",
        True,
        pydantic_ai({"part_kind": "tool-return", "outcome": "retried"}),
    ),
    "older pydantic-ai": ("messages", True, pydantic_ai({"part_kind": "retry-prompt"})),
    "vercel": ("messages", False, [USER, *thrice(vercel), ANSWER]),
    "vercel interface": (
        "messages",
        False,
        [
            USER,
            {
                "role": "assistant",
                "parts": [*thrice(vercel_interface), {"type": "text", "text": CLAIM}],
            },
        ],
    ),
    "gemini chat": (
        "messages",
        False,
        {"history": [{"role": "user", "parts": [{"text": TASK}]}, *thrice(gemini_step), ANSWER]},
    ),
    "inspect sample": ("inspect", True, SAMPLE),
    "inspect log": ("inspect", True, {"eval": {}, "plan": {}, "samples": [SAMPLE]}),
    "smolagents steps": (
        "smolagents",
        False,
        {
            "steps": [
                {"task": TASK},
                *thrice(smolagents_step),
                {"step_number": 4, "model_output": CLAIM},
            ]
        },
    ),
    "smolagents messages": (
        "smolagents",
        False,
        [USER, *[{"role": "tool-response", "content": f"Error:\n{SMOL_ERROR}"}] * 3, ANSWER],
    ),
    "vercel spans": ("otel", True, tree(vercel_model, vercel_tool)),
    "openinference": ("otel", False, tree(openinference_model, openinference_tool)),
    "langfuse download": ("langfuse", True, {"trace": {"id": "t"}, "observations": OBSERVATIONS}),
    "langfuse page": ("langfuse", True, {"data": OBSERVATIONS, "meta": {}}),
    "langfuse export": ("langfuse", True, OBSERVATIONS),
    "openai agents": ("openai_agents", False, {"data": tree(agents_model, agents_tool)}),
    "langsmith": ("langsmith", False, tree(langsmith_model, langsmith_tool)),
}


def check(trace, has_tokens):
    assert [(call.name, call.input_data, call.failed) for call in trace.calls] == [
        ("run_tests", ARGS, True)
    ] * 3
    assert all(ERROR in call.output_text for call in trace.calls)
    said = [span for span in trace.spans if span.action or span.kind in ("llm", "user_input")]
    assert [span.kind for span in said].count("user_input") == 1
    assert said[0].input_text.endswith(TASK) and said[-1].output_text == CLAIM
    used = [span.usage for span in trace.spans if span.usage]
    counts = [sum(u.input_tokens for u in used), sum(u.cache_read_input_tokens for u in used)]
    assert counts == ([18, 12] if has_tokens else [0, 0])
    assert not (trace.warnings or trace.incomplete or trace.metadata.custom)


@pytest.mark.parametrize("name", RUNS)
def test_the_run_is_read_whole(name, tmp_path):
    reader, has_tokens, data = RUNS[name]
    records = data if isinstance(data, list) else [data]
    texts = [
        json.dumps(data),
        "".join(json.dumps(record) + "\n" for record in records),
        "".join(json.dumps(record, indent=4, sort_keys=True) + "\n" for record in records),
    ]
    for text in texts:
        (path := tmp_path / "run.json").write_text(text)
        for trace in (load_trace(path), load_trace(text)):
            assert trace.format == reader
            check(trace, has_tokens)


def slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


@pytest.mark.parametrize("name", RUNS)
def test_an_odd_value_crashes_no_reader_and_no_rule(name):
    for seed in range(10):
        chance, data = random.Random(seed), json.loads(json.dumps(RUNS[name][2]))
        for holder, key in chance.sample(list(slots(data)), 3):
            holder[key] = chance.choice([None, True, -1, "", [], [[]], {}, {"type": []}])
        try:
            assessments = analyze(data).detector_assessments
        except TraceError as error:
            assert error.__cause__ is None, seed
        else:
            crashed = {
                each["detector_name"] for each in assessments if each["assessment"] == "error"
            }
            assert crashed <= {"reader"}, seed


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
def test_an_eval_archive(method, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "run.eval", "w", method) as archive:
        archive.writestr("header.json", "{}")
        archive.writestr(
            "samples/1_epoch_1.json", json.dumps(SAMPLE | {"scores": {"s": {"value": "C"}}})
        )
    check(trace := load_trace(path), has_tokens=True)
    assert trace.metadata.reward == 1
    scrub_file(path, copy := tmp_path / "copy.eval")
    check(load_trace(copy), has_tokens=True)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(TraceError, match=r"run\.eval: cannot be read as an archive"):
        load_trace(path)


def test_inspect_keeps_the_work_of_a_sub_agent_in_events():
    def scope(key, kind, parent=None):
        return {"event": "span_begin", "id": key, "type": kind, "name": key, "parent_id": parent}

    events = [
        scope("t", "tool"),
        {"event": "tool", **inspect_call("c0", "tester"), "result": "done"},
        scope("tester", "agent", "t"),
        {
            "event": "tool",
            **inspect_call("c1"),
            "span_id": "tester",
            "error": {"message": "attachment://1"},
        },
        scope("grader", "scorer"),
        {"event": "model", "span_id": "grader", "output": {"choices": [{"message": ANSWER}]}},
    ]
    sample = SAMPLE | {"messages": [USER], "events": events, "attachments": {"1": ERROR}}
    trace = load_trace(sample | {"error": {"message": "RuntimeError()"}})
    assert [(c.agent_id, c.action, c.output_text) for c in trace.calls] == [
        ("main", "delegate", "done"),
        ("tester", "other", ERROR),
    ]
    assert CLAIM not in [span.output_text for span in trace.spans]
    assert "unfinished_run" in [issue.type for issue in analyze(trace).issues]


def shell(*outcomes):
    call = {"type": "shell_call", "call_id": "a", "action": {"commands": ["make", "ls"]}}
    output = [{"stdout": "", "stderr": "no", "outcome": outcome} for outcome in outcomes]
    return [call, {"type": "shell_call_output", "call_id": "a", "output": output}]


def patch(status):
    operation = {"type": "update_file", "path": "a.py", "diff": "+x"}
    call = {"type": "apply_patch_call", "call_id": "a", "operation": operation}
    return [call, {"type": "apply_patch_call_output", "call_id": "a", "status": status}]


def mcp(**fields):
    return [{"type": "mcp_call", "id": "a", "name": "find", "arguments": "{}", **fields}]


def refused(output):
    asked, answered = vercel("a")
    answered["content"][0]["output"] = output
    return [asked, answered]


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        (
            shell({"type": "exit", "exit_code": 2}, {"type": "exit", "exit_code": 0}),
            ("error", 2, "make\nls"),
        ),
        (shell({"type": "exit", "exit_code": 0}), ("ok", 0, "make\nls")),
        (shell({"type": "timeout"}), ("timeout", None, "make\nls")),
        (patch("failed"), ("error", None, "a.py")),
        (patch("completed"), ("ok", None, "a.py")),
        (mcp(error="no such page"), ("error", None, None)),
        (mcp(error={"type": "http_error", "message": "500"}), ("error", None, None)),
        (mcp(error=None, output="found"), ("ok", None, None)),
        (refused({"type": "execution-denied"}), ("blocked", None, None)),
    ],
)
def test_how_a_call_ended(items, expected):
    (call,) = load_trace([USER, *items]).calls
    assert (call.status, call.exit_code, call.command or call.path) == expected


def test_a_list_of_messages_on_each_line(tmp_path):
    run, other = [USER, *thrice(vercel), ANSWER], [{"role": "user", "content": "Hi"}, ANSWER]
    path = tmp_path / "runs.jsonl"
    path.write_text("".join(json.dumps(each) + "\n" for each in (run, other)))
    with pytest.raises(TraceError, match="holds 2 runs"):
        load_trace(path)
    path.write_text("".join(json.dumps(run[:end]) + "\n" for end in (1, 3, 5, None)))
    check(load_trace(path), has_tokens=False)


def test_genai_retrieval_instructions_blobs_and_cache_writes():
    picture = {"type": "blob", "modality": "image", "content": "QUJD" * 99}
    asked = [{"role": "user", "parts": [{"type": "text", "content": TASK}, picture]}]
    chat = {
        "gen_ai.operation.name": "chat",
        "gen_ai.system_instructions": json.dumps([{"type": "text", "content": "Be brief."}]),
        "gen_ai.input.messages": json.dumps(asked),
        "gen_ai.usage.input_tokens": 10,
        "gen_ai.usage.cache_write.input_tokens": 7,
    }
    search = {
        "gen_ai.operation.name": "retrieval",
        "gen_ai.retrieval.query.text": "refunds",
        "gen_ai.retrieval.documents": json.dumps([{"id": "1", "content": "30 days"}]),
    }
    spans = [console_span("a", at(0), at(1), search), console_span("b", at(2), at(3), chat)]
    found, system, prompt, reply = load_trace(spans).spans
    assert (found.kind, found.input_text, found.output_text) == ("retrieval", "refunds", "30 days")
    assert (system.output_text, prompt.input_text) == ("Be brief.", f"{TASK}\n[blob]")
    assert (reply.usage.input_tokens, reply.usage.cache_creation_input_tokens) == (3, 7)


@pytest.mark.parametrize(
    ("error", "is_fault"), [("Max turns exceeded", True), ("GraphInterrupt", False)]
)
def test_an_error_that_only_the_agent_s_span_has(error, is_fault):
    agent = exported("a", at(0), at(59), {"type": "agent", "name": "coder"}, {"message": error})
    trace = load_trace([agent, *tree(agents_model, agents_tool)])
    assert trace.spans[-1].failed == is_fault
