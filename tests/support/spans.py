"""Short ways to write a run by hand."""

from pisama import Span, SpanKind, SpanStatus, Trace


def call(name, result="", status="ok", *, agent="main", exit_code=None, **arguments):
    return Span(
        name=name,
        kind=SpanKind.TOOL,
        status=SpanStatus(status),
        input_data=arguments,
        output_data={"value": result},
        agent_id=agent,
        exit_code=exit_code,
    )


def says(text, *, agent="main"):
    return Span(name="reply", kind=SpanKind.LLM, output_data={"value": text}, agent_id=agent)


def user(text, *, agent="main"):
    return Span(name="user", kind=SpanKind.USER_INPUT, input_data={"value": text}, agent_id=agent)


def run(*spans, **fields):
    for step, span in enumerate(spans, 1):
        span.step = step
    return Trace(spans=list(spans), **fields)
