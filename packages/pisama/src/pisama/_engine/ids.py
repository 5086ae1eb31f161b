"""An issue's id, which names its event, and the ids by which an ignore file may know it."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterator

from pisama._model import Issue, Span, Trace
from pisama._text.evidence import describe, excerpt
from pisama._text.scrubbing import unnumbered

_LENGTH = 10
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_LEADING_SPANS = 3
_END_OF_ERROR = 200


def assign_ids(issues: list[Issue], trace: Trace) -> None:
    """An id rests on the run, the rule and the event, so it stays when the log moves or grows."""
    # Runs that open alike may share any other trace id, and the ids of their spans.
    is_unique = _UUID.search(trace.trace_id)
    leads = {} if is_unique else _leading_spans(issues, trace)
    seen: Counter[str] = Counter()
    for issue in issues:
        event = _event(issue)
        content = [text for span in leads.get(event, ()) for text in _content(span, leads[event])]
        if issue.event and not is_unique:
            content = [excerpt(a.brief) for a in trace.agents if a.agent_id in issue.agents[:1]]
        key = " ".join([trace.trace_id, issue.type, event, *content])
        seen[key] += 1
        issue.id = _hashed(key, seen[key])


def silencers(issues: list[Issue], trace: Trace, ignored: Collection[str]) -> dict[str, str]:
    """For the id of each silenced issue, the entry of `ignored` that silences it."""
    found = {issue.id: issue.id for issue in issues if issue.id in ignored}
    taken = set(found)
    # First each issue's own earlier id, so that no other issue takes it.
    for only_first in (True, False):
        for issue, earlier in _ids_of_release_1_0(issues, trace, only_first=only_first):
            if earlier in ignored and earlier not in taken and issue.id not in found:
                found[issue.id] = earlier
                taken.add(earlier)
    return found


def _ids_of_release_1_0(
    issues: list[Issue], trace: Trace, *, only_first: bool
) -> Iterator[tuple[Issue, str]]:
    """Those rested on the span that was cited first, which a rule may now cite in another place."""
    seen: Counter[str] = Counter()
    for issue in issues:
        cited = list(dict.fromkeys(_cited(issue))) or [issue.summary]
        for anchor in cited[:1] if only_first else cited[1:]:
            key = f"{trace.trace_id} {issue.type} {anchor}"
            seen[key] += 1
            yield issue, _hashed(key, seen[key])


def _cited(issue: Issue) -> Iterator[str]:
    return (span_id for item in issue.evidence for span_id in item.get("span_ids", ()))


def _event(issue: Issue) -> str:
    return issue.event or next(_cited(issue), unnumbered(issue.summary))


def _leading_spans(issues: list[Issue], trace: Trace) -> dict[str, list[Span]]:
    """Each event's span, after the few with which its agent led up to it."""
    events = set(map(_event, issues))
    return {
        span.span_id: spans[max(0, position - _LEADING_SPANS) : position + 1]
        for spans in trace.by_agent().values()
        for position, span in enumerate(spans)
        if span.span_id in events
    }


def _content(span: Span, lead: list[Span]) -> Iterator[str]:
    """Masked, so that a scrubbed copy has the same ids."""
    yield excerpt(unnumbered(describe(span)))
    event = lead[-1]
    # The result of a call made beside the event's may be logged only later.
    if span.failed and (span is event or event.action is None):
        output = unnumbered(span.output_text)
        yield excerpt(output)
        yield excerpt(output.rstrip().rpartition("\n")[2], _END_OF_ERROR)


def _hashed(key: str, occurrence: int) -> str:
    return hashlib.sha256(f"{key} {occurrence}".encode(errors="replace")).hexdigest()[:_LENGTH]
