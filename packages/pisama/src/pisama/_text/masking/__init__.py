"""Secrets and personal data, replaced by placeholders.

Each finder looks for a cheap sign before it compiles or runs a pattern. Every pattern starts at
such a sign or at a boundary, and reads a bounded stretch or one that no other match reads again,
so the time is linear.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

from pisama._text.masking.text import Kind, Secret, Text

_SHORTEST_TEXT = 6
_LONGEST_REMEMBERED = 300
# Where finds overlap, the one that says most about the value names the whole.
_PRECEDENCE = {kind: rank for rank, kind in enumerate(("auth", "jwt", "token", "redacted"))}


def mask(text: str, counts: Counter[str] | None = None) -> str:
    """The text with a placeholder, such as `<token>`, for each secret. `counts` gains the kinds."""
    if not (found := find_secrets(text)):
        return text
    if counts is not None:
        counts.update(secret.kind for secret in found)
    return replace_secrets(text, found, lambda kind, _: f"<{kind}>")


def sensitive(text: str) -> list[tuple[str, str]]:
    """The kind and the text of each part that `mask` would hide, other than by a guess."""
    found = find_secrets(text)
    return [(each.kind, text[each.start : each.end]) for each in found if not each.is_guess]


def find_secrets(text: str) -> list[Secret]:
    """In order, and without overlaps."""
    if len(text) < _SHORTEST_TEXT:
        return []
    return list(_search_remembered(text)) if len(text) <= _LONGEST_REMEMBERED else _search(text)


@cache
def _finders() -> tuple[Callable[[Text], Iterable[Secret]], ...]:
    """Imported on use, as a guard with nothing to say masks nothing."""
    from pisama._text.masking import assignments, commands, notations, personal, tokens

    return tokens.find, notations.find, assignments.find, commands.find, personal.find


def _search(text: str) -> list[Secret]:
    prepared = Text(text)
    found = [secret for find in _finders() for secret in find(prepared)]
    return found and merged(map(prepared.in_original, found))


# Keys, names, paths and a rule's advice come again and again.
_search_remembered = lru_cache(maxsize=2048)(_search)


def merged(secrets: Iterable[Secret]) -> list[Secret]:
    result: list[Secret] = []
    for secret in sorted(secrets):
        if result and secret.start < result[-1].end:
            if (result[-1].kind, secret.kind) == ("auth", "email"):
                continue  # A password and the host after it only look like an address.
            earlier = result.pop()
            best = min(earlier, secret, key=_rank)
            secret = best._replace(start=earlier.start, end=max(earlier.end, secret.end))
        result.append(secret)
    return result


def _rank(secret: Secret) -> tuple[bool, int]:
    return secret.is_guess, _PRECEDENCE.get(secret.kind, len(_PRECEDENCE))


def replace_secrets(text: str, found: list[Secret], placeholder: Callable[[Kind, str], str]) -> str:
    parts: list[str] = []
    position = 0
    for start, end, kind, _ in found:
        parts += text[position:start], placeholder(kind, text[start:end])
        position = end
    return "".join(parts) + text[position:]
