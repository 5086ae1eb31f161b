"""A step that the live guard stopped is told of once."""

from pisama._model import Issue, Level
from pisama._model.notices import GUARD_REFUSAL


def told_once(issues: list[Issue]) -> list[Issue]:
    """A warning or a failure takes the place of the guard's entry, which takes that of advice."""
    entries = {
        span_id: issue
        for issue in issues
        if issue.type == GUARD_REFUSAL
        for item in issue.evidence
        for span_id in item["span_ids"]
    }
    if not entries:
        return issues
    dropped = set()
    for issue in issues:
        for item in issue.evidence if issue.type != GUARD_REFUSAL else ():
            if (entry := entries.get(next(iter(item.get("span_ids", ())), ""))) is None:
                continue
            is_advice = issue.severity < Level.WARNING
            dropped.add(id(issue if is_advice else entry))
            act = "refused this call" if entry.details["verdict"] == "refuse" else "sent it back"
            item["description"] = f"{item.get('description', '')} (the guard {act})"
    return [issue for issue in issues if id(issue) not in dropped]
