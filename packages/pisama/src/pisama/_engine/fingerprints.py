"""A number for each span that is the same in every file which holds that span, and in no other.

To take two events for one would hide a failure, so sameness needs proof: a random id and a time,
or the same steps since one.
"""

import re
from datetime import datetime
from hashlib import blake2b
from zlib import crc32

from pisama._model import Issue, Span, Trace
from pisama._text.evidence import describe

_ID = re.compile(r"[A-Za-z0-9_-]{20,}")
_UUID = re.compile(r"[\da-f]{8}(?:-?[\da-f]{4}){3}-?[\da-f]{12}")
_TAIL, _LEAST_VARIETY = 12, 6
"""Of the characters that end a random id. A numbered one, such as `call_000…017`, has fewer."""
_PACKED = re.compile(r"(?i)\.(?:gz|zst)$")
_COMPARED_LENGTH = 200
_TIME_BITS, _CHECKSUM_BITS = 39, 24


def fingerprint(text: str) -> int:
    """64 bits, signed, as SQLite stores them."""
    digest = blake2b(text.encode("utf-8", "replace"), digest_size=8).digest()
    return int.from_bytes(digest, "big", signed=True)


def run_fingerprint(trace: Trace, position: int) -> int:
    """`position` is the run's place among those of its file."""
    # Any other id may be that of a task, which each trial of it shares.
    if _UUID.search(trace.trace_id):
        return fingerprint(trace.trace_id)
    return fingerprint(f"{trace.trace_id} {_PACKED.sub('', trace.file or '')} {position}")


def span_fingerprints(spans: list[Span], run: int) -> list[int]:
    previous: dict[str, int] = {}
    found = []
    for span in spans:
        # Never the output tokens: a copy may have been made before they were all counted.
        size = span.usage.prompt_tokens if span.usage else 0
        known_by = f"{span.span_id} {span.name} {span.command or span.path} {size}"
        if is_random_id(span.span_id) and span.timed:
            key = _by_time(span.start_time, known_by)
        else:
            asked, got = describe(span)[:_COMPARED_LENGTH], span.output_text[:_COMPARED_LENGTH]
            before = previous.get(span.agent_id, run)
            key = fingerprint(f"{before} {known_by} {span.start_time.timestamp()} {asked} {got}")
        previous[span.agent_id] = key
        found.append(key)
    return found


def _by_time(time: datetime, text: str) -> int:
    """The millisecond, then a checksum: quick, and a run's keys lie together in an index."""
    millisecond: int = round(time.timestamp() * 1000) % 2**_TIME_BITS
    checksum: int = crc32(text.encode("utf-8", "replace")) % 2**_CHECKSUM_BITS
    return millisecond << _CHECKSUM_BITS | checksum


def event_fingerprints(
    issues: list[Issue], keyed: list[tuple[Span, int]], run: int
) -> dict[str, int]:
    """By issue id. `keyed` holds each span with its fingerprint."""
    spans = {span.span_id: (span, key) for span, key in keyed} if issues else {}
    found: dict[str, int] = {}
    taken: set[int] = set()
    for issue in issues:
        cited = (span_id for item in issue.evidence for span_id in item.get("span_ids", ()))
        if anchor := next((spans[each] for each in (issue.event, *cited) if each in spans), None):
            span, span_key = anchor
            key = fingerprint(f"{issue.type} {span_key} {describe(span)[:_COMPARED_LENGTH]}")
        else:
            key = fingerprint(f"{issue.type} {run} {issue.summary}")
        while key in taken:  # One rule says several things of one span.
            key = fingerprint(str(key))
        taken.add(key)
        found[issue.id] = key
    return found


def is_random_id(identifier: str) -> bool:
    """Only such an id shows that two files hold the same step."""
    return bool(_ID.fullmatch(identifier)) and len(set(identifier[-_TAIL:])) >= _LEAST_VARIETY
