"""Whether what stands where a secret would is one, or code, prose or a stand-in."""

from pisama._model.patterns import LazyPattern
from pisama._text.masking.names import Holds
from pisama._text.masking.randomness import looks_random

_REFERENCE = LazyPattern(
    r"(?i)(?:(?:bearer|basic|token) +)?"
    r"(?:\$[({]|\$[a-z_][a-z_:]*\d?$|(?-i:\$[A-Z_][A-Z\d_]*$)|\$\d$|=?\{\{"
    r"|[#%]?\{[^}]*\}$|<[\w .-]+>$"
    r"|%\w+%$|%(?:\(\w+\))?[sv]$|[\W_]*$)"
)
_PLACEHOLDER = LazyPattern(
    r"(?i)^(?:\[[\w -]*\]$|x+$|<[a-z-]+(?:$|>)|(?:(?:bearer|basic|token) +)?your[a-z_ -]*$)"
    r"|redacted|placeholder|\*{3}|x{6}|[-_]x{3,}$|\.{3}$|…$"
)
_NO_VALUE = LazyPattern(
    r"(?i)(?:true|false|null|none|nil|undefined|yes|no|on|off|required|optional|unset|empty|missing"
    r"|include|omit|same-origin|inherit|write|read|bearer|basic|(?:secret)?str(?:ing)?|text|bytes"
    r"|int|number|bool(?:ean)?|any|unknown|varchar|await|new|async|function|lambda|not|self|this)"
)
_PATH = LazyPattern(
    r"(?:~|\.{1,2}|[A-Z]:)?[/\\][\w.@ /\\-]*|\w+://\S*|[\w./-]+/[\w.-]+\.\w{1,4}(?::[\d-]+)?"
)
_CODE = LazyPattern(
    r"[&*!(]*[A-Za-z_][\w]*(?:(?:\??\.|::|->)[A-Za-z_]\w*)*(?:[(\[{<].*|!)"
    r"|[&*!(]*[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)+|[(\[{].*"
)
_NAME = LazyPattern(r"[&*!]?[A-Za-z_][A-Za-z_-]*")
_SPEAKS_OF_SECRETS = LazyPattern(r"(?i)pass|pwd|secret|token|key|cred|auth|cookie")
_CALL_OR_OWNER = LazyPattern(r"[\[{]|[&*!(]*[\w.:>?-]+[(\[{<]|[a-z_]+\w*(?:\??\.|::|->)")
_MESSAGE = LazyPattern(
    r"(?i)\b(?:enter|required|must|invalid|incorrect|wrong|confirm|forgot|reset|change|your|the|to"
    r"|not|for|of)\b|^(?:new|old|current) password$|[`*:]\s"
)
_ONE_WORD = LazyPattern(r"[a-z]+|\d+")
_ENDS_AS_A_NAME = LazyPattern(
    r"(?:tions?|ments?|ing|ed|able|ally|ity|tials?|word|token|key|secret)$"
)
_VARIABLE_NAME = LazyPattern(r"[A-Z]+(?:_[A-Z\d]+)+(?:=\S*)?")
_DIGIT = LazyPattern(r"\d")
_LETTER = LazyPattern(r"[^\W\d_]")
_NUMBER = LazyPattern(r"[\d.,_%/+-]+[a-zA-Z]{0,2}")
_HEX = LazyPattern(r"[\da-fA-F-]{16,}")
_SHORTEST_SECRET, _SHORTEST_KEY, _SHORTEST_GUESS, _SHORTEST_RANDOM = 3, 6, 8, 16
_SHORTEST_PLAIN = 12
_MOST_WORDS = 6


def is_reference(value: str) -> bool:
    """A variable, a template's field, a placeholder of ours, or nothing."""
    return bool(_REFERENCE.match(value))


def is_stand_in(value: str) -> bool:
    """Also an example that tells a reader what to fill in, a type or a setting."""
    return is_reference(value) or bool(_PLACEHOLDER.search(value) or _NO_VALUE.fullmatch(value))


def is_secret_literal(holds: Holds, value: str) -> bool:
    """For a value that is certainly data: in quotes, an argument or the environment."""
    if len(value) < _SHORTEST_SECRET or is_stand_in(value):
        return False
    if is_random_key(value):
        return True
    if holds is Holds.PERHAPS_A_KEY:
        return len(value) >= _SHORTEST_GUESS and value.isalnum() and has_letters_and_digits(value)
    if _PATH.fullmatch(value) or _VARIABLE_NAME.fullmatch(value):
        return False
    if " " in value:
        is_message = value.count(" ") >= _MOST_WORDS or _MESSAGE.search(value)
        return holds is Holds.PASSWORD and not is_message
    if holds is Holds.PASSWORD:
        return True
    return len(value) >= (_SHORTEST_PLAIN if _NUMBER.fullmatch(value) else _SHORTEST_KEY)


def is_secret_unquoted(holds: Holds, value: str) -> bool:
    """For a value that may as well be an expression, a type or the next word of a sentence."""
    if is_code(value):
        return False
    # A variable that long would show where its words start.
    is_plain = len(value) >= _SHORTEST_PLAIN and _ONE_WORD.fullmatch(value)
    if has_letters_and_digits(value) or (is_plain and not _ENDS_AS_A_NAME.search(value)):
        return is_secret_literal(holds, value)
    return is_random_key(value)


def is_code(value: str) -> bool:
    """A call, an attribute or a container. `Pass.word1` and `Summer2024!` are none."""
    is_decorated = _DIGIT.search(value) and not _CALL_OR_OWNER.match(value)
    return not is_decorated and bool(_CODE.fullmatch(value))


def speaks_of_secrets(value: str) -> bool:
    """As a variable does that holds one: `password=db_password`."""
    return bool(_NAME.fullmatch(value) and _SPEAKS_OF_SECRETS.search(value))


def has_letters_and_digits(value: str) -> bool:
    return bool(_DIGIT.search(value) and _LETTER.search(value))


def is_random_key(value: str) -> bool:
    if len(value) < _SHORTEST_RANDOM or " " in value or "://" in value:
        return False
    return bool(_HEX.fullmatch(value)) or looks_random(value)
