"""A trace as ATIF, with its sub-agents embedded."""

from typing import Any

from pisama._model import MAIN_AGENT, Agent, Span, SpanKind, SpanStatus, Trace, Usage

_Json = dict[str, Any]


def to_atif(trace: Trace) -> _Json:
    spans = trace.by_agent()
    agents = {agent.agent_id: agent for agent in trace.agents}
    agents |= {key: Agent(key) for key in spans or [MAIN_AGENT] if key not in agents}
    own = [agent for agent in agents.values() if not agent.separate] or [Agent(MAIN_AGENT)]
    main, *others = sorted(own, key=lambda agent: agent.agent_id != MAIN_AGENT)
    root = _trajectory(trace, main, spans.get(main.agent_id, []))
    root["agent"]["name"] = trace.metadata.tags.get("agent") or trace.metadata.platform.value
    root["extra"] = {"cut_short": trace.cut_short}
    written = {main.agent_id: root}
    results = _results(root)
    for agent in others:
        parent = written.get(agent.parent_id or "", root)
        child = written[agent.agent_id] = _trajectory(trace, agent, spans.get(agent.agent_id, []))
        parent.setdefault("subagent_trajectories", []).append(child)
        results |= _results(child)
        if spawn := results.get((parent["trajectory_id"], agent.spawn_id)):
            references = spawn.setdefault("subagent_trajectory_ref", [])
            references.append({"trajectory_id": agent.agent_id})
    return root


def _trajectory(trace: Trace, agent: Agent, spans: list[Span]) -> _Json:
    steps = _steps(spans, agent) or [{"source": "user", "message": agent.brief}]
    cwd = agent.cwd or next((span.cwd for span in spans if span.cwd), None)
    totals = _metrics(sum((span.usage for span in spans if span.usage), Usage()))
    return {
        "schema_version": "ATIF-v1.7",
        "session_id": trace.trace_id,
        "trajectory_id": agent.agent_id,
        "agent": {
            "name": agent.label,
            "version": trace.metadata.platform_version or "unknown",
            "extra": {"outcome": agent.outcome.value, "internal": agent.internal, "cwd": cwd},
        },
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, 1)],
        "final_metrics": {k if k == "extra" else f"total_{k}": n for k, n in totals.items()},
    }


def _steps(spans: list[Span], agent: Agent) -> list[_Json]:
    steps: list[_Json] = []
    # Tokens that belong to no reply need a step, unless the totals alone can carry them.
    itemised = agent.agent_id != MAIN_AGENT or any(s.usage and s.name != "usage" for s in spans)
    for span in spans:
        if span.name == "usage" and span.usage and not itemised:
            continue
        if span.action is None:
            steps.append(_step(span, agent))
            continue
        if span.usage or not steps or steps[-1]["source"] != "agent" or "extra" in steps[-1]:
            steps.append(_step(span, agent))
        _add_call(steps[-1], span)
    return steps


def _step(span: Span, agent: Agent) -> _Json:
    step: _Json = {"source": "system", "message": span.output_text or span.input_text}
    if span.action or span.usage or span.kind in (SpanKind.LLM, SpanKind.USER_OUTPUT):
        step = {"source": "agent", "message": "" if span.action else span.output_text}
        step |= {"model_name": span.model} if span.model else {}
        step |= {"metrics": _metrics(span.usage)} if span.usage else {}
        step |= {"llm_call_count": 0} if span.action and not span.usage else {}
    elif span.kind is SpanKind.USER_INPUT or (span.kind is SpanKind.MESSAGE and agent.parent_id):
        step["source"] = "user"
    else:
        step["extra"] = {"name": span.name}
    if span.failed and span.action is None:
        step.setdefault("extra", {})["is_error"] = True
    return step | ({"timestamp": span.start_time.isoformat()} if span.timed else {})


def _add_call(step: _Json, span: Span) -> None:
    call = {"tool_call_id": span.span_id, "function_name": span.name}
    step.setdefault("tool_calls", []).append(call | {"arguments": span.input_data or {}})
    if span.status is SpanStatus.IN_PROGRESS and not span.peer:
        return
    extra: _Json = {"is_error": span.failed, "status": span.status.value}
    extra |= {} if span.exit_code is None else {"exit_code": span.exit_code}
    result = {"source_call_id": span.span_id, "content": span.output_text, "extra": extra}
    step.setdefault("observation", {"results": []})["results"].append(result)


def _results(trajectory: _Json) -> dict[tuple[str, str | None], _Json]:
    return {
        (trajectory["trajectory_id"], result["source_call_id"]): result
        for step in trajectory["steps"]
        for result in step.get("observation", {}).get("results", ())
    }


def _metrics(usage: Usage) -> _Json:
    extra: _Json = {"cache_creation_input_tokens": usage.cache_creation_input_tokens}
    if for_an_hour := usage.cache_creation_1h_input_tokens:
        extra["cache_creation"] = {"ephemeral_1h_input_tokens": for_an_hour}
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.output_tokens,
        "cached_tokens": usage.cache_read_input_tokens,
        "extra": extra,
    }
