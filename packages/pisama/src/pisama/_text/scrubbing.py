"""Copies of structured data with secrets masked."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, get_args

from pisama._model import Trace
from pisama._model.errors import limit, require_shallow
from pisama._model.patterns import LazyPattern
from pisama._text.masking import find_secrets, merged, replace_secrets, structures
from pisama._text.masking.names import Holds, names_an_id
from pisama._text.masking.text import Kind, Secret
from pisama._text.masking.values import has_letters_and_digits

_WORD = LazyPattern(r"[A-Za-z\d]{5,}")
_NUMBERED = LazyPattern(rf"<({'|'.join(get_args(Kind))})-\d+>")
_SHORTEST_REPEATED = 8
_MOST_WITH_ONE_WORD = 16
_MOST_REMEMBERED = 500_000
_JSON_ENDS = ("{}", "[]")
_TEXT_OF_A_SPAN = ("input_data", "output_data", "attributes", "error_message", "command")


@dataclass
class ScrubReport:
    """How much was masked: matches by placeholder, and values under keys that name a secret."""

    replacements: dict[str, int] = field(default_factory=dict)
    sensitive_keys_redacted: int = 0

    @property
    def total(self) -> int:
        return sum(self.replacements.values()) + self.sensitive_keys_redacted

    def record(self, placeholder: str, count: int) -> None:
        if count:
            self.replacements[placeholder] = self.replacements.get(placeholder, 0) + count


def scrub_trace(data: Any, report: ScrubReport | None = None) -> Any:
    """A copy of JSON-like data, or of a `Trace`, with secrets and personal data masked."""
    if isinstance(data, Trace):
        return Trace.from_dict(scrub_run(data.to_dict(), report))
    require_shallow("data", data)
    return Scrubber(report).scrub(data)


def scrub_run(data: Any, report: ScrubReport | None = None) -> Any:
    """A masked copy of data that is still to be analysed."""
    require_shallow("data", data)
    scrubber = RunScrubber(report)
    scrubber.learn(data)
    return scrubber.scrub(data)


def scrub_spans(trace: Trace) -> None:
    """Mask, in place, the text that detectors read."""
    of_spans = [(span, name) for span in trace.spans for name in _TEXT_OF_A_SPAN]
    of_agents = [(agent, name) for agent in trace.agents for name in ("brief", "report")]
    scrubber = RunScrubber()
    for owner, name in (*of_spans, *of_agents):
        scrubber.learn(getattr(owner, name))
    for owner, name in (*of_spans, *of_agents):
        setattr(owner, name, scrubber.scrub(getattr(owner, name)))


class Scrubber:
    """Masks each text, and what the names and neighbours in a structure show to be secret."""

    def __init__(self, report: ScrubReport | None = None) -> None:
        self.report = ScrubReport() if report is None else report

    def scrub(self, value: Any, holds: Holds = Holds.NOTHING, key: str = "") -> Any:
        """`holds` is what the name under which the value stands says about it."""
        if holds and structures.is_secret(holds, value):
            self.report.sensitive_keys_redacted += 1
            return self._placeholder("redacted", str(value))
        if isinstance(value, str):
            return self._text(value, key)
        if isinstance(value, dict):
            return self._object(value, holds, key)
        if isinstance(value, list):
            return self._list(value, holds, key)
        if isinstance(value, tuple):
            return tuple(self._list(list(value), holds, key))
        if isinstance(value, set):
            return {self.scrub(item, holds, key) for item in value}
        return value

    def _text(self, text: str, key: str) -> str:
        if (inner := _parsed(text)) is None:
            return self._replace(text, self._find(text, key))
        if (scrubbed := self.scrub(inner)) == inner:
            return text
        return json.dumps(scrubbed, ensure_ascii=False, indent=2 if "\n" in text.strip() else None)

    def _object(self, value: dict[Any, Any], holds: Holds, outer_key: str) -> dict[Any, Any]:
        scrubbed = {}
        clashes: Counter[str] = Counter()
        for key, item, item_holds, label in structures.fields_of(value, holds, outer_key):
            name = self._replace(key, self._find(key, "")) if isinstance(key, str) else key
            if name in scrubbed:
                clashes[name] += 1
                name = f"{name}#{clashes[name] + 1}"
            scrubbed[name] = self.scrub(item, item_holds, label)
        return scrubbed

    def _list(self, items: list[Any], holds: Holds, key: str) -> list[Any]:
        if (table := structures.flatted_names(items)) is not None:
            # Its containers hold only positions, which must stay.
            return [
                item if not isinstance(item, str) else self.scrub(item, *table[position])
                for position, item in enumerate(items)
            ]
        shown = {} if holds else structures.secrets_across(items)
        return [
            self._replace(item, merged([*shown[position], *self._find(item, key)]))
            if position in shown
            else self.scrub(item, structures.passed_to_item(holds, item), key)
            for position, item in enumerate(items)
        ]

    def _find(self, text: str, key: str) -> list[Secret]:
        found = find_secrets(text)
        if found and structures.holds_opaque_data(key):
            return [each for each in found if not each.is_guess and each.kind != "card"]
        return found

    def _replace(self, text: str, found: list[Secret]) -> str:
        if not found:
            return text
        for secret in found:
            self.report.record(f"<{secret.kind}>", 1)
        return replace_secrets(text, found, self._placeholder)

    def _placeholder(self, kind: Kind, secret: str) -> str:
        return f"<{kind}>"


class _NumberingScrubber(Scrubber):
    """Different values get different placeholders: `<email>`, `<email-2>`."""

    def __init__(self, report: ScrubReport | None = None) -> None:
        super().__init__(report)
        self._placeholders: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    def _placeholder(self, kind: Kind, secret: str) -> str:
        if secret not in self._placeholders:
            self._counts[kind] += 1
            number = self._counts[kind]
            self._placeholders[secret] = f"<{kind}>" if number == 1 else f"<{kind}-{number}>"
        return self._placeholders[secret]


def unnumbered(text: str) -> str:
    """A text of a scrubbed copy, with the placeholders that `mask` would have put in."""
    return _NUMBERED.sub(r"<\1>", text) if "<" in text else text


class NameScrubber(_NumberingScrubber):
    """For ids and names, which may look random and must stay distinct."""

    def _find(self, text: str, key: str) -> list[Secret]:
        return super()._find(text, "id")


class RunScrubber(_NumberingScrubber):
    """For a copy that is to be analysed: `learn` all its parts, then `scrub` them.

    A secret that is known in one place is masked in all, and an id that links records is kept.
    """

    def __init__(self, report: ScrubReport | None = None) -> None:
        super().__init__(report)
        self._known = _Knowledge()

    def learn(self, value: Any) -> None:
        self._known.scrub(value)

    def _find(self, text: str, key: str) -> list[Secret]:
        found = [
            secret
            for secret in ([] if self._known.is_clean(text) else super()._find(text, key))
            if not (secret.is_guess and text[secret.start : secret.end] in self._known.ids)
        ]
        if not names_an_id(key) and (repeats := list(self._known.repeats_in(text))):
            return merged([*found, *repeats])
        return found


class _Knowledge(Scrubber):
    """Notes the secrets and the ids that a scrub meets."""

    def __init__(self) -> None:
        super().__init__()
        self.ids: set[str] = set()
        self._by_word: dict[str, dict[str, Kind]] = {}
        self._clean: set[int] = set()

    def is_clean(self, text: str) -> bool:
        """Whether the text was searched in vain before. Most are, and many recur."""
        return hash(text) in self._clean

    def _find(self, text: str, key: str) -> list[Secret]:
        if self.is_clean(text):
            return []
        if not (found := find_secrets(text)):
            if len(self._clean) < _MOST_REMEMBERED:
                self._clean.add(hash(text))
            return []
        if not structures.holds_opaque_data(key):
            return [each for each in found if not each.is_guess]
        self.ids.update(text[each.start : each.end] for each in found if each.is_guess)
        return []

    def _placeholder(self, kind: Kind, secret: str) -> str:
        # A password such as "postgres" is an ordinary word elsewhere.
        value = secret.rpartition(" ")[2].rpartition(":")[2] if kind == "auth" else secret
        is_distinctive = len(value) >= _SHORTEST_REPEATED and has_letters_and_digits(value)
        if kind in ("auth", "redacted") and is_distinctive and (words := _WORD.findall(value)):
            alike = self._by_word.setdefault(max(words, key=len), {})
            if len(alike) < _MOST_WITH_ONE_WORD:
                alike[value] = "redacted"
        return ""

    def repeats_in(self, text: str) -> Iterator[Secret]:
        """Where the secrets that were known by their surroundings stand without them."""
        if not self._by_word or self._by_word.keys().isdisjoint(_words_of(text)):
            return
        for word in _WORD.finditer(text):
            # The first letter may be that of an escape, such as `\n`.
            for start in (word.start(), word.start() + 1):
                name = text[start : word.end()]
                for secret, kind in self._by_word.get(name, {}).items():
                    if text.startswith(secret, begin := start - secret.index(name)) and begin >= 0:
                        yield Secret(begin, begin + len(secret), kind)


def _words_of(text: str) -> list[str]:
    words = _WORD.findall(text)
    return words + [word[1:] for word in words] if "\\" in text else words


def _parsed(text: str) -> Any:
    """The data, if the text is JSON that is not nested too deeply. Otherwise None."""
    if (stripped := text.strip())[:1] + stripped[-1:] not in _JSON_ENDS:
        return None
    try:
        value = json.loads(stripped)
        if stripped.count("{") + stripped.count("[") > limit("PISAMA_MAX_NESTING"):
            require_shallow("a text", value)
    except (ValueError, RecursionError):
        return None
    return value
