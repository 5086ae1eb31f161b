"""Money that bought nothing: a cache that expired, and a context that was never cut."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import median

import msgspec

from pisama.plugin import Issue, Span, SpanKind, Trace, Usage
from pisama.plugin.commands import compact, count, duration
from pisama.plugin.tokens import estimate_cost
from pisama_claude_code._insights.lesson import lesson
from pisama_claude_code._insights.sightings import History, Sighting, place

_SHORT_LIFE, _LONG_LIFE = 300, 3_600
"""Seconds for which the API keeps a cache that is not read."""
_LEAST_REWRITE_USD = 0.5
_LARGE = 200_000
_LEAST_REQUESTS = 10
_WORTH_TELLING = ((2, 1 / 3), (5, 0.05), (20, 0))
"""Each a sum in dollars, and the share of the project's spend that it must also reach."""


class Rewrite(Sighting, kw_only=True):
    tokens: int
    idle_seconds: float
    previous_line: int | None

    def figures(self) -> dict[str, object]:
        idle = round(self.idle_seconds)
        return {"tokens": self.tokens, "idle_seconds": idle, "previous_line": self.previous_line}


class Request(msgspec.Struct, array_like=True, gc=False):
    line: int | None
    time: float
    tokens: int
    usd: float
    """Beyond its price at `_LARGE` tokens."""


class Stretch(Sighting, kw_only=True):
    """One agent's requests in a row, each with a very large context."""

    requests: list[Request]

    def figures(self) -> dict[str, object]:
        return {"requests": len(self.requests), "first_line": self.requests[0].line}


def take(trace: Trace) -> tuple[list[Rewrite], list[Stretch]]:
    rewrites: list[Rewrite] = []
    stretches: list[Stretch] = []
    elsewhere = {agent.agent_id for agent in trace.agents if agent.separate}
    for agent_id, spans in trace.by_agent().items():
        if agent_id not in elsewhere:
            replies = [span for span in spans if span.kind is SpanKind.LLM and _usage(span).total]
            rewrites += _rewrites(trace, replies)
            stretches += _stretches(trace, replies)
    return rewrites, stretches


def _rewrites(trace: Trace, replies: list[Span]) -> Iterator[Rewrite]:
    life = _SHORT_LIFE
    for before, reply in pairwise(replies):
        earlier, usage = _usage(before), _usage(reply)
        if earlier.cache_creation_input_tokens:
            life = _LONG_LIFE if earlier.cache_creation_1h_input_tokens else _SHORT_LIFE
        idle = (reply.start_time - before.start_time).total_seconds()
        if idle <= life or not before.timed or before.model != reply.model:
            continue
        if usage.prompt_tokens < earlier.prompt_tokens * 0.8:
            continue  # It was compacted or cleared, and what is written is new.
        lost = earlier.prompt_tokens - usage.cache_read_input_tokens
        tokens = max(min(lost, usage.cache_creation_input_tokens), 0)
        warm = replace(
            usage,
            cache_creation_input_tokens=usage.cache_creation_input_tokens - tokens,
            cache_read_input_tokens=usage.cache_read_input_tokens + tokens,
        )
        if (usd := _beyond(reply, warm)) >= _LEAST_REWRITE_USD:
            yield Rewrite(
                at=place(trace, reply, f"{tokens:,} tokens written to the cache again"),
                usd=usd,
                note=f"the first request after {duration(idle)}",
                tokens=tokens,
                idle_seconds=idle,
                previous_line=before.line,
            )


def _stretches(trace: Trace, replies: list[Span]) -> Iterator[Stretch]:
    for is_large, group in groupby(replies, lambda reply: _usage(reply).prompt_tokens > _LARGE):
        if is_large and len(large := list(group)) >= _LEAST_REQUESTS:
            yield Stretch(at=place(trace, large[-1], ""), requests=list(map(_request, large)))


def _request(reply: Span) -> Request:
    """Only tokens that were read from the cache are taken off, so none counts as a rewrite too."""
    usage = _usage(reply)
    read = max(usage.cache_read_input_tokens - (usage.prompt_tokens - _LARGE), 0)
    usd = _beyond(reply, replace(usage, cache_read_input_tokens=read))
    return Request(reply.line, reply.start_time.timestamp(), usage.prompt_tokens, usd)


def _beyond(reply: Span, alternative: Usage) -> float:
    when = reply.start_time if reply.timed else None
    paid, other = (
        estimate_cost(reply.model, usage, when, is_one_request=True) or 0
        for usage in (_usage(reply), alternative)
    )
    return paid - other


def _usage(reply: Span) -> Usage:
    return reply.usage or Usage()


def price_of_a_longer_life(trace: Trace, rewrites: list[Rewrite]) -> float:
    """What a session would have paid more, for the writes that remain with a cache of an hour."""
    spared = {each.at.span_id: each.tokens for each in rewrites if each.idle_seconds <= _LONG_LIFE}
    written: Counter[str | None] = Counter()
    for span in trace.spans:
        if usage := span.usage:
            short = usage.cache_creation_input_tokens - usage.cache_creation_1h_input_tokens
            written[span.model] += max(short - spared.get(span.span_id, 0), 0)
    when = trace.metadata.created_at
    return sum(
        (estimate_cost(model, Usage(0, 0, tokens, 0, tokens), when) or 0)
        - (estimate_cost(model, Usage(0, 0, tokens), when) or 0)
        for model, tokens in written.items()
    )


def idle_lessons(history: History, rewrites: list[Rewrite], longer_life: float) -> Iterator[Issue]:
    if not _is_worth_telling(history, rewrites):
        return
    size = compact(int(round(median(each.tokens for each in rewrites), -3)))
    short = sum(each.usd for each in rewrites if each.idle_seconds <= _LONG_LIFE)
    change = "Run `/compact` before you leave a long session, or `/clear` when you come back to it."
    if short - longer_life > sum(each.usd for each in rewrites) / 2:
        change = (
            "Most of it followed pauses of under an hour: set `ENABLE_PROMPT_CACHING_1H=1`, which "
            "keeps the cache that long at a higher price for each write."
        )
    yield lesson(
        history,
        "idle_cache",
        "",
        rewrites,
        summary=f"The cache expired in {count(len(rewrites), 'pause')}, and about {size} tokens "
        "were written again each time",
        change=change,
        basis="The price of writing those tokens again, less that of reading them from the cache.",
        beyond="a warm cache",
    )


def context_lessons(history: History, stretches: list[Stretch]) -> Iterator[Issue]:
    if not _is_worth_telling(history, stretches):
        return
    sizes = [request.tokens for each in stretches for request in each.requests]
    yield lesson(
        history,
        "large_context",
        "",
        stretches,
        summary=f"{count(len(sizes), 'request')} each carried over {compact(_LARGE)} tokens of "
        f"context, up to {compact(round(max(sizes), -3))}",
        change=f"Set `CLAUDE_CODE_AUTO_COMPACT_WINDOW={_LARGE}` so that long sessions are "
        "compacted, or `/clear` between tasks.",
        basis=f"The price of each request, less its price had it read only enough from the cache "
        f"to hold {_LARGE:,} tokens. Compacting has a price too, which is not taken off.",
        beyond=f"a context of {compact(_LARGE)}",
    )


def without_requests(stretches: list[Stretch], seen: set[object]) -> Iterator[Stretch]:
    """A fork may share a part of a stretch, so one is added up only here. `seen` grows."""
    for stretch in stretches:
        scope = stretch.at.scope
        by_key = {(scope, each.time, each.tokens): each for each in stretch.requests}
        requests = [each for key, each in by_key.items() if key not in seen]
        seen.update(by_key)
        if requests:
            first, last = requests[0], requests[-1]
            said = f"the context went from {first.tokens:,} to {last.tokens:,} tokens"
            yield Stretch(
                at=msgspec.structs.replace(
                    stretch.at, line=last.line, time=last.time, excerpt=said
                ),
                usd=sum(each.usd for each in requests),
                note=f"{count(len(requests), 'request')}, from line {first.line} to here",
                requests=requests,
            )


def _is_worth_telling(history: History, sightings: Sequence[Sighting]) -> bool:
    usd = sum(each.usd for each in sightings)
    spent = sum(session.usd for session in history.sessions)
    is_much = any(usd >= max(least, share * spent) for least, share in _WORTH_TELLING)
    return bool(sightings) and (is_much or history.keep_all)
