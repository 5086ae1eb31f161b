"""How the Dify rules report."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pisama.plugin import Evidence, Issue, Span, cite

_MOST_CITED = 5


@dataclass(frozen=True, kw_only=True)
class Finding:
    summary: str
    severity: int
    spans: Sequence[Span] = ()
    """The nodes that prove it. Without any, the proof is in the app's settings."""

    def evidence(self) -> list[Evidence]:
        if not self.spans:
            return [cite(None, "the app's settings")]
        cited = self.spans[:_MOST_CITED]
        return [cite(span, span.name, span.error_message, result=True) for span in cited]


def as_issues(rule: str, findings: Iterable[Finding]) -> list[Issue]:
    """One issue for each thing said, however many rounds of an iteration say it."""
    first: dict[str, Finding] = {}
    for finding in findings:
        first.setdefault(finding.summary, finding)
    return [
        Issue(
            type=rule,
            summary=finding.summary,
            severity=finding.severity,
            confidence=0.85,
            evidence=finding.evidence(),
        )
        for finding in first.values()
    ]
