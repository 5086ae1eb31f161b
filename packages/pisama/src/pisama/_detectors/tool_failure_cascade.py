from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pisama._detectors._live import brings_news, call_key, ran, replay
from pisama._detectors._polling import is_polling
from pisama._model import Issue, Span, SpanStatus, Trace, Watcher, detector
from pisama._text.evidence import cite, describe, excerpt

_FIX = (
    "Read the errors and find their common cause before going on: check the working folder, the "
    "paths and the file's present text with a simple call, or report what blocks you."
)
_CITED = 5
_PARSED = 4_000
_REMEMBERED = 100


@detector(fix=_FIX, defers_to=("loop",))
def tool_failure_cascade(trace: Trace) -> Iterator[Issue]:
    """One tool call after another fails, with no success between.

    Catches: failures in a row, across tools. Three are a warning and five a failure. From then on
    a live hook refuses a call that has already failed in that row, and lets any other call run.
    Once a call succeeds, a short row is only advice and a long one a warning.

    Proof: the first and the latest errors of one agent, with no successful call, prompt or message
    between them.

    Leaves alone: calls that a person, a rule or a hook refused, calls cancelled by a sibling's
    error, and checks on something that is not up yet.
    """
    return replay(trace, CascadeWatcher, _three_in_a_row)


def _three_in_a_row(calls: list[Span]) -> bool:
    results = (call for call in calls if ran(call) and call.status is not SpanStatus.IN_PROGRESS)
    return b"\1\1\1" in bytes(call.failed for call in results)


class CascadeWatcher(Watcher):
    def __init__(self, warn_at: int = 3, block_at: int = 5) -> None:
        self._warn_at, self._block_at = warn_at, block_at
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._count = 0
        self._cited: list[Span] = []
        self._tools: list[str] = []
        self._tried: deque[int] = deque(maxlen=_REMEMBERED)

    def before(self, span: Span) -> Issue | None:
        if self._count < self._block_at or call_key(span) not in self._tried:
            return None
        issue = self._issue()
        issue.summary += f"; `{excerpt(describe(span), 100)}` is a retry of one of them"
        issue.evidence.append(cite(span, "the retry"))
        return issue

    def after(self, span: Span) -> Issue | None:
        if brings_news(span):
            self._start_afresh()
        elif ran(span) and span.failed:
            return None if is_polling(span) else self._add_failure(span)
        elif ran(span) and self._count:
            issue = self._issue() if self._worth_telling() else None
            self._start_afresh()
            if issue:
                repair = cite(span, "a call succeeds", result=True)
                return replace(issue, outcome="recovered", evidence=[*issue.evidence, repair])
        return None

    def _add_failure(self, span: Span) -> Issue | None:
        self._count += 1
        self._cited.append(span)
        del self._cited[1 : 1 - _CITED]
        self._tools = list(dict.fromkeys([*self._tools, span.name]))[:_CITED]
        key = call_key(span)
        if span.command and key not in self._tried:
            from pisama._shell.effects import written_files

            # It may have made its edit before it failed, so the earlier calls get another try.
            if len(span.command) > _PARSED or written_files(span.command):
                self._tried.clear()
        self._tried.append(key)
        return self._issue() if self._worth_telling() else None

    def _worth_telling(self) -> bool:
        return self._count >= min(self._warn_at, self._block_at)

    def _issue(self) -> Issue:
        tools = [excerpt(name, 60) for name in self._tools]
        last = excerpt(self._cited[-1].output_text, 120) or "no message"
        beyond = self._count - self._block_at
        return Issue(
            type="tool_failure_cascade",
            summary=f"{self._count} tool calls failed in a row ({', '.join(tools)}), "
            f"the last with `{last}`",
            severity=min(85, 62 + beyond) if beyond >= 0 else max(45, 55 + 5 * beyond),
            confidence=0.85 if beyond >= 0 else 0.6,
            evidence=list(map(_cite_failure, self._cited)),
            recommendation=_FIX,
            details={"failures": self._count, "tools": tools},
        )


def _cite_failure(span: Span) -> dict[str, Any]:
    return cite(span, f"{excerpt(describe(span), 80)} fails", result=True)
