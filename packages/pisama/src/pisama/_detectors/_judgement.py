"""What the rules on plain texts and data return, and how they are applied to a trace."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pisama._model import Abstain, Issue, Span, SpanKind, Trace
from pisama._text.evidence import cite, excerpt

_ASKS_BACK = r"(?i)\b(?:could|can|would|do|did) you\b|\bplease (?:provide|confirm|let me know)\b"


@dataclass
class Judgement:
    """The issues that one rule found in its arguments, and what it measured on the way."""

    detector: str
    fix: str
    measures: dict[str, Any] = field(default_factory=dict)
    issues: list[Issue] = field(default_factory=list)
    abstained: str | None = None
    """Why the arguments could not be judged."""

    def add(
        self,
        kind: str,
        summary: str,
        *,
        severity: int,
        confidence: float,
        about: Iterable[str] = (),
        **quotes: str,
    ) -> None:
        """Record an issue. `about` names what it concerns; each quote is under its argument."""
        evidence = [
            cite(None, name.replace("_", " "), quote, argument=name)
            for name, quote in quotes.items()
        ]
        issue = Issue(
            type=self.detector,
            summary=summary,
            severity=severity,
            confidence=confidence,
            evidence=evidence,
            recommendation=self.fix,
            details={"kind": kind, "about": list(about)},
        )
        self.issues.append(issue)

    def abstain(self, reason: str) -> "Judgement":
        self.abstained = reason
        return self

    def at(self, **spans: Span) -> "Judgement":
        """Point each quote at the span that its argument came from."""
        for issue in self.issues:
            issue.evidence = [
                cite(spans[item["data"]["argument"]], item["description"], item["excerpt"])
                for item in issue.evidence
            ]
        return self


def quoted(text: str) -> str:
    return f'"{excerpt(text, 80)}"'


def issues_of(judgements: Iterable[Judgement], needs: str) -> list[Issue]:
    """The issues of a trace, each once. With nothing that could be judged, abstain."""
    judged = [each for each in judgements if not each.abstained]
    if not judged:
        raise Abstain(f"needs {needs}")
    first: dict[str, Issue] = {}
    for each in judged:
        for issue in each.issues:
            first.setdefault(issue.summary, issue)
    return list(first.values())


@dataclass
class Turn:
    """A prompt or a message, and what the agent did until the next one."""

    prompt: Span
    earlier: list[Span]
    """The end of the conversation before it."""
    steps: list[Span] = field(default_factory=list)

    @property
    def request(self) -> str:
        return self.prompt.input_text or self.prompt.output_text

    @property
    def reply(self) -> Span:
        return self.steps[-1]

    @property
    def work(self) -> str:
        """The start of what each earlier step was given and gave."""
        spans = self.earlier + self.steps[:-1]
        return "\n".join(f"{s.input_text[:500]}\n{s.output_text[:500]}" for s in spans)


def turns(trace: Trace) -> Iterator[Turn]:
    for spans in trace.by_agent().values():
        found: list[Turn] = []
        for at, span in enumerate(spans):
            if span.kind in (SpanKind.USER_INPUT, SpanKind.MESSAGE) and span.action is None:
                found.append(Turn(span, spans[max(0, at - 4) : at] if found else []))
            elif found and (span.action or is_reply(span)):
                found[-1].steps.append(span)
        yield from found


def answered_turns(trace: Trace) -> Iterator[Turn]:
    """The turns that end in an answer. A question back is none yet."""
    for turn in turns(trace):
        if (
            turn.steps
            and is_reply(turn.reply)
            and not re.search(_ASKS_BACK, turn.reply.output_text)
        ):
            yield turn


def is_reply(span: Span) -> bool:
    speaks = span.kind in (SpanKind.LLM, SpanKind.USER_OUTPUT, SpanKind.AGENT_TURN)
    return speaks and bool(span.output_text.strip())


def recorded(span: Span, *keys: str) -> Any:
    """The value that a span holds under the first of the keys, in its output or attributes."""
    holders = (span.output_data or {}, span.attributes)
    return next((holder[key] for key in keys for holder in holders if key in holder), None)


def leaves(value: object, path: str = "") -> Iterator[tuple[str, object]]:
    """The plain values inside nested data, each with its dotted path."""
    if isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(item, f"{path}.{key}" if path else str(key))
    else:
        yield path, value
