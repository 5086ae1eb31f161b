"""Values that are given to a name which speaks of a secret, in any syntax."""

import re
from collections.abc import Iterator

from pisama._model.patterns import LazyPattern
from pisama._text.masking import values
from pisama._text.masking.names import SIGNS, Holds, what_name_holds
from pisama._text.masking.text import Secret, Text

_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_.-"
_NAME_REACH = 60
_QUOTE = r"""\\{0,7}["'`]"""
# Each way to get from the end of a name to its value. The first that fits is taken.
_LINKS = {
    "field": rf"""(?:{_QUOTE})?[,\s]{{1,40}}(?:{_QUOTE})?[Vv]alue(?:{_QUOTE})?\ ?[:=]\ ?""",
    "block": r":\ [|>][+-]?\n[ \t]{1,40}",
    "typed": r":\ ?[A-Za-z&][\w\[\]| ]{1,30}\ =\ ",
    "default": r":-",
    "equals": r"=(?![=>~ ])",
    "assigned": rf"(?:{_QUOTE})?\]?[ \t]{{0,30}}(?::=|=>|\?=|=(?![=~]))[ \t]{{0,30}}",
    "colon": rf"(?:{_QUOTE}|\*\*)?\ ?:(?!:)(?:\*\*)?[ \t]{{0,30}}",
    "argument": rf"(?:{_QUOTE}(?:,\s{{0,40}}|\ )|\()(?={_QUOTE})",
    "element": r">(?=[^<\n]{1,400}</)",
    "cell": r"`?\ {1,30}\|\ {1,30}",
    "said": r"\ (?:is|was|to):?\ ",
    "space": r"[ \t]{1,30}",
}
_AFTER_SIGN = LazyPattern(
    r"[\w.ñ-]{0,40}(?![\w.-])(?:"
    + "|".join(f"(?P<{name}>{link})" for name, link in _LINKS.items())
    + ")"
)
# A word is judged by its start, so that one long word is not read again for each name in it.
_JUDGED = 120
_VALUE = LazyPattern(
    rf"(?P<quote>{_QUOTE})(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n\\])){{0,4000}})(?P=quote)"
    rf"""|(?:{_QUOTE})?(?P<bare>[^\s"'`\\]{{1,{_JUDGED}}})"""
)
_REST_OF_WORD = LazyPattern(r"""[^\s"'`\\&;,<]*""")
_END_OF_BARE = LazyPattern(r"[&;,](?=[\w.-]{1,40}=|$)|</|[)\]}.,;:]+$")
_REST_OF_LINE = LazyPattern(r"""([^\s"'`\\#][^\n"'`\\]{0,200}?)(?: +#[^\n]{0,200})?\r?(?:\n|$)""")
_LINE_START = LazyPattern(r"(?:^|\n)(?:[ \t]*\d+[→:\t])?[ \t+-]*$")
_UP_TO_SEMICOLON = LazyPattern(r"""[^;\n"'`\\]{1,100}(?=;)""")
_LOOK_UP = LazyPattern(r"(?i)^[\w.]+[(\[]|^(?:process|os|env|self|this|config|settings|secrets)\.")
_MANY_DIGITS = LazyPattern(r"(?=(?:[A-Za-z]*\d){4})(?=\d*[A-Za-z])[A-Za-z\d]{12,}")
_SETTER = LazyPattern(r"(?i)(?:^|\.)(?:set|with)_?[a-z_]+$")
_DIRECTIVES = {"requirepass", "masterauth"}
_SQL_KEYWORD = "PASSWORD"
# What follows an option where a text speaks of it.
_AFTER_OPTION = {"flag", "option", "argument", "parameter", "with", "from", "when", "instead"}
_OF_FIELDS = ("assigned", "colon")


def find(text: Text) -> Iterator[Secret]:
    places = [place for sign in SIGNS if sign in text.lower for place in text.places(sign)]
    read_to = 0
    for place in sorted(places):
        if place < read_to or not (link := _AFTER_SIGN.compiled.match(text.plain, place)):
            continue
        assert link.lastgroup
        before = text.lower[max(place - _NAME_REACH, 0) : place]
        start = place - len(before) + len(before.rstrip(_NAME_CHARACTERS))
        read_to = link.start(link.lastgroup)
        name = text.plain[start:read_to]
        holds = what_name_holds(name)
        if (name, link.lastgroup) == ("key", "said"):
            holds = Holds.PERHAPS_A_KEY  # "My API key is": the name is two words.
        if not holds:
            continue
        if value := _VALUE.compiled.match(text.plain, link.end()):
            assignment = _Assignment(text, start, name, holds, link.lastgroup)
            if span := assignment.secret_in(value):
                read_to = span[1]
                yield Secret(*span, "redacted")


class _Assignment:
    """A name, and the syntax that links it to a value. Together they say how sure a find is."""

    def __init__(self, text: Text, start: int, name: str, holds: Holds, link: str) -> None:
        self._text, self._start, self._name = text, start, name
        self._holds, self._link = holds, link

    def secret_in(self, value: re.Match[str]) -> tuple[int, int] | None:
        if self._is_another_pass(value):
            return None
        if value["quote"]:
            return value.span("quoted") if self._is_secret_quoted(value) else None
        start, bare = value.start("bare"), value["bare"]
        if with_spaces := self._as_setting(start) or self._as_connection_field(start):
            return with_spaces
        if end := _END_OF_BARE.search(bare):
            bare = bare[: end.start()]
        if not self._is_secret_bare(bare):
            return None
        rest = len(bare) == _JUDGED and _REST_OF_WORD.compiled.match(value.string, value.end())
        return start, rest.end() if rest else start + len(bare)

    def _is_another_pass(self, value: re.Match[str]) -> bool:
        """The word is in any sentence, and is a test's verdict."""
        if self._name.lower() != "pass" or self._link == "equals":
            return False
        if self._link not in _OF_FIELDS:
            return True
        return not value["quote"] and (self._name.isupper() or not value["bare"].isalnum())

    def _is_secret_quoted(self, value: re.Match[str]) -> bool:
        quoted = value["quoted"]
        if quoted.startswith(" "):
            return False  # The quote closed a text: `"password=" + password + "\n"`.
        if not values.is_secret_literal(self._holds, quoted):
            return False
        if value["quote"] == "`" or self._link in ("cell", "said"):  # Markdown sets names as code.
            return values.is_secret_unquoted(self._holds, quoted)
        if self._link == "space":
            return self._takes_next_word(quoted) or self._name == _SQL_KEYWORD
        if self._link == "argument":
            if value.string.startswith(":", value.end()):
                return False  # The next key of an object.
            is_meant = self._is_option() or self._name.isupper() or _SETTER.search(self._name)
            return bool(is_meant) or values.is_random_key(quoted)
        names_a_field = quoted.lower().endswith(("password", "token"))  # As in `label="password"`.
        return self._name.isupper() or not names_a_field

    def _is_secret_bare(self, bare: str) -> bool:
        if self._link == "space":
            return self._takes_next_word(bare) and not bare.startswith("-")
        if self._link == "equals" and self._name.isupper() and not _LOOK_UP.search(bare):
            return values.is_secret_literal(self._holds, bare)  # The environment holds no code.
        if self._link in ("equals", "default", "element", "block") and not values.is_code(bare):
            is_data = self._holds is Holds.PASSWORD or self._name.isupper()
            if is_data and not values.speaks_of_secrets(bare):
                return values.is_secret_literal(self._holds, bare)
        return values.is_secret_unquoted(self._holds, bare)

    def _takes_next_word(self, word: str) -> bool:
        """As an option or a directive does. In a sentence, only a word that looks the part."""
        if self._is_option() and self._holds is Holds.PASSWORD:
            return values.is_secret_literal(self._holds, word) and word.lower() not in _AFTER_OPTION
        if self._is_option() or self._name in _DIRECTIVES or self._is_variable():
            return values.is_secret_unquoted(self._holds, word)
        if self._holds < Holds.KEY or values.is_code(word):
            return False
        return bool(_MANY_DIGITS.fullmatch(word)) or values.is_random_key(word)

    def _is_option(self) -> bool:
        return self._name.startswith("-")

    def _is_variable(self) -> bool:
        return self._name.isupper() and "_" in self._name

    def _as_connection_field(self, start: int) -> tuple[int, int] | None:
        """As in `Server=db;Password=two words;`."""
        if (self._holds, self._link) != (Holds.PASSWORD, "equals"):
            return None
        field = _UP_TO_SEMICOLON.compiled.match(self._text.plain, start)
        is_listed = self._text.before(self._start, 1) == ";"
        if field and is_listed and values.is_secret_literal(self._holds, field[0]):
            return field.span()
        return None

    def _as_setting(self, start: int) -> tuple[int, int] | None:
        """A password without quotes that fills the rest of its line, as in YAML or an INI file."""
        if self._holds is not Holds.PASSWORD or self._link not in _OF_FIELDS:
            return None
        line = _REST_OF_LINE.compiled.match(self._text.plain, start)
        if not line:
            return None
        value = line[1].rstrip()
        if " " in value and not _LINE_START.search(self._text.before(self._start, _NAME_REACH)):
            return None  # The rest of a sentence.
        if self._link == "assigned" and not (value.isalpha() and value.islower()):
            return None  # An expression, unless it proves to be a secret by itself.
        first = value.split()[0]
        if value.endswith((",", ";", "{", "}", ")", ".")) or values.is_code(first):
            return None
        if values.is_stand_in(first) or values.speaks_of_secrets(value):
            return None
        return (start, start + len(value)) if values.is_secret_literal(self._holds, value) else None
