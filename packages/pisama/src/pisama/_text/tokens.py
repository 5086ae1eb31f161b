"""Token counts in linear time, with no download."""

import base64
import hashlib
import os
import re
import string
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tiktoken import Encoding

# The address, hash and splitting rule of cl100k_base, as tiktoken (MIT) defines them.
VOCABULARY_URL = "https://openaipublic.blob.core.windows.net/encodings/cl100k_base.tiktoken"
_SHA256 = "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7"
_SPLIT = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
# Merging takes more than linear time on a long unbroken run. A cut before a word changes no count.
_CHUNK = r"(?s).{1,2000}(?:\Z|(?= \S))|.{1,2000}"

_CLASSES = {
    "a": string.ascii_lowercase,
    "A": string.ascii_uppercase,
    "0": string.digits,
    ".": string.punctuation,
    " ": " \t",
    "\n": "\r\n",
}
_CLASS_OF_BYTE = bytes(
    ord(next((name for name, members in _CLASSES.items() if chr(byte) in members), "u"))
    for byte in range(256)
)
# Tokens for each sequence of classes, by least squares. `u` is any other byte.
_RATES = {
    b"a": 0.14,
    b"A": 0.29,
    b"0": 0.55,
    b".": 0.11,
    b"\n": 0.74,
    b"u": 0.34,
    b" a": 0.43,
    b"a.": 0.75,
    b" .": 1.2,
    b" 0": 2.7,
    b"a0": 2.11,
    b" ": 0.01,
}


def count_tokens(text: str) -> tuple[int, str]:
    """The count and its method: `cl100k_base` once that is installed, else `characters`."""
    if not (path := vocabulary_path()).is_file():
        return estimate_tokens(text), "characters"
    encode = _encoding(path).encode_ordinary
    return sum(len(encode(chunk[0])) for chunk in re.finditer(_CHUNK, text)), "cl100k_base"


def estimate_tokens(text: str) -> int:
    classes = text.encode(errors="replace").translate(_CLASS_OF_BYTE)
    estimate = sum(rate * classes.count(sequence) for sequence, rate in _RATES.items())
    return max(round(estimate), 1) if text else 0


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "pisama")


def vocabulary_path() -> Path:
    return cache_folder() / "cl100k_base.tiktoken"


def is_vocabulary(content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == _SHA256


@cache
def _encoding(path: Path) -> "Encoding":
    from tiktoken import Encoding

    if not is_vocabulary(content := path.read_bytes()):
        raise ValueError(f"{path} is damaged; delete it, or run `pisama tokenizer download`")
    lines = map(bytes.split, content.splitlines())
    ranks = {base64.b64decode(token): int(rank) for token, rank in lines}
    return Encoding("cl100k_base", pat_str=_SPLIT, mergeable_ranks=ranks, special_tokens={})
