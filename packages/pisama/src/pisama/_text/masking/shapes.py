"""The shapes that providers give their keys.

`shapes.json` holds CredSweeper's, under `shapes.LICENSE`; `tools/renew_secret_shapes.py` writes it.
"""

import json
import os
from functools import cache

from pisama._model.patterns import LazyPattern

_WORD_START = r"(?<![A-Za-z0-9_-])"
_HEX_OR_UUID = r"(?:[\da-f]{24,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})"
# What that set lacks, by signs. Mixed-case keys need no entry: they look random.
_OURS = {
    # Widespread families at any length, since logs cut keys short.
    "sk- pk- rk- sk_ pk_ rk_": r"[spr]k[-_](?=[\w-]{0,40}[\dA-Z]|[a-z]{20})[\w-]{16,}",
    "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_": r"(?:gh[pousr]|github_pat)_\w{20,}",
    "hf_ npm_ gsk_ whsec_": r"(?:hf|npm|gsk|whsec)_[A-Za-z\d]{20,}",
    "glpat- pypi- xai-": r"(?:glpat|pypi|xai)-(?=[\w-]{0,40}[\dA-Z])[\w-]{14,}",
    "AIza": r"AIza[\w-]{30,}",
    # Keys in hexadecimal, which look like a hash but for their start.
    "lsv2_ ls__": r"(?:lsv2_[a-z]{2}|ls_)_[A-Za-z\d]{20}\w*",
    "fc- e2b_ jina_": r"(?:fc-|e2b_|jina_)[\da-f]{32}[\w-]*",
    "SK": r"SK[\da-f]{32}",
    "key api pat secret token live": (
        r"(?:[a-z\d]{1,12}[-_])?(?:key|api|pat|secret|token|live)[-_](?:[a-z\d]{1,5}[-_])?"
        + _HEX_OR_UUID
    ),
    # Hashes of passwords, which can be cracked.
    "$2a$ $2b$ $2y$ $1$ $5$ $6$ $y$ $apr1$": r"\$(?:2[aby]|[156y]|apr1)\$[\w./$]{20,}",
}
# After a provider's prefix a key counts at any length: formats change, and logs cut keys short.
_ANY_KEY = r"(?=[\w-]{0,60}\d)(?=[\w-]{0,16}[A-Za-z\d]{16})[\w-]+"
_PREFIXES = ("r8_", "fw_", "csk-", "pcsk_", "nvapi-", "napi_", "rnd_", "fo1_", "sb_secret_")


def shapes_signalled_in(words: str) -> list[LazyPattern]:
    """Each has a group `value`."""
    return list({shape: None for sign, shape in _signs() if sign in words})


@cache
def _signs() -> list[tuple[str, LazyPattern]]:
    with open(os.path.join(os.path.dirname(__file__), "shapes.json"), "rb") as file:
        rows = [(row["signs"], row["pattern"]) for row in json.load(file)["shapes"]]
    rows += [(signs.split(), f"(?P<value>{pattern})") for signs, pattern in _OURS.items()]
    prefixes = {sign for signs, _ in rows for sign in signs if _is_prefix(sign)}
    rows += [([prefix], f"(?P<value>{prefix}{_ANY_KEY})") for prefix in (*prefixes, *_PREFIXES)]
    shapes = [(signs, LazyPattern(_WORD_START + pattern)) for signs, pattern in rows]
    return [(sign, shape) for signs, shape in shapes for sign in signs]


def _is_prefix(sign: str) -> bool:
    return len(sign) > len("sk-") and sign.endswith(("-", "_")) and sign != "key-"
