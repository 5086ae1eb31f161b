"""A change of state that no correct step makes."""

import math
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from pisama._detectors._judgement import Judgement, issues_of, quoted, recorded
from pisama._model import Issue, Level, Trace, detector, parse_time
from pisama._text.words import vocabulary, words

FIX = "Validate the state against a schema after each step, and merge updates in, field by field."

# What the words of a field's name say about its values.
_TRANSIENT = vocabulary(
    """error errors warnings temp tmp scratch cache pending queue todo remaining lock cursor next
    current last draft buffer retry retries"""
)
_RISING = (
    r"(?:\w+ )?(?:version|revision|sequence|seq|step|iteration|epoch|turn|updated|timestamp)"
    r"(?: (?:count|number|num|index|at))?|counter|message count"
)
_UNSIGNED = vocabulary("count quantity qty price amount total balance age size stock cost duration")
_RANGES = {"percent": 100, "percentage": 100, "progress": 100, "age": 150, "probability": 1}
_RANGES |= {"confidence": 1}
_IDENTITY = r"(?:(?:user|customer|account|tenant|order|session|thread) )?(?:id|uuid)|created at"
_FINAL = vocabulary("completed complete done finished delivered shipped cancelled refunded closed")
_EARLY = vocabulary("new created pending queued draft started running processing in_progress")
_ORDERED = (("start", "end"), ("min", "max"), ("created", "updated"))
_FORMATS = {
    "an e-mail address": r"[^@\s]{1,64}@[^@\s.]{1,63}\.\S{2,200}",
    "a URL": r"\w{2,10}://\S+",
    "a date": r"\d{4}-(?:0\d|1[0-2])-(?:[0-2]\d|3[01])(?:[T ].*)?",
    "a UUID": r"[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}",
}
_GARBLED = r"[\x00\ufffd]|\[object Object\]|^(?:undefined|NaN|null)$|<\w+ object at 0x"
_GONE = object()

Fault = tuple[str, int, str]
"""The kind, the severity, and what happened to the field."""


@detector(fix=FIX)
def corruption(trace: Trace) -> list[Issue]:
    """A state that a step has damaged.

    Catches: a field that is lost, changes type, loses its format or leaves its range, an identity
    that changes, a version or a final status that goes back, and a start later than its end.

    Proof: the field's value in two successive states. A span holds a state as a mapping under
    `state`, in its output or attributes.

    Leaves alone: new fields, ordinary updates, a first value for an empty field, a trimmed
    history, and the clearing of errors, queues and other scratch fields.
    """
    return issues_of(_transitions(trace), "two spans of one agent that record a `state`")


def _transitions(trace: Trace) -> Iterator[Judgement]:
    for spans in trace.by_agent().values():
        holders = [span for span in spans if isinstance(recorded(span, "state"), Mapping)]
        for before, after in pairwise(holders):
            judgement = judge_corruption(recorded(before, "state"), recorded(after, "state"))
            yield judgement.at(before=before, after=after)


def judge_corruption(before: Mapping[Any, Any], after: Mapping[Any, Any]) -> Judgement:
    judgement = Judgement("corruption", FIX)
    for path, old, new, (kind, severity, what) in _faults("", before, after):
        was, now = f"{path}: {old!r}", f"{path}: {'absent' if new is _GONE else repr(new)}"
        summary = f"A field {what}: {quoted(was)} became {quoted(now)}"
        judgement.add(
            kind,
            summary,
            severity=severity,
            confidence=severity / 100 + 0.2,
            about=[path],
            before=was,
            after=now,
        )
    return judgement


def _faults(
    prefix: str, before: Mapping[Any, Any], after: Mapping[Any, Any]
) -> Iterator[tuple[str, Any, Any, Fault]]:
    for key, old in before.items():
        new, path = after.get(key, _GONE), f"{prefix}{key}"
        if isinstance(old, Mapping) and isinstance(new, Mapping) and new:
            yield from _faults(f"{path}.", old, new)
        elif fault := field_fault(key, before, after):
            yield path, old, new, fault
    for low, high in _ORDERED:
        for key in after:
            other = str(key).replace(low, high)
            old, new = ((state.get(key), state.get(other)) for state in (before, after))
            if other != key and _exceeds(*new) and not _exceeds(*old):
                fault = "cross_field_inconsistency", Level.FAILURE + 5, f"is now past {other}"
                yield f"{prefix}{key},{prefix}{other}", old, new, fault


def field_fault(key: Any, before: Mapping[Any, Any], after: Mapping[Any, Any]) -> Fault | None:
    name, old, new = words(str(key)), before[key], after.get(key, _GONE)
    if old is None:
        return None
    if new is _GONE or new is None or (_is_empty(new) and not _is_empty(old)):
        lost = _TRANSIENT.isdisjoint(name) and not _is_empty(old)
        return ("data_loss", Level.FAILURE + 5, "lost its value") if lost else None
    if _type(old) != _type(new):
        return "type_drift", Level.FAILURE + 10, f"turned from {_type(old)} into {_type(new)}"
    if _type(old) in ("number", "str") and old != new and not _is_empty(old):
        if re.fullmatch(_IDENTITY, " ".join(name)):
            return (
                "identity_change",
                Level.FAILURE + 5,
                "changed, although it identifies the record",
            )
        if re.fullmatch(_RISING, " ".join(name)) and _exceeds(old, new):
            return "monotonic_regression", Level.FAILURE, "went back, although it only rises"
        return _text_fault(name, old, new) if _type(old) == "str" else _number_fault(name, old, new)
    # Trimming and summarising drop the oldest entries.
    shorter = _type(old) == "list" and len(new) < len(old) and new == old[: len(new)]
    if shorter and {"messages", "history"} & {*name} and new != old[-len(new) :]:
        return "data_loss", Level.FAILURE, f"lost its last {len(old) - len(new)} entries"
    return None


def _number_fault(name: list[str], old: float, new: float) -> Fault | None:
    if isinstance(new, float) and not math.isfinite(new) and abs(old) < math.inf:
        return "domain_violation", Level.FAILURE + 10, "is no longer a finite number"
    if new < 0 <= old and _UNSIGNED.intersection(name[-1:]):
        return "sign_flip", Level.FAILURE + 5, "turned negative"
    if (top := _RANGES.get("".join(name[-1:]))) and 0 <= old <= top and not 0 <= new <= top:
        return "domain_violation", Level.FAILURE, f"left the range 0 to {top}"
    if {"price", "balance", "amount", "salary"} & {*name} and 0 < 100 * old <= new:
        return "extreme_magnitude_change", Level.WARNING + 5, "grew a hundredfold or more"
    return None


def _text_fault(name: list[str], old: str, new: str) -> Fault | None:
    if re.search(_GARBLED, new) and not re.search(_GARBLED, old):
        return "garbled_value", Level.FAILURE + 5, "holds the debris of a bad conversion"
    if old.lower() in _FINAL and new.lower() in _EARLY:
        return "status_regression", Level.FAILURE, "went back from a final status"
    if {"email", "url", "date", "at", "id", "time"} & {*name}:
        for label, pattern in _FORMATS.items():
            if re.fullmatch(pattern, old) and not re.fullmatch(pattern, new):
                return "domain_violation", Level.WARNING + 15, f"is no longer {label}"
    return None


def _type(value: object) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return "number"
    if isinstance(value, Mapping):
        return "dict"
    return "list" if isinstance(value, tuple) else type(value).__name__


def _is_empty(value: object) -> bool:
    return isinstance(value, str | list | tuple | Mapping) and not value


def _exceeds(first: Any, second: Any) -> bool:
    """For two numbers or two dates."""
    if _type(first) == _type(second) == "number":
        return bool(first > second)
    earlier, later = (parse_time(x) if "-" in str(x) else None for x in (first, second))
    return bool(earlier and later and earlier > later)
