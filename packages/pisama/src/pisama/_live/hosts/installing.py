"""Adds our hooks to a host's settings file, and takes them out again."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from pisama._live.hosts import PROJECT
from pisama._live.hosts.json_text import BOM, JsonText, Place
from pisama._live.hosts.setups import Setup
from pisama._model.files import write_atomically
from pisama._places import private_folder, state_folder

_OURS = re.compile(r"\bpisama[./]_hook\b")
_NEW_FILE = "{}\n"


class SettingsError(Exception):
    """Its message is for the user, and names the file."""


class _Receipt(msgspec.Struct, omit_defaults=True):
    """What we installed, and what was there but empty before. Any other empty part is ours."""

    command: str = ""
    """The digest of a project's hook before a call."""
    folder: bool = False
    file: str | None = None
    """The blanks of a file that held nothing else."""
    brackets: dict[str, str] = {}
    """The blanks inside each empty object or array, by its place."""


class Settings:
    """One host's settings file. A missing or blank one reads as `{}`."""

    def __init__(self, setup: Setup, path: Path) -> None:
        self.setup, self.path = setup, path
        self._original = _read(path)
        self._is_blank = not (self._original or "").removeprefix(BOM).strip()
        text = _NEW_FILE if self._is_blank else self._original or ""
        try:
            self._json = JsonText(text, has_comments=setup.has_comments)
        except json.JSONDecodeError as error:
            raise SettingsError(f"{path}:{error.lineno}: is not valid JSON: {error.msg}") from None
        except (RecursionError, ValueError):
            raise SettingsError(f"{path}: holds a value too deep or too long to read") from None
        self._require((), dict)

    @property
    def has_bom(self) -> bool:
        return self._json.text.startswith(BOM)

    def get(self, *place: str | int) -> Any:
        value = self._json.value
        try:
            for key in place:
                value = value[key]
        except (LookupError, TypeError):
            return None
        return value

    def our_hooks(self) -> Iterator[tuple[Place, str]]:
        """The place and command of each, whichever environment installed it."""
        events = self.get("hooks")
        for event in events if isinstance(events, dict) else ():
            for group in self._positions("hooks", event):
                for hook in self._positions("hooks", event, group, "hooks"):
                    place = "hooks", event, group, "hooks", hook
                    command = self.get(*place, "command")
                    if isinstance(command, str) and _OURS.search(command):
                        yield place, command

    def install(self, scope: str, interpreter: Sequence[str]) -> bool:
        """Whether that changed the file."""
        receipt = self._remembered() if any(self.our_hooks()) else self._empty_file()
        before = self._json.text
        for event in self.setup.events:
            self._put(event, self.setup.hook(event, scope, interpreter), receipt)
        firsts = {place[1]: place for place, _ in reversed([*self.our_hooks()])}
        for place, _ in reversed([*self.our_hooks()]):
            if place[1] not in self.setup.events or place != firsts[place[1]]:
                self._take_out(place, receipt)
        if scope == PROJECT:
            hook = self.setup.hook(self.setup.before_call, scope, interpreter)
            receipt.command = _digest(hook["command"])
        if is_changed := self._json.text != before:
            self._require_writable()
        self._remember(receipt)
        if is_changed:
            self._write(self._json.text)
        return is_changed

    def was_installed_here(self, command: str) -> bool:
        return self._remembered().command == _digest(command)

    def uninstall(self) -> bool:
        """Whether that changed the file."""
        if not (places := [place for place, _ in self.our_hooks()]):
            return False
        self._require_writable()
        receipt = self._remembered()
        for place in reversed(places):
            self._take_out(place, receipt)
        if _name(()) in receipt.brackets or "".join(self._json.text.split()) != "{}":
            self._write(self._json.text)
        elif receipt.file is not None:
            self._write(receipt.file)
        else:
            self.path.resolve().unlink()
            if not receipt.folder:
                with suppress(OSError):  # It holds other files.
                    self.path.parent.rmdir()
        self._remember(_Receipt())
        return True

    def _put(self, event: str, hook: dict[str, Any], receipt: _Receipt) -> None:
        for place, command in self.our_hooks():
            if place[1] == event:
                # In place, as Codex keeps its trust in the user's other hooks by their position.
                if command != hook["command"]:
                    self._json.replace(place, hook)
                return
        group = {"hooks": [hook]}
        if "hooks" not in self.get():
            self._append((), {event: [group]}, "hooks", receipt)
        elif event not in self._require(("hooks",), dict):
            self._append(("hooks",), [group], event, receipt)
        else:
            self._require(("hooks", event), list)
            self._append(("hooks", event), group, None, receipt)

    def _append(self, place: Place, value: object, key: str | None, receipt: _Receipt) -> None:
        if not self._is_blank and not (inside := self._json.inside(place)).strip():
            receipt.brackets[_name(place)] = inside
        self._json.append(place, value, key)

    def _take_out(self, place: Place, receipt: _Receipt) -> None:
        """Remove a hook, and what held only that."""
        self._json.remove(place)
        holder = place[:-1]
        if self._json.inside(holder).strip():
            return
        if _name(holder) in receipt.brackets:
            self._json.set_inside(holder, receipt.brackets[_name(holder)])
        elif holder:
            is_list_of_a_group = len(holder) == len(("hooks", "event", 0, "hooks"))
            self._take_out(holder[:-1] if is_list_of_a_group else holder, receipt)

    def _positions(self, *place: str | int) -> range:
        value = self.get(*place)
        return range(len(value) if isinstance(value, list) else 0)

    def _require(self, place: Place, kind: type) -> Any:
        if isinstance(value := self.get(*place), kind):
            return value
        what = f"`{_name(place)}`" if place else "the file"
        wanted = "an object" if kind is dict else "an array"
        raise SettingsError(f"{self.path}:{self._json.line_of(place)}: {what} must hold {wanted}")

    def _require_writable(self) -> None:
        if self._original is not None and not os.access(self.path, os.W_OK):
            raise SettingsError(f"{self.path}: is read-only")

    def _write(self, text: str) -> None:
        with write_atomically(self.path) as stream:
            stream.write(text)

    def _empty_file(self) -> _Receipt:
        if self._original is not None:
            return _Receipt(file=self._original if self._is_blank else None)
        return _Receipt(folder=self.path.parent.is_dir() and not any(self.path.parent.iterdir()))

    def _receipt_path(self) -> Path:
        return Path(state_folder(), "installs-v1", f"{_digest(str(self.path.resolve()))}.json")

    def _remembered(self) -> _Receipt:
        try:
            return msgspec.json.decode(self._receipt_path().read_bytes(), type=_Receipt)
        except (OSError, msgspec.DecodeError):
            return _Receipt()

    def _remember(self, receipt: _Receipt) -> None:
        if receipt == _Receipt():
            self._receipt_path().unlink(missing_ok=True)
        else:
            private_folder(self._receipt_path().parent.name)
            self._receipt_path().write_bytes(msgspec.json.encode(receipt))


def _digest(text: str) -> str:
    return sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]


def _name(place: Place) -> str:
    return ".".join(map(str, place))


def _read(path: Path) -> str | None:
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise SettingsError(f"{path}: cannot be read: {error.strerror}") from None
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SettingsError(f"{path}:{line}: is not UTF-8. Save it as UTF-8.") from None
