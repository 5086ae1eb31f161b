"""Secrets as providers, programs and people spell them, made from a seed. None is real."""

import random
import re
import string
import uuid
import zlib
from pathlib import Path
from typing import NamedTuple

ALPHANUMERIC = string.ascii_letters + string.digits
ALPHABETS = {
    "a": ALPHANUMERIC,
    "b": ALPHANUMERIC + "+/",
    "u": ALPHANUMERIC + "-_",
    "l": string.ascii_lowercase + string.digits,
    "U": string.ascii_uppercase + string.digits,
    "L": string.ascii_letters,
    "B": string.ascii_uppercase + "234567",
    "E": "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L",
    "h": "0123456789abcdef",
    "H": "0123456789ABCDEF",
    "d": string.digits,
}
WORDS = "walrus tundra marmot cobalt juniper quartz saffron pelican lantern mistral"
PLACE = re.compile(r"\{(-?)(uuid|pw|signs|phrase|word|[abulULBEhHd]\d+)\}")
KEY_SETTINGS = ("{}", "Use {} for now.", "first line\\n{}\\nlast line")
TELLING_LENGTH = 6


class Spelling(NamedTuple):
    group: str
    label: str
    text: str
    secrets: list[str]

    @property
    def kept_aside(self):
        """A third, by label, which was not scored until the masking had been written."""
        return zlib.crc32(self.label.encode()) % 3 == 0

    def leaks_into(self, output):
        """Whether any telling piece of a secret can be read in the output."""
        return any(
            secret[start : start + TELLING_LENGTH] in output
            for secret in self.secrets
            for start in range(max(len(secret) - TELLING_LENGTH, 0) + 1)
        )


def invent(shape, rng):
    first, second, third = rng.sample(WORDS.split(), 3)
    if shape == "uuid":
        return str(uuid.UUID(int=rng.getrandbits(128), version=4))
    if shape == "word":
        return first + second
    if shape == "phrase":
        return f"{first} {second} {third}"
    if shape == "pw":
        return rng.choice([f"{first.title()}{rng.randrange(10, 9999)}", f"{invent('a11', rng)}7"])
    if shape == "signs":
        return f"{first.title()}{rng.choice('@/&#!%*')}{second}{rng.choice('@/&#!^+')}4{third}"
    return "".join(rng.choices(ALPHABETS[shape[0]], k=int(shape[1:])))


def spell(group, label, template, rng):
    secrets = []

    def fill(place):
        value = invent(place[2], rng)
        if not place[1]:
            secrets.append(value)
        return value

    text = PLACE.sub(fill, template).replace("⏎", "\n").replace("␛", "\x1b")
    return Spelling(group, label, text, secrets)


def spellings(seed=0):
    group = ""
    for line in Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            group = re.split(r"[]:]", line[1:])[0]
        elif line and not line.startswith("#"):
            label, template = line.split(" | ", 1)
            for setting in KEY_SETTINGS if group == "keys" else ("{}",):
                rng = random.Random(f"{seed} {label} {setting}")
                yield spell(group, label, setting.format(template), rng)
