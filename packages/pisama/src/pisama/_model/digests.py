"""Short fingerprints that are the same in every process, which `hash()` is not."""

import hashlib


def digest(*parts: str) -> str:
    text = "\0".join(parts).encode(errors="replace")
    return hashlib.blake2b(text, digest_size=8).hexdigest()
