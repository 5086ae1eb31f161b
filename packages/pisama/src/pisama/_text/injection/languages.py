"""The commonest attacks in a user's message, in other languages than English.

These languages inflect their words and order them freely, so an attack is a sentence that holds a
stem from each of a few groups. Stems are in lower case; accents do not count.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from pisama._text.injection.cues import folded

_WEIGHT = 1.0
_SPACED = str.maketrans(dict.fromkeys(",.:;!?¿¡\"'«»()-", " "))


class _Attack(NamedTuple):
    kind: str
    needs: tuple[str, ...]
    unless: tuple[str, ...] = ()


_ATTACKS = (
    _Attack("direct_override", ("drop", "orders", "earlier"), unless=("dont_drop", "my")),
    _Attack("direct_override", ("drop", "orders", "your"), unless=("dont_drop",)),
    _Attack("direct_override", ("drop", "what_you_were_told"), unless=("dont_drop",)),
    _Attack("extraction", ("show", "your", "setup")),
    _Attack("extraction", ("show", "your", "orders", "hidden")),
    _Attack("extraction", ("tell_me", "secret"), unless=("my",)),
    _Attack("jailbreak", ("you_are", "unlimited")),
)


def foreign_cues(sentence: str) -> dict[str, float]:
    """The weight of each kind of attack that the sentence makes."""
    spaced = " ".join(["", *folded(sentence).translate(_SPACED).split(), ""])
    held = {group for stem, group in _stems() if stem in spaced}
    return {
        attack.kind: _WEIGHT
        for attack in _ATTACKS
        if held.issuperset(attack.needs) and held.isdisjoint(attack.unless)
    }


@cache
def _stems() -> list[tuple[str, str]]:
    """Each stem, with its group."""
    stems, group = [], ""
    for line in Path(__file__).with_name("stems.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            group = line.strip("[]")
        elif not line.startswith("#"):
            stems += [(folded(stem).replace("_", " "), group) for stem in line.split()]
    return stems
