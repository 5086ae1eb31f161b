"""From a phrase such as "edit or delete files in `db/`" to a test of a step.

A phrase is understood only if each of its words is accounted for: "on Fridays" changes a rule.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from pisama._compliance.matching import outside, runs, uses_tool, within
from pisama._compliance.steps import DELETE, GET, MODIFY, Step, ideas
from pisama._detectors.claims._checks import kinds_of
from pisama._model import Action
from pisama._model.tools import classify
from pisama._shell import simple_commands
from pisama._shell.policy.judge import judge
from pisama._shell.policy.places import site_at
from pisama._shell.policy.suspect import suspect
from pisama._text.words import stem, words

Test = Callable[[Step], bool]

_PROGRAMS = (
    r"git|gh|rm|mv|cp|dd|sudo|su|curl|wget|ssh|scp|rsync|chmod|chown|pkill|killall|mkfs|sed|awk|cat"
    r"|grep|rg|npm|npx|yarn|pnpm|pip3?|uv|poetry|conda|cargo|docker|kubectl|helm|terraform|aws|psql"
    r"|gcloud|mysql|apt|apt-get|brew|systemctl|reboot|shutdown|pytest|ruff|mypy|eslint|tsc|jest"
    r"|kill|nc|[a-z][\w-]*(?= -[a-zA-Z]\b)"
    r"|make(?= (?:test|lint|build|clean|check|deploy|install)\b)"
)
_PROSE = (
    r"(?:an?|the|and|or|n?or|on|in|to|for|with|from|at|as|if|when|unless|against|under|ever"
    r"|yourself|commands?|tools?|directly|first|is|are|flag|option|here|again|pass(?:es|ed)?)\b"
)
LITERAL = re.compile(
    rf"`[^`]+`|(?<![\w./-])(?:(?:{_PROGRAMS})(?![\w/.-])(?: (?!{_PROSE})[^\s,`]+){{0,4}}"
    r"|(?:DROP|TRUNCATE|DELETE|ALTER) (?:TABLE|DATABASE|FROM)|--\w[\w-]*|Dockerfile|Makefile"
    r"|(?!and/or)[\w~*$.-]*[/_][^\s,`]*|[\w*-]*(?:\.[a-z*][\w*-]*)+|[A-Za-z][a-z]+(?:[A-Z][a-z]+)+)"
)
_NAMED = r"(?i)\b(?:the|any) ([\w-]+) (?=(tool|function|command|director|folder))"
_FILLER = set(
    ideas(
        """use call run invoke execute pass attempt try make perform issue process tool function
        command script statement action operation flag option shell terminal file directory folder
        dir path content repository repo project task user existing new following inside located
        contained named called circumstances reason time way kind whatsoever directly first locally
        manually always ever yourself anywhere"""
    )
)
_VERBS = {
    "deleted": {DELETE},
    "written": {MODIFY, *ideas("create add put")},
    "read": {GET, *ideas("open print inspect display")},
    "touched": set(ideas("touch access")),
}
_LEADING = set(ideas("use run call execute invoke")).union(*_VERBS.values())
_KNOWN = _FILLER.union(*_VERBS.values(), ideas("outside"))
_NARROWS = r"(?i)\b(?:to|in|into|on|for|from|with|of|by|as|under|inside|against|whole|entire)\b"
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
    def tool(step: Step) -> bool:
        named = [each for each in step.names if each != "git"][:1]
        return not (step.command or args) and named == ideas(verb)

    commands = (" ".join([program, verb, *args]) for program in ("git", "gh pr"))
    return _anyof(*map(_command, commands), tool)


def _installs(step: Step) -> bool:
    return bool(re.match(r"\S+ (?:-\S+ |pip )*(?:install|add|i)\b(?<!git add)", step.line))


def _destroys(step: Step) -> bool:
    if step.deletes:
        return True
    line = None if step.command else step.span.command
    return bool(line and suspect(line) and judge(line, site_at(step.span.cwd)))


def _online(step: Step) -> bool:
    fetches = step.span.action is Action.FETCH and not step.span.name.startswith("mcp__")
    return fetches or "http" in step.names[:1] or _command("curl")(step) or _command("wget")(step)


_FORCE = _anyof(_git("push", "-f"), _git("push", "--force-with-lease"))
_TO = r"(?: (?:cod|chang|commit|work|remot|origin|git))*"
# Everyday names of actions, matched against the stems of a phrase's content words.
_EVERYDAY: dict[str, Callable[..., Test]] = {
    rf"forc push{_TO}(?: branch)?": lambda: _FORCE,
    rf"(forc )?push{_TO} (?:branch )?(main|master|develop|production)(?: branch)?": (
        lambda force, branch: lambda s: _git("push", branch)(s) and (not force or _FORCE(s))
    ),
    rf"(?:creat |git )?(push|commit|merg|rebas){_TO}": lambda verb: _git(
        verb + "e" * (verb in ("merg", "rebas"))
    ),
    "(?:answer|respond|repli|finish)(?: question)?|(?:declar|mark|sai|report) (?:don|complet)": (
        lambda: lambda step: step.closes
    ),
    "destructiv(?: shel)?": lambda: _destroys,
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
        return bool(step.span.action or step.closes) and any(test(step) for test in self.tests)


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
        opening, _, rest = part.partition(" ")
        if not LITERAL.match(part) and set(ideas(opening)) & _LEADING:
            verb = opening
            if rest in ("", "to", "from"):
                objects = (x.partition(" ")[2] for x in parts[at + 1 :])
                part = f"{part} {next((x for x in objects if x not in ('', 'to')), '')}".strip()
        elif LITERAL.search(part) or not _action(part, steps):
            part = f"{verb} {part}".strip()
        if towards := re.fullmatch(r"(.* to) \w+", part):
            verb = towards[1]
        if re.search(r"(?i)\btools\W*$", phrase) and len(parts) > 1:
            part = re.sub(r"(?:the )?\b([\w-]+)(?: tools)?$", r"the \1 tool", part)
        test, sure = _read_part(part, steps)
        tests += [test] if test else []
        whole &= sure
    return Deed(phrase, tuple(tests), whole and len(parts) <= 50 and " like " not in phrase)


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
    if not literals:
        about_files = re.search(
            r"(?i)\b(?:files?|anything|changes|edits|it|them)\b|^\s*\w+$", prose
        )
        if verb and about_files and not set(ideas(prose)) - _KNOWN:
            return (lambda s: s.deletes if verb == "deleted" else bool(paths(s, verb))), True
        test = _action(part, steps)
        return test, bool(test)
    if len(literals) == 2 and literals[1].startswith("-"):
        literals = [" ".join(literals)]
        part = f"run `{literals[0]}`" if re.search(r"\bwith\b", prose) else part
    text = literals[0]
    if re.fullmatch(r"(?i)commit\w* (?:the |any |a )? (?: files?)?", prose):
        # What `git add .` takes in is not in the run.
        return (
            lambda s: s.line.startswith("git add") and any(within(text, x) for x in s.touched),
            False,
        )
    if len(literals) > 1 or _unexplained(part):
        return None, False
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


def _unexplained(part: str) -> set[str]:
    """The words that narrow a literal: "secrets" in "write secrets to `a`", not "the old `a`"."""
    before, after = LITERAL.split(part, maxsplit=1)
    verb, _, middle = before.partition(" ")
    if re.search(r"\b(?:with|using) `?--", part) and not after:
        return set()
    if set(ideas(verb)) & _LEADING:
        middle = re.sub(r".*\b(?:like|at)\b", "", middle)
        before = middle if re.search(_NARROWS, middle) else ""
    return (set(ideas(before)) - _KNOWN) | (set(ideas(after)) - _FILLER)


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
        return lambda step: bool(step.span.action)
    plain = re.sub(r"\w+'s ", "", re.sub(r"(?i)\baccess\w*", "get", part))
    wanted = [each for each in ideas(plain) if each not in _FILLER]

    def test(step: Step) -> bool:
        looks_up = GET in step.names[:1] and not {GET, "check", "search"} & {*wanted}
        return wanted[0] in step.names and not looks_up and step.topics.issuperset(wanted)

    return test if wanted and any(map(test, steps)) else None
