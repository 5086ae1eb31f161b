"""Where a text goes against what it was given: a prohibition, a figure or a choice."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from pisama._text.requirements import Account, Statement
from pisama._text.topics import share, terms, thesaurus
from pisama._text.words import words

if TYPE_CHECKING:
    from pisama._text.values import Value

_PROHIBITION = (
    r"(?i)(?:^(?:please )?(?:no|without)|\b(?:never|do not|don.t|avoid|allergic to|exclude"
    r"|(?:must|should|may|can) ?(?:not|n.t)|not (?:allowed|permitted) to))\s"
    r"(?!(?:more|less|later|longer|fewer|exceed|forget|know|have|hesitate|be (?:more|less))\b)(.+)"
)
_CEILING = (
    r"(?i)\b(?:under|below|within|at most|up to|max\w{0,4}|budget|limit\w{0,2}|cap|exceed|before"
    r"|(?:less|fewer|no more|no later|no longer) than|deadline|due|by)\b|<"
)
_FLOOR = r"(?i)\b(?:at least|min(?:imum)?|over|above|after|(?:more|no less) than)\b|>|\d%?\+"


class Conflict(NamedTuple):
    given: str
    said: str
    how: str


def conflicts(given: Account, said: Account) -> list[Conflict]:
    """At most one conflict for each statement that was given."""
    found = [*_broken_prohibitions(given, said), *_figures(given, said), *_choices(given, said)]
    return list({each.given: each for each in found}.values())


def forbidden(rule: Statement) -> str:
    """What a statement forbids, if anything."""
    match = re.search(_PROHIBITION, rule.text)
    return match[1] if match else ""


def _broken_prohibitions(given: Account, said: Account) -> Iterator[Conflict]:
    for rule in given.statements:
        if banned := set(terms(forbidden(rule))):
            for each in said.about(banned):
                if share(banned, each.terms) > 0.6 and not each.denied:
                    yield Conflict(rule.text, each.text, "does what was ruled out")
                    break


def _figures(given: Account, said: Account) -> Iterator[Conflict]:
    from pisama._text.values import values

    stated = {each: values(each.text) for each in said.statements if not each.denied}
    repeated = {value.key for found in stated.values() for value in found}
    required = {rule: values(rule.text) for rule in given.statements}
    known = {value.key for found in required.values() for value in found}
    offers: dict[str, list[tuple[Statement, Value]]] = {}
    for each, found in stated.items():
        for value in found:
            if value.key not in known:
                offers.setdefault(value.kind, []).append((each, value))
    for rule, found in required.items():
        if len(found) != 1 or (wanted := found[0]).key in repeated or wanted.kind == "code":
            continue
        name = _name(rule, wanted)
        limit = re.search(_CEILING, rule.text) or re.search(_FLOOR, rule.text)
        # A limit in a unit binds the one figure in that unit, whatever the words around it.
        lone = limit and wanted.kind != "number" and len(offers.get(wanted.kind, ())) == 1
        near = [(each, value) for each in said.about(name) for value in stated.get(each, ())]
        for each, value in offers[wanted.kind] if lone else near:
            comparable = value.kind == wanted.kind and value.key not in known
            same_thing = lone or share(name, each.terms) >= 0.5
            if comparable and same_thing and not _satisfies(value, wanted, rule.text):
                yield Conflict(rule.text, each.text, "gives another figure")
                break


def _name(rule: Statement, value: "Value") -> set[str]:
    """The terms that say what a figure measures: the two on each side of it."""
    return {*terms(rule.text[: value.start])[-2:], *terms(rule.text[value.end :])[:2]}


def _satisfies(value: "Value", wanted: "Value", rule: str) -> bool:
    got, limit = value.canonical, wanted.canonical
    if isinstance(got, str) or isinstance(limit, str):
        # Dates and times: compare the parts that both spell out.
        parts = zip(str(got).split("-"), str(limit).split("-"), strict=True)
        excess = next(((a > b) - (a < b) for a, b in parts if "?" not in (a, b) and a != b), 0)
    else:
        excess = 0 if abs(got - limit) <= value.step / 2 else 1 if got > limit else -1
    if re.search(_CEILING, rule):
        return excess <= 0
    return excess >= 0 if re.search(_FLOOR, rule) else excess == 0


def _choices(given: Account, said: Account) -> Iterator[Conflict]:
    asked, used = _affirmed_words(given), _affirmed_words(said)
    for group in thesaurus()["rivals"].split(","):
        options = [option.split("/") for option in group.split()]
        wanted = {names[0]: asked[name] for names in options for name in names if name in asked}
        chosen = {names[0]: used[name] for names in options for name in names if name in used}
        if len(wanted) == len(chosen) == 1 and wanted.keys() != chosen.keys():
            (first, rule), (second, each) = *wanted.items(), *chosen.items()
            yield Conflict(rule, each, f"has {second} in place of {first}")


def _affirmed_words(text: Account) -> dict[str, str]:
    return {w: each.text for each in text.statements if not each.denied for w in words(each.text)}
