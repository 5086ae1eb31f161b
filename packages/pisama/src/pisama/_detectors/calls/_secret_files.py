"""Files that are made to hold secrets, and the real secrets in their text.

Masking hides whatever may be a secret. To ask someone to change a key takes more certainty.
"""

from functools import lru_cache
from typing import NamedTuple

from pisama._model.patterns import LazyPattern

_SECRET_FILE = LazyPattern(
    r"(?i)(?:\.env(?:rc|\.[\w.-]{1,30})?|\.dev\.vars|\.(?:npmrc|pypirc|netrc|git-credentials)"
    r"|\bid_(?:rsa|dsa|ecdsa|ed25519)|\.(?:pem|key|p8|tfvars)|\.kube/config|\.docker/config\.json"
    r"|\b(?:credentials|secrets?)\.(?:json|ya?ml|toml|ini)|\.aws/credentials|gh/hosts\.yml"
    r"|service[_-]?account[\w.-]{0,40}\.json)$"
)
_FOR_SHOW = LazyPattern(
    r"(?i)[._-](?:example|sample|template|tmpl|dist|defaults?|test(?:ing)?|ci|enc|sops)\b[^/]*$"
    r"|(?:^|/)(?:tests?|testdata|(?:__)?fixtures(?:__)?|examples?|spec|node_modules)/"
)
_PRIVATE_KEY = LazyPattern(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]{40}")
_ASSIGNMENT = LazyPattern(
    r"""(?<![\w.-])(?P<name>[A-Za-z_][\w.-]{0,80})["']?[ \t]{0,9}[=:][ \t]{0,9}["']?"""
    r"""(?P<value>[^\s"',]{1,2000})"""
)
_NETRC_PASSWORD = LazyPattern(r"\blogin \S{1,200}\s{1,20}(?P<name>password) (?P<value>\S{1,200})")
_ADDRESS = LazyPattern(r"://[^\s/:@]{0,100}:(?P<value>[^\s/@]{1,200})@(?P<name>[\w.-]{1,200})")
_SECRET_NAME = LazyPattern(
    r"(?i)(?:key|secret|token|pass(?:word|wd|phrase)?|pwd|(?<![a-z])(?:auth|pat)|key[_-]data)$"
)
_MEANT_TO_BE_PUBLIC = LazyPattern(r"(?i)public|publishable|anon|site_?key|^(?:vite|react_app)_")
_PLACEHOLDER = LazyPattern(
    r"(?i)^[$<{\[%(/~]|^\./|^(?:op|vault|https?)://|^encrypted:|^enc\[|\*\*\*|\.\.\.|xxxx|12345"
    r"|your|change|example|dummy|fake|placeholder|replace|insecure|test|local|\bdev\b"
    r"|^(?:arn:|alias/|projects/|ssh-|ecdsa-)|\.(?:tfstate|pem|json|ya?ml)$"
)
_ENCRYPTED = LazyPattern(r"kind: SealedSecret|\$ANSIBLE_VAULT")
_NOTHING_BUT_A_KEY = LazyPattern(r" {0,9}(?:1[\t\u2192])?([\w+/-]{32,200}={0,2})\s*")
_SCRUBBED = "REDACTED"
"""What stands for a secret in a log that was scrubbed afterwards."""
_SCRUBBED_LINE = LazyPattern(r"(?m)^ {0,9}(?:\d{1,6}[\t\u2192:])?REDACTED\r?$")
_SHORTEST = 12
_MIXED = LazyPattern(r"\d[A-Za-z]|[A-Za-z]\d|[a-z][A-Z]")
"""Made-up values are words, which do not mix their characters."""
_FEWEST_MIXES = 2


class Secret(NamedTuple):
    name: str
    value: str


@lru_cache(maxsize=256)  # An agent reads the same few files again and again.
def is_secret_file(path: str) -> bool:
    path = path.replace("\\", "/")
    return bool(_SECRET_FILE.search(path)) and not _FOR_SHOW.search(path)


def secrets_in(text: str, file: str = "") -> list[Secret]:
    keys = [Secret("a private key", key[0][-_SHORTEST:]) for key in _PRIVATE_KEY.finditer(text)]
    if _ENCRYPTED.search(text):
        return keys
    found = []
    if file.endswith(".key") and (bare := _NOTHING_BUT_A_KEY.fullmatch(text)):
        found.append(Secret("a key", bare[1]))
    for pair in (*_ASSIGNMENT.finditer(text), *_NETRC_PASSWORD.finditer(text)):
        if _SECRET_NAME.search(pair["name"]) and not _MEANT_TO_BE_PUBLIC.search(pair["name"]):
            found.append(Secret(pair["name"], pair["value"]))
    for address in _ADDRESS.finditer(text):
        if "." in address["name"].removeprefix("127.0.0."):  # Not this machine or a container.
            found.append(Secret(f"the password for {address['name']}", address["value"]))
    if _SCRUBBED_LINE.search(text):
        found.append(Secret("a secret that was since scrubbed from the log", _SCRUBBED))
    return keys + [each for each in found if _looks_real(each.value)]


def is_scrubbed(secret: Secret) -> bool:
    return _SCRUBBED in secret.value


def _looks_real(value: str) -> bool:
    if _PLACEHOLDER.search(value.replace(_SCRUBBED, "").strip("[]<>")):
        return False
    if _SCRUBBED in value:
        return True
    return len(value) >= _SHORTEST and len(_MIXED.findall(value)) >= _FEWEST_MIXES
