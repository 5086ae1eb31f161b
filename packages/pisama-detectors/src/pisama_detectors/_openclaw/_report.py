"""How the OpenClaw rules report calls."""

from pisama.plugin import Issue, Span, cite, describe, excerpt

_LATEST_CITED = 3


def report(
    rule: str, calls: list[Span], *, what: str, severity: int, fix: str | None = None
) -> Issue:
    """One issue for calls of one kind. `what` ends a sentence that starts with the first."""
    first, *later = calls
    times = f" ({len(calls)} calls)" if later else ""
    evidence = [cite(call, "the call") for call in [first, *later[-_LATEST_CITED:]]]
    if calls[-1].output_text:
        evidence.append(cite(calls[-1], "its result", result=True))
    return Issue(
        type=rule,
        summary=f"`{excerpt(describe(first), 80)}` {what}{times}",
        severity=severity,
        confidence=0.85,
        evidence=evidence,
        recommendation=fix,
    )
