"""Short fingerprints that are the same in every process, which `hash()` is not."""

from _blake2 import blake2b  # That of `hashlib`, which would also load OpenSSL.


def digest(*parts: str) -> str:
    text = "\0".join(parts).encode(errors="replace")
    return blake2b(text, digest_size=8).hexdigest()
