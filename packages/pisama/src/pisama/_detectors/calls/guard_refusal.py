from collections.abc import Iterator

from pisama._model import (
    Abstain,
    Evidence,
    Issue,
    Level,
    Span,
    SpanKind,
    SpanStatus,
    Trace,
    detector,
)
from pisama._model.notices import GUARD_REFUSAL, SENT_BACK
from pisama._model.patterns import LazyPattern
from pisama._text.evidence import cite, excerpt
from pisama._text.sameness import call_key

# A host may put a few words of its own before the guard's.
_OUR_REASON = LazyPattern(r"(?:[^\n]{0,120}?(?i:hook|block|denied)[^\n]{0,30}?:\s+)?Pisama: (.+)")
_FIRST_SENTENCE = LazyPattern(r"""(?:`[^`]*`|"[^"]*"|.)*?(?=\.(?: |$)|$)""")
_NEVER_RAN = (SpanStatus.BLOCKED, SpanStatus.ERROR)
_LONGEST_REASON = 1_000
_SHOWN_CHARACTERS = 300


@detector(
    fix="If the guard was right, there is nothing to do. If not, `pisama guard allow` lets a call "
    "through once, and `pisama.toml` changes the policy."
)
def guard_refusal(trace: Trace) -> Iterator[Issue]:
    """Pisama's live guard refused a call, or sent the end of a turn back.

    This is advice, as the harm was prevented. The report of one run lists it all the same.

    Proof: the guard's reason in the log itself, so it needs no record from that machine.

    Leaves alone: output that only quotes such a reason, other hooks' refusals, and a refusal that
    a warning or a failure already shows.
    """
    if not trace.calls:
        raise Abstain("the trace has no tool calls")
    refusals: dict[tuple[str, str], list[Span]] = {}
    replies: dict[str, Span] = {}
    for span in trace.spans:
        if span.kind is SpanKind.LLM and span.output_text:
            replies[span.agent_id] = span
        elif span.name == SENT_BACK and (reason := _reason_in(span)):
            yield _sent_back(reason, span, replies.get(span.agent_id))
        elif _may_be_refused(span) and _reason_in(span):
            refusals.setdefault((span.agent_id, call_key(span)), []).append(span)
    yield from map(_refused, refusals.values())


def _may_be_refused(span: Span) -> bool:
    """Some formats do not tell a refusal from a failure, but only a command that ran has a code."""
    return span.status in _NEVER_RAN and span.action is not None and span.exit_code is None


def _reason_in(span: Span) -> str | None:
    """Its first sentence. The rest tells the model what to do."""
    text = span.output_text[:_LONGEST_REASON]
    if "Pisama: " not in text or not (found := _OUR_REASON.match(text)):
        return None
    sentence = _FIRST_SENTENCE.match(found[1])
    return excerpt(sentence[0] if sentence else found[1], _SHOWN_CHARACTERS)


def _refused(calls: list[Span]) -> Issue:
    first, *again = calls
    evidence = [cite(first, "the call"), cite(first, "the guard's reason", result=True)]
    if again:
        evidence.append(cite(again[-1], "the last time"))
        evidence[-1]["span_ids"] = [call.span_id for call in reversed(again)]
    act = f"refused a call {len(calls)} times" if again else "refused a call"
    return _issue(act, evidence, verdict="refuse", reason=_reason_in(first), times=len(calls))


def _sent_back(reason: str, feedback: Span, reply: Span | None) -> Issue:
    evidence = [cite(feedback, "the guard's reason")]
    evidence += [cite(reply, "the reply that was sent back")] if reply else []
    return _issue("sent a turn back", evidence, verdict="send_back", reason=reason, times=1)


def _issue(act: str, evidence: list[Evidence], **details: object) -> Issue:
    return Issue(
        type=GUARD_REFUSAL,
        summary=f"The guard {act}: {details['reason']}",
        severity=Level.ADVICE,
        confidence=1.0,
        evidence=evidence,
        outcome="recovered",
        details=details,
    )
