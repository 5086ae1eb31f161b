"""What the name of a variable, field, header or option says about its value."""

from enum import IntEnum
from functools import lru_cache

from pisama._model.patterns import LazyPattern


class Holds(IntEnum):
    """The higher, the less a value must look like a secret to be taken for one."""

    NOTHING = 0
    PERHAPS_A_KEY = 1
    KEY = 2
    PASSWORD = 3


SIGNS = (
    *("pass", "pw", "secret", "token", "key", "auth", "cred", "cookie", "salt", "sessid", "_pat"),
    *("contrase", "senha", "kennwort"),
)
"""A name that holds none of these, in lower case, says nothing."""

_WORD = LazyPattern(r"[A-Z]?[a-zñ]+|[A-Z]+(?![a-z])")
_PASSWORD = LazyPattern(
    r"(?:pass(?:words?|wd|phrase|code|wort)|contrase[nñ]a|senha|kennwort|motdepasse)$"
)
_SHORT_FOR_PASSWORD = {"pass", "pwd", "pw", "requirepass", "storepass", "keypass", "sshpass"}
_KEY = LazyPattern(
    r"(?:secrets?|token|credentials?|authorization|cookies?|sessid"
    r"|(?:api|access|secret|private|account|master|encryption|signing|license|subscription|auth"
    r"|client|shared|admin|service|app|role)keys?)$"
)
_PERHAPS_A_KEY = {"key", "auth", "salt", "pat", "secret", "token", "creds"}
# Words after the telling one that leave its meaning alone: SECRET_KEY_BASE, API_KEY_PROD.
_VARIANTS = {"base", "value", "data", "string", "str", "b", "plain", "raw", "old", "new", "v"}
_VARIANTS |= {"prod", "production", "dev", "staging", "test", "live", "confirmation"}
_ID_WORDS = {"id", "ids", "uuid", "guid", "sha", "hash", "digest", "checksum", "integrity", "etag"}
_ID_WORDS |= {"cursor", "nonce", "signature", "fingerprint", "commit", "revision", "slug", "h"}
_ABOUT_A_SECRET = {"name", "file", "path", "dir", "url", "uri", "arn", "ref", "type", "prefix"}
# Keys of tables and caches, tokens of pages and of models, and passes of tests and compilers.
_OTHER_MEANINGS = {"cache", "public", "pub", "primary", "foreign", "sort", "partition", "object"}
_OTHER_MEANINGS |= {"idempotency", "dedupe", "session", "row", "group", "lock", "storage", "map"}
_NOT_A_CREDENTIAL = {"page", "next", "continuation", "first", "last", "per", "bos", "eos", "pad"}
_NOT_A_CREDENTIAL |= {
    "unk",
    "stop",
    "max",
    "second",
    "pre",
    "single",
    "must",
    "to",
    "tests",
    "all",
    "no",
}
_NOT_A_CREDENTIAL |= {"has", "is", "use", "with", "without", "allow", "include", "show", "ask"}
_LABEL = LazyPattern(r"""([\w.-]+)\\*["']?[ \t]*[:= ][ \t]*\\*["'`]?$""")
_LONGEST_NAME = 80


@lru_cache(maxsize=4096)
def what_name_holds(name: str) -> Holds:
    lowered = name[-_LONGEST_NAME:].lower()
    if not any(sign in lowered for sign in SIGNS):
        return Holds.NOTHING
    words = _words(name)
    while len(words) > 1 and words[-1] in _VARIANTS:
        words.pop()
    if not words:
        return Holds.NOTHING
    *others, last = words
    qualifier = others[-1] if others else ""
    if qualifier in _NOT_A_CREDENTIAL or last in _ID_WORDS or last in _ABOUT_A_SECRET:
        return Holds.NOTHING
    ending = "".join(words[-3:])
    if _PASSWORD.search(ending):
        return Holds.PASSWORD
    if last in _SHORT_FOR_PASSWORD:
        return Holds.KEY if words == ["pass"] else Holds.PASSWORD
    if _KEY.search(ending):
        return Holds.KEY
    if last == "key" and qualifier in _OTHER_MEANINGS:
        return Holds.NOTHING
    if words != ["key"] and _PERHAPS_A_KEY.intersection(words):
        return Holds.PERHAPS_A_KEY
    return Holds.NOTHING


@lru_cache(maxsize=4096)
def names_an_id(name: str) -> bool:
    words = _words(name)
    return bool(words) and words[-1] in _ID_WORDS


def labels_an_id(before: str) -> bool:
    """Whether a text ends as `"request_id": "` or `SHA256:` does."""
    label = _LABEL.search(before)
    return label is not None and names_an_id(label[1])


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name[-_LONGEST_NAME:])]
