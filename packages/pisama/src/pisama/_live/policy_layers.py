"""Policy files, each laid over those before it."""

from typing import Any, NamedTuple

from pisama._live.config import GuardConfig
from pisama._live.policy_text import PolicyText
from pisama._live.strictness import outcomes
from pisama._places import project_root


class Loosening(NamedTuple):
    option: str
    without_trust: Any
    with_trust: Any


class Layer(NamedTuple):
    text: PolicyText
    scope: str
    """`user` or `project`."""
    loosens: list[Loosening]
    is_trusted: bool
    """Whether what it loosens is in force."""

    @property
    def path(self) -> str:
        return self.text.path

    @property
    def errors(self) -> list[str]:
        return self.text.errors

    @property
    def notices(self) -> list[str]:
        if self.errors:
            return [*self.errors, f"Until it is mended, {self.path} can only tighten the guard."]
        if self.is_trusted or not self.loosens:
            return []
        names = ", ".join(each.option for each in self.loosens)
        how = "That is ignored until you run `pisama guard trust` there."
        return [f"{self.path} would loosen the guard ({names}). {how}"]


def stack(
    defaults: dict[str, Any], own: str | None, in_project: list[str], folder: str
) -> tuple[dict[str, Any], list[Layer]]:
    """The options in force, and the files that gave them."""
    options = dict(defaults)
    layers = [_lay(PolicyText(own), options, None)] if own else []
    seen = set()
    for text in map(PolicyText, in_project):
        if text.errors or text.content not in seen:  # A worktree has a copy of the main one.
            layers.append(_lay(text, options, folder))
        seen.add(text.content)
    return options, layers


def _lay(text: PolicyText, options: dict[str, Any], project_folder: str | None) -> Layer:
    """Change `options` by a project's file or, without a folder, by the user's."""
    in_force = GuardConfig(**options)
    both = [
        Loosening(name, *outcomes(name, asked, in_force)) for name, asked in text.options.items()
    ]
    loosens = [each for each in both if each.without_trust != each.with_trust]
    is_trusted = not text.errors
    if is_trusted and project_folder is not None and loosens:
        from pisama._live.trust import has_trust

        is_trusted = has_trust(project_root(project_folder), text.content)
    if is_trusted and project_folder is None:
        options |= text.options
    else:
        options |= {name: loose if is_trusted else tight for name, tight, loose in both}
    return Layer(text, "user" if project_folder is None else "project", loosens, is_trusted)
