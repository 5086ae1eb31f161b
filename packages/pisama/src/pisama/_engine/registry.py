"""The one registry of rules: ours, and those of every installed plug-in."""

from collections.abc import Iterable, Sequence
from functools import cache

from pisama._detectors import RULES
from pisama._engine.plugins import Found, discover
from pisama._model import Detector, Listing, Moment

Rule = Detector | Listing
"""A rule that may not have been imported yet; `load` gives its `Detector`."""


@cache
def _plug_ins() -> Found:
    return discover("pisama.detectors", Detector, Listing)


def failed_plug_ins() -> dict[str, str]:
    return _plug_ins().failures


@cache
def rules() -> dict[str, Rule]:
    """By name, the built-in ones first."""
    return {rule.name: rule for rule in [*RULES, *_plug_ins().members]}


def detectors() -> dict[str, Detector]:
    """Every rule, imported, in the order of the alphabet."""
    return {name: rule.load() for name, rule in sorted(rules().items())}


def find_rule(name: str) -> Rule:
    """Look a rule up by its name or an alias."""
    known = {alias: rule for rule in rules().values() for alias in rule.aliases} | rules()
    if found := known.get(str(name).strip().lower()):
        return found
    import difflib

    close = difflib.get_close_matches(str(name), known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else "`pisama detectors` lists them"
    raise ValueError("; ".join([f"Unknown detector {name!r}", *failed_plug_ins().values(), hint]))


def find_detector(name: str) -> Detector:
    return find_rule(name).load()


def runs_at(rule: Rule, moments: Sequence[Moment]) -> bool:
    return any(map(rule.moments.__contains__, moments))


def named(names: Iterable[str], moments: Sequence[Moment] = (Moment.STORED,)) -> list[Rule]:
    """The rules of these names, each once. One that runs at none of the moments is an error."""
    chosen = {rule.name: rule for rule in map(find_rule, names)}
    for rule in chosen.values():
        require_moment(rule, moments)
    return list(chosen.values())


def require_moment(rule: Rule, moments: Sequence[Moment]) -> None:
    if not runs_at(rule, moments):
        wanted, own = _in_words(moments, "or"), _in_words(rule.moments, "and")
        raise ValueError(f"The detector {rule.name!r} cannot run {wanted}; it runs {own}")


def on_by_default(moments: Sequence[Moment], trace_format: str) -> list[Rule]:
    return [
        rule
        for rule in rules().values()
        if rule.default and runs_at(rule, moments) and reads(rule, trace_format)
    ]


def reads(rule: Rule, trace_format: str) -> bool:
    return not rule.formats or trace_format in rule.formats


def select(
    names: Iterable[str] | None, trace_format: str, exclude: Iterable[str] = ()
) -> list[Rule]:
    """For a stored trace: the named rules or, without names, its format's default ones."""
    if names is None:
        chosen = sorted(on_by_default([Moment.STORED], trace_format), key=lambda rule: rule.name)
    else:
        chosen = named(names)
    unwanted = named(exclude)
    return [rule for rule in chosen if rule not in unwanted]


def _in_words(moments: Sequence[Moment], conjunction: str) -> str:
    *others, last = (moment.in_words for moment in moments)
    return f"{', '.join(others)} {conjunction} {last}" if others else last
