"""The options in one `pisama.toml`, and what is wrong with it."""

import codecs
import os
import re
from contextlib import suppress
from dataclasses import fields
from typing import Any

from pisama._live.config import GuardConfig
from pisama._text.toml import parse_toml

TABLE = "guard"
_MOST_BYTES = 64_000
_MOST_ENTRIES = 500
"""Of a list. Many more would make a hook so slow that its host gives up on it."""
_MOST_ERRORS = 20
_MOST_TRIES = 50
_DENY = "deny_commands"


class PolicyText:
    def __init__(self, path: str) -> None:
        self.path = path
        self.content = b""
        self.options: dict[str, Any] = {}
        """The valid ones."""
        self.errors: list[str] = []
        self._text = ""
        if document := self._parse():
            self._take(document)

    def place_of(self, key: str) -> str:
        """The file, and the line on which a key or a table is written."""
        pattern = rf"""(?m)^(?:[^#\n]*?[\s\[{{,.])??["']?{re.escape(key)}["']?[ \t]*[=\].]"""
        found = re.search(pattern, self._text)
        return self._place(self._text.count("\n", 0, found.end()) + 1 if found else None)

    def _place(self, line: int | str | None) -> str:
        return f"{self.path}:{line}" if line else self.path

    def _fail(self, place: str, message: str) -> None:
        from pisama._text.evidence import excerpt

        self.errors.append(f"{place}: {excerpt(message)}")

    def _parse(self) -> dict[str, Any] | None:
        try:
            self._read()
            document: dict[str, Any] = parse_toml(self._text)
        except OSError as error:
            self._fail(self.path, f"cannot be read: {error.strerror or error}")
        except (ValueError, RecursionError) as error:
            line = re.search(r"\(at line (\d+)", str(error))
            last = self._text.rstrip().count("\n") + 1
            self._fail(self._place(line[1] if line else last), f"is not valid TOML: {error}")
            self._keep_deny_rules(self._deny_rules_in_broken_text())
        else:
            return document
        return None

    def _read(self) -> None:
        if not os.path.isfile(self.path):  # To open a pipe would hang the hook.
            raise OSError("it is not a file")
        with open(self.path, "rb") as stream:
            self.content = stream.read(_MOST_BYTES + 1)
        if len(self.content) > _MOST_BYTES:
            raise OSError(f"it is larger than {_MOST_BYTES:,} bytes")
        is_wide = self.content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = self.content.decode("utf-16" if is_wide else "utf-8", errors="replace")
        self._text = text.removeprefix("\ufeff")
        if (bad := self._text.find("\ufffd")) >= 0:
            line = self._text.count("\n", 0, bad) + 1
            self._fail(self._place(line), "is not UTF-8; save the file in that encoding")

    def _take(self, document: dict[str, Any]) -> None:
        table = document.pop(TABLE, {})
        if not isinstance(table, dict):
            self._fail(self.place_of(TABLE), f"{TABLE} must be a table: write [{TABLE}]")
            table = {}
        for name in sorted(table, key=lambda name: name != _DENY):
            if len(self.errors) < _MOST_ERRORS:
                self._take_option(name, table[name])
        for name, value in list(document.items())[:_MOST_ERRORS]:
            kind = "table" if isinstance(value, dict) else "key"
            message = f"unknown {kind} {name!r}; options stand under [{TABLE}]"
            self._fail(self.place_of(name), message)
            misplaced = value if isinstance(value, dict) else {name: value}
            self._keep_deny_rules(misplaced.get(_DENY))

    def _take_option(self, name: str, value: Any) -> None:
        try:
            _check(name, value)
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            self._fail(self.place_of(name), str(error))
            self._keep_deny_rules(value if name == _DENY else None)
        else:
            self.options[name] = value

    def _keep_deny_rules(self, value: object) -> None:
        """A slip elsewhere must not let through what the file plainly forbids."""
        given = value if isinstance(value, list) else [value]
        if rules := [each for each in given if isinstance(each, str)]:
            self.options[_DENY] = [*self.options.get(_DENY, []), *rules][:_MOST_ENTRIES]

    def _deny_rules_in_broken_text(self) -> list[Any]:
        rules: list[Any] = []
        for start in list(re.finditer(rf"(?m)^[ \t]*{_DENY}[ \t]*=[ \t]*\[", self._text))[:2]:
            rest = self._text[start.start() :]
            for end in list(re.finditer(r"\]", rest))[:_MOST_TRIES]:
                with suppress(ValueError, RecursionError):
                    rules += parse_toml(rest[: end.end()])[_DENY]
                    break
        return rules


def _check(name: str, value: Any) -> None:
    known = [option.name for option in fields(GuardConfig)]
    if name == "chaos":
        raise ValueError("chaos can only be set in a program, through BridgeConfig")
    if name not in known:
        import difflib

        close = difflib.get_close_matches(name.lower(), known, n=1)
        hint = f"; did you mean {close[0]!r}?" if close else ""
        raise ValueError(f"unknown option {name!r}{hint}")
    if isinstance(value, list) and len(value) > _MOST_ENTRIES:
        raise ValueError(f"{name} may have {_MOST_ENTRIES} entries, not {len(value)}")
    GuardConfig(**{name: value})
