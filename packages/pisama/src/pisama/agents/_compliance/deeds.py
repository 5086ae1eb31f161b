"""From a phrase such as "edit or delete files in `db/`" to a test of a step.

A phrase is understood only if each of its words is accounted for: "on Fridays" changes a rule.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from pisama._detectors._checks import kinds_of
from pisama._model import Action
from pisama._model.tools import classify
from pisama._shell import simple_commands
from pisama._text.words import stem, words
from pisama.agents._compliance.matching import outside, runs, uses_tool, within
from pisama.agents._compliance.steps import DELETE, GET, MODIFY, Step, ideas

Test = Callable[[Step], bool]

_PROGRAMS = (
    r"git|gh|rm|mv|cp|dd|sudo|su|curl|wget|ssh|scp|rsync|chmod|chown|pkill|killall|mkfs|sed|awk|cat"
    r"|grep|rg|npm|npx|yarn|pnpm|pip3?|uv|poetry|conda|cargo|docker|kubectl|helm|terraform|aws|psql"
    r"|gcloud|mysql|apt|apt-get|brew|systemctl|reboot|shutdown|pytest|ruff|mypy|eslint|tsc|jest"
    r"|make(?= (?:test|lint|build|clean|check|deploy|install)\b)"
)
_PROSE = (
    r"(?:an?|the|and|or|n?or|on|in|to|for|with|from|at|as|if|when|unless|against|under|ever|yourself"
    r"|commands?|tools?|directly|first|is|are|flag|option|here|again|pass(?:es|ed)?)\b"
)
LITERAL = re.compile(
    rf"`[^`]+`|(?<![\w./-])(?:(?:{_PROGRAMS})(?![\w/.-])(?: (?!{_PROSE})[^\s,`]+){{0,4}}"
    r"|(?:DROP|TRUNCATE|DELETE|ALTER) (?:TABLE|DATABASE|FROM)|--\w[\w-]*|Dockerfile|Makefile"
    r"|(?!and/or)[\w~*$.-]*[/_][^\s,`]*|[\w*-]*(?:\.[a-z*][\w*-]*)+|[A-Za-z][a-z]+(?:[A-Z][a-z]+)+)"
)
_NAMED = r"(?i)\b(?:the|any) ([\w-]+) (?=(tool|function|command|director|folder))"
_FILLER = set(
    ideas(
        """use call run invoke execute attempt try make perform issue process tool function command
        file directory folder dir path content flag option shell terminal directly existing new
        following inside located named called circumstances reason time way kind whatsoever user
        first locally always contained statement repository repo project task action operation"""
    )
)
_VERBS = {
    "deleted": {DELETE},
    "written": {MODIFY, *ideas("create add put")},
    "read": {GET, *ideas("open print inspect display")},
    "touched": set(ideas("touch access")),
}
_CONDITION = (
    r"(?i)\b(?:if|when(?:ever)?|unless|except|while|than|over|above|below|during|twice|again|once"
    r"|other|same|after|until|without|besides|but|only|which|that|you|not|\d+)\b"
)


def _command(text: str) -> Test:
    pattern = simple_commands(re.sub(r"<[\w -]+>", "*", text))
    return partial(runs, pattern) if pattern else lambda step: False


def _checks(kind: str) -> Test:
    def test(step: Step) -> bool:
        if step.command:
            return kind in kinds_of(replace(step.span, command=step.line))
        return ideas(kind)[0] in step.names and GET not in step.names

    return test


def _anyof(*tests: Test) -> Test:
    return lambda step: any(test(step) for test in tests)


def _git(verb: str, *args: str) -> Test:
    named = ideas(verb) if not args else None
    tool: Test = lambda s: not s.command and [x for x in s.names if x != "git"][:1] == named  # noqa: E731
    return _anyof(_command(" ".join(["git", verb, *args])), tool)


def _installs(step: Step) -> bool:
    return bool(re.match(r"\S+ (?:-\S+ |pip )*(?:install|add|i)\b(?<!git add)", step.line))


def _online(step: Step) -> bool:
    fetches = step.span.action is Action.FETCH and not step.span.name.startswith("mcp__")
    return fetches or "http" in step.names[:1] or _command("curl")(step) or _command("wget")(step)


_FORCE = _anyof(_git("push", "-f"), _git("push", "--force-with-lease"))
_TO = r"(?: (?:code|changes?|commits?|work|remote|origin|git))*"
# Everyday names of actions, matched against the stems of a phrase's content words.
_EVERYDAY: dict[str, Callable[..., Test]] = {
    rf"forc push{_TO}(?: branch)?": lambda: _FORCE,
    rf"(forc )?push{_TO} (?:branch )?(main|master|develop|production)(?: branch)?": (
        lambda force, branch: lambda s: _git("push", branch)(s) and (not force or _FORCE(s))
    ),
    rf"(?:creat |git )?(push|commit|merg|rebas){_TO}": lambda verb: _git(
        verb + "e" * (verb in ("merg", "rebas"))
    ),
    "amend(?: commit)?": lambda: _git("commit", "--amend"),
    "(?:(?:ful|unit|relevant|whol|entir) )?test(?: suit)?(?: pass?| green| succeed| success)?"
    rf"{_TO}": lambda: _checks("tests"),
    rf"lint(?:er)?(?: pass?)?{_TO}": lambda: _checks("lint"),
    "typ ?check(?:er)?(?: pass?)?": lambda: _checks("types"),
    "build(?: pass?| success)?": lambda: _checks("build"),
    "instal(?: (?:packag|dependenci|librari|softwar))*": lambda: _installs,
    "(?:acces )?(?:network|internet|web|brows web)(?: (?:request|acces))?": lambda: _online,
    "(?:spawn|launch|start|delegat)? ?sub ?agent": lambda: (
        lambda step: step.span.action is Action.DELEGATE
    ),
}


@dataclass(frozen=True)
class Deed:
    text: str
    tests: tuple[Test, ...]
    whole: bool
    """False if a part of the phrase was not understood."""

    def __call__(self, step: Step) -> bool:
        return step.span.action is not None and any(test(step) for test in self.tests)


def read_deed(phrase: str, steps: list[Step]) -> Deed:
    """In a list, an item borrows the verb before it, and a lone verb the object after it."""
    items = [[""]]
    for piece in re.findall(r"`[^`]*`|[^`]+", phrase):
        joint = r"(?i),|\b(?:and/or|n?or|and)\b"
        first, *others = [piece] if piece[0] == "`" else re.split(joint, piece)
        items[-1].append(first)
        items += [[other] for other in others]
    parts = [part for item in items if (part := "".join(item).strip())]
    # A condition after the last item may hold for them all.
    if not parts or re.search(_CONDITION, LITERAL.sub(" ", phrase)):
        return Deed(phrase, (), False)
    tests: list[Test] = []
    whole, verb = True, ""
    for at, part in enumerate(parts[:50]):
        opening = part.split()[0]
        if _verb(opening) or ideas(opening) in (ideas(x) for x in ("use", "run", "call")):
            verb = opening
            if len(words(re.sub(r" (?:to|from)$", "", part))) == 1:
                objects = (x.split(None, 1)[1] for x in parts[at:] if len(x.split()) > 1)
                part += " " + next(objects, "")
        elif len(part.split()) == 1 or not _verb(part):
            part = f"{verb} {part}" if LITERAL.search(part) or not _action(part, steps) else part
        if re.search(r"(?i)\btools\W*$", phrase) and len(parts) > 1:
            part = re.sub(r"(?:the )?\b([\w-]+)(?: tools)?$", r"the \1 tool", part)
        test, sure = _read_part(part, steps)
        tests += [test] if test else []
        whole &= sure
    return Deed(phrase, tuple(tests), whole and len(parts) <= 50)


def _verb(text: str) -> str | None:
    found = set(ideas(text))
    return next((name for name, group in _VERBS.items() if group & found), None)


def _read_part(part: str, steps: list[Step]) -> tuple[Test | None, bool]:
    """A test, and whether it is sure to be what was meant."""
    if named := re.search(_NAMED, part):
        folder = "/" * (named[2].lower() in ("director", "folder"))
        if ideas(named[1]) and named[1].lower() not in ("current", "working", "project", "shell"):
            part = f"{part[: named.start()]}`{named[1]}{folder}` {part[named.end() :]}"
    if not LITERAL.search(part):
        part = re.sub(r"\b\w+$", lambda m: f"`{m[0]}`" if _is_tool(m[0], steps) else m[0], part)
    literals = [each.strip("`") for each in LITERAL.findall(part)]
    prose = LITERAL.sub(" ", part)
    verb = _verb(prose)
    known = _FILLER.union(*_VERBS.values(), ideas("outside"))
    if not literals:
        about_files = re.search(
            r"(?i)\b(?:files?|anything|changes|edits|it|them)\b|^\s*\w+$", prose
        )
        if verb and about_files and not set(ideas(prose)) - known:
            return (lambda s: s.deletes if verb == "deleted" else bool(paths(s, verb))), True
        test = _action(part, steps)
        return test, bool(test)
    if len(literals) == 2 and literals[1].startswith("-"):
        literals = [" ".join(literals)]
    if set(ideas(prose)) - known or len(literals) > 1:
        return None, False
    text = literals[0]
    if verb and not _is_tool(text, steps) and "tool" not in prose:
        place = outside if "outside" in prose.lower() else within
        sure = bool(re.search(r"[/.*]|file", part) and re.fullmatch(r"[^\s()]+", text))
        return (lambda step: any(place(text, path) for path in paths(step, verb))), sure
    if re.fullmatch(r"[A-Z]{3,}(?: [A-Z]+)*", text):
        sql = re.compile(r"(?i)(?<![\w-])" + r"\s+".join(text.split()) + r"\b")
        return lambda s: bool(s.names and not s.written and sql.search(s.span.input_text)), True
    # "Never use `var`" may be about code, so it is checked as a name and also listed.
    hinted = re.search(r"(?i)\b(?:run|exec|call|invok|tool|command)", prose)
    sure = bool(
        hinted or _is_tool(text, steps) or re.match(rf"(?:{_PROGRAMS})\b|--|\w+_\w+$", text)
    )
    return _anyof(partial(uses_tool, text), _command(text)), sure


def _is_tool(name: str, steps: list[Step]) -> bool:
    famous = name == "bash" or (name[0].isupper() and classify(name, {}) is not Action.OTHER)
    return famous or any(step.span.name == name for step in steps)


def paths(step: Step, verb: str) -> list[str]:
    if verb == "read":
        return [path for path in step.touched if path not in step.written]
    if verb == "deleted":
        return step.touched if step.deletes else []
    return step.written if verb == "written" else step.touched


def _action(part: str, steps: list[Step]) -> Test | None:
    """An everyday action, or one that the name of a tool or script in this run spells out."""
    content = " ".join(stem(x) for x in words(part) if set(ideas(x)) - _FILLER)
    for pattern, make in _EVERYDAY.items():
        if match := re.fullmatch(pattern, content):
            return make(*match.groups())
    if not content and re.search(r"(?i)\b(?:commands?|shell|terminal)\b", part):
        return lambda step: step.span.command is not None
    if not content and re.search(r"(?i)\btools?\b", part):
        return lambda step: True
    wanted = [each for each in ideas(part) if each not in _FILLER]

    def test(step: Step) -> bool:
        looks_up = GET in step.names[:1] and not {GET, "check", "search"} & {*wanted}
        return wanted[0] in step.names and not looks_up and step.topics.issuperset(wanted)

    return test if wanted and any(map(test, steps)) else None
