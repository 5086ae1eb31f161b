"""The files that several agents touched, from the facts by which `write_conflict` judges."""

from pisama._detectors.teams._changes import changes, locate
from pisama._model import Action, Span, SpanStatus
from pisama._model.edits import is_placeholder
from pisama._reports.html.shapes import SharedFile, Step

_WITHOUT_EFFECT = (SpanStatus.ERROR, SpanStatus.TIMEOUT, SpanStatus.BLOCKED, SpanStatus.CANCELLED)


def shared_files(spans: list[Span], steps: list[Step]) -> list[SharedFile]:
    """Those with the most writers come first. The paths are not yet masked."""
    calls = [(position, span) for position, span in enumerate(spans) if span.path or span.command]
    if len({steps[position].lane for position, _ in calls}) < 2:
        return []
    files: dict[str, SharedFile] = {}

    def file_at(path: str) -> SharedFile:
        return files.setdefault(path, SharedFile(path))

    for position, span in calls:
        for path in dict.fromkeys(change.path for change in changes(span)):
            if span.status is SpanStatus.OK:
                file_at(path).writes.append(position)
            elif span.status in _WITHOUT_EFFECT:
                file_at(path).refusals.append(position)
        has_read = span.action is Action.READ and span.status not in _WITHOUT_EFFECT
        if has_read and span.path and not is_placeholder(span.path):
            file_at(locate(span, span.path)).reads.append(position)

    def agents(positions: list[int]) -> int:
        return len({steps[position].lane for position in positions})

    shared = [
        each for each in files.values() if agents(each.writes + each.refusals + each.reads) > 1
    ]
    return sorted(
        shared,
        key=lambda each: (-agents(each.writes + each.refusals), -agents(each.reads), each.path),
    )
