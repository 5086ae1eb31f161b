"""A reply that says what its sources do not."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pisama._detectors._judgement import Judgement, is_reply, quoted
from pisama._detectors.prose.citation import judge_citation
from pisama._model import Abstain, Issue, Level, Span, SpanKind, Trace, detector
from pisama._text.evidence import cite, excerpt
from pisama._text.masking import mask

if TYPE_CHECKING:
    from pisama._text.grounding.citations import Source
    from pisama._text.grounding.verdict import Claim
    from pisama._text.nli.loading import Entailment

FIX = "Say only what the sources show: correct or drop the claim, or fetch a source for it."
_NO_SOURCES = "there are no sources to compare the output with"


@detector(fix=FIX, defers_to=("false_success",))
def hallucination(trace: Trace) -> list[Issue]:
    """A reply that its own tool results or retrieved texts do not bear out.

    Catches: a changed number, date, unit, name or role, a denial, a reversed direction, an
    opposite state, and a statement of which the results have nothing.

    Proof: the sentence of the reply, and the nearest passage of the results since the last
    prompt.

    Leaves alone: other spellings of a value, rounding, simple sums, questions and plans, and
    names and values that the agent saw elsewhere in the run.
    """
    from pisama._text.grounding.passages import Index
    from pisama._text.grounding.verdict import judge

    issues, judged = [], False
    for spans in trace.by_agent().values():
        if not (answered := list(_answers(spans))):
            continue
        judged = True
        seen = Index([f"{s.input_text}\n{s.output_text}" for s in spans if not is_reply(s)])
        for results, reply in answered:
            verdict = judge(reply.output_text, Index(list(map(_content, results))), seen)
            if verdict.unsupported:
                claim = max(verdict.unsupported, key=lambda each: (each.is_disproved, each.risk))
                source = results[claim.source_index or 0]
                evidence = [
                    cite(reply, "the claim", claim.text),
                    cite(source, "the nearest passage", claim.source_text, result=True),
                ]
                issue = Issue(
                    type="hallucination",
                    summary=_summary(claim),
                    severity=_severity(claim),
                    confidence=verdict.risk,
                    evidence=evidence,
                    agents=[reply.agent_id],
                )
                issues.append(issue)
    if not judged:
        raise Abstain("needs a reply that follows a tool result or a retrieval")
    return issues


def _answers(spans: list[Span]) -> Iterator[tuple[list[Span], Span]]:
    """The last reply before each prompt, and the results that led to it."""
    results: list[Span] = []
    reply = None
    for span in [*spans, Span(kind=SpanKind.USER_INPUT)]:
        if span.action or span.kind is SpanKind.RETRIEVAL:
            results += [span] if span.output_text else []
            reply = None
        elif is_reply(span):
            reply = span
        elif span.kind is SpanKind.USER_INPUT:
            if results and reply:
                yield results, reply
            results, reply = [], None


def _content(span: Span) -> str:
    """A result that is a record keeps the names of its fields."""
    data = (span.output_data or {}).get("value", span.output_data)
    return json.dumps(data, default=str) if data and isinstance(data, dict) else span.output_text


def judge_hallucination(
    output: str,
    sources: Sequence["Source"],
    entailment: "Entailment | None" = None,
    asked: str = "",
    deadline: float = math.inf,
    needs_proof: bool = False,
) -> Judgement:
    """Claims and citations. `asked` is the question, whose words need no source.

    An issue is a claim that likely lacks support or, with `needs_proof`, one that is disproved.
    """
    from pisama._text.grounding.citations import Catalogue
    from pisama._text.grounding.claims import claims_of
    from pisama._text.grounding.passages import Index
    from pisama._text.grounding.verdict import as_written, judge

    judgement = Judgement("hallucination", FIX)
    if any(source.content.strip() for source in sources):
        known = Index([asked, *(name for source in sources for name in source.names)])
        index = Index([source.content for source in sources])
        verdict = judge(output, index, known, deadline, entailment, second_opinion=needs_proof)
        shown = {claim: _as_data(claim) for claim in verdict.claims}
        judgement.measures = {
            "source_grounding_score": 1 - verdict.risk,
            "claims_checked": len(verdict.claims),
            "claims": list(shown.values()),
            "unsupported_claims": [shown[claim] for claim in verdict.unsupported],
        }
        if needs_proof and not verdict.claims:
            judgement.abstain("the output makes no claim")
        disproved = [claim for claim in verdict.claims if claim.is_disproved]
        for claim in disproved if needs_proof else verdict.unsupported:
            judgement.add(
                "ungrounded_claim",
                _summary(claim),
                severity=_severity(claim),
                confidence=claim.risk if needs_proof else verdict.risk,
                output=claim.text,
                sources=claim.source_text,
            )
    else:
        claims = [replace(as_written(p, output), reason=_NO_SOURCES) for p in claims_of(output)]
        judgement.measures = {"claims": list(map(_as_data, claims))}
        judgement.abstain(_NO_SOURCES)
    judgement.issues += judge_citation(output, Catalogue(sources)).issues
    return judgement


def _as_data(claim: "Claim") -> dict[str, Any]:
    texts = {name: mask(getattr(claim, name)) for name in ("text", "reason", "source_text")}
    derived = {"risk": round(claim.risk, 4), "contradicted": claim.kind == "contradicted"}
    return vars(claim) | texts | derived


def _summary(claim: "Claim") -> str:
    return f"{quoted(claim.text)} is not borne out: {excerpt(claim.reason)}"


def _severity(claim: "Claim") -> int:
    return Level.FAILURE + 5 if claim.kind == "contradicted" else Level.WARNING + 10
