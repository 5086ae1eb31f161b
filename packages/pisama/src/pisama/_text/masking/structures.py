"""Secrets that only the shape of data shows: a value's key, its siblings or the items round it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from pisama._model.patterns import LazyPattern
from pisama._text.masking import assignments, commands, notations, values
from pisama._text.masking.names import Holds, names_an_id, what_name_holds
from pisama._text.masking.text import Secret, Text

_NAME_KEYS = ("name", "Name", "key", "Key", "header", "variable", "ParameterKey")
_VALUE_KEYS = {"value", "Value", "values", "default", "ParameterValue"}
_VALUE_KEYS |= {"stringValue", "arrayValue"}
_FIELD_NAME = LazyPattern(r"[\w.-]{1,200}")
_TYPE_KEYS = ("type", "Type", "value_type")
_SECRET_TYPES = ("secret", "password", "SecureString")
# These describe a credential, or the schema of one.
_DESCRIPTIONS = {"type", "name", "id", "title", "description", "format", "header", "in", "scheme"}
_DESCRIPTIONS |= {"$ref", "required", "label", "mode", "source", "provider", "pattern", "kind"}
_OPAQUE_KEYS = {"encrypted_content"}
_SMALLEST_PIN = 1_000


def fields_of(
    record: dict[Any, Any], inherited: Holds, outer_name: str
) -> Iterator[tuple[Any, Any, Holds, str]]:
    """Each key and value, what the value is taken to hold, and the name that it goes by."""
    label = "" if _VALUE_KEYS.isdisjoint(record) else _label_of(record)
    for key, value in record.items():
        name = key if isinstance(key, str) else ""
        if name in _VALUE_KEYS:
            is_marked = any(record.get(each) in _SECRET_TYPES for each in _TYPE_KEYS)
            holds = Holds.PASSWORD if is_marked else what_name_holds(label)
            yield key, value, max(holds, inherited), label or outer_name
        elif isinstance(value, dict | list) and not _FIELD_NAME.fullmatch(name):
            yield key, value, Holds.NOTHING, name  # A step called "Get token", or a file.
        else:
            is_part = inherited >= Holds.KEY and _is_part_of_a_credential(name, value)
            yield (
                key,
                value,
                max(what_name_holds(name), Holds.KEY if is_part else Holds.NOTHING),
                name,
            )


def _label_of(record: dict[Any, Any]) -> str:
    """As in `{"name": "X-API-Key", "value": ...}`."""
    names = (name for key in _NAME_KEYS if isinstance(name := record.get(key), str))
    return next(filter(_FIELD_NAME.fullmatch, names), "")


def _is_part_of_a_credential(name: str, value: object) -> bool:
    return isinstance(value, str) and name not in _DESCRIPTIONS and not names_an_id(name)


def passed_to_item(holds: Holds, item: object) -> Holds:
    """A list under a secret's name holds secrets, or names with their values, or something else."""
    return Holds.NOTHING if isinstance(item, dict) and _VALUE_KEYS.isdisjoint(item) else holds


def is_secret(holds: Holds, value: object) -> bool:
    if type(value) is int:
        return holds is Holds.PASSWORD and value >= _SMALLEST_PIN
    if not isinstance(value, str):
        return False
    if holds is Holds.PERHAPS_A_KEY:
        return values.is_secret_literal(holds, value)
    return not values.is_reference(value)


def holds_opaque_data(key: str) -> bool:
    """Ids, hashes and signatures look random, and must stay for records to fit together."""
    return key in _OPAQUE_KEYS or names_an_id(key)


def secrets_across(items: list[Any]) -> dict[int, list[Secret]]:
    """By position, what shows only when texts are read as a command's words or a file's lines."""
    if len(items) < 2 or not all(isinstance(item, str) for item in items):
        return {}
    if len(items) == 2 and " " not in items[0]:  # A header and its value.
        holds = what_name_holds(items[0])
        if holds and values.is_secret_unquoted(holds, items[1]):
            return {1: [Secret(0, len(items[1]), "redacted")]}
    is_command = " " not in items[0] and any(item.startswith("-") for item in items[1:])
    opening, separator = ('"', '" "') if is_command else ("", "\n")
    text = Text(opening + separator.join(items) + opening)
    starts = list(accumulate((len(item) + len(separator) for item in items), initial=len(opening)))
    by_position = defaultdict(list)
    for find in (notations.find, assignments.find, commands.find):
        for secret in map(text.in_original, find(text)):
            first, last = (bisect_right(starts, at) - 1 for at in (secret.start, secret.end - 1))
            for position in range(max(first, 0), min(last + 1, len(items))):
                start = max(secret.start - starts[position], 0)
                end = min(secret.end - starts[position], len(items[position]))
                if start < end:
                    by_position[position].append(secret._replace(start=start, end=end))
    return by_position


def flatted_names(table: list[Any]) -> dict[int, tuple[Holds, str]] | None:
    """What each entry holds and the key that it stands under, if the list is `flatted` JSON.

    There, each text inside a container is the position of the real value in the list.
    """
    if len(table) < 2 or not isinstance(table[0], dict) or "1" not in table[0].values():
        return None
    names: dict[int, tuple[Holds, str]] = defaultdict(lambda: (Holds.NOTHING, ""))
    for position, entry in enumerate(table):
        if not isinstance(entry, dict | list):
            continue
        links = entry if isinstance(entry, dict) else dict(enumerate(entry))
        links = {
            key: link for key, link in links.items() if not isinstance(link, int | float | None)
        }
        if not all(_is_position(link, table) for link in links.values()):
            return None
        record = {key: table[int(link)] for key, link in links.items()}
        for key, _, holds, name in fields_of(record, *names[position]):
            target = int(links[key])
            names[target] = max(names[target], (holds, name))
    return names


def _is_position(link: object, table: list[Any]) -> bool:
    return isinstance(link, str) and link.isdecimal() and len(link) < 10 and int(link) < len(table)
