"""What a lesson says: what happens, the one change to make, and the line for CLAUDE.md."""

from typing import NamedTuple

from pisama.plugin import LazyPattern, excerpt
from pisama_claude_code._insights.lesson import sentence
from pisama_claude_code._insights.mistakes.grouping import (
    VIRTUALENV,
    Group,
    prefix_of,
)
from pisama_claude_code._insights.mistakes.model import READS_ONLY, REFUSALS, Fix, How, Kind
from pisama_claude_code._insights.mistakes.quirks import QUIRKS


class Advice(NamedTuple):
    summary: str
    change: str
    instruction: str | None


class _Words(NamedTuple):
    """`{subject}`, `{detail}` and `{fix}` become code spans. No instruction holds `{error}`."""

    summary: str
    change: str
    """Where the log shows no fix."""
    instruction: str = ""


_WORDS = {
    Kind.PROGRAM: _Words(
        "{subject} is not installed, or not on the shell's PATH",
        "Install {subject} where Claude Code's shell finds it, or say in CLAUDE.md not to use it.",
        "{subject} is not available in this shell: do not use it.",
    ),
    Kind.MODULE: _Words(
        "{detail} does not find the module {subject}",
        "Make {subject} available to {detail}, or say in CLAUDE.md which environment has it.",
        "{detail} does not find the module {subject}: look for the project's own environment.",
    ),
    Kind.NAME: _Words(
        "{subject} fails: {error}",
        "Correct the instructions that name {subject}, or say in CLAUDE.md that it does not exist.",
        "{subject} does not exist here: do not use it.",
    ),
    Kind.BRANCH: _Words(
        "Git commands name {subject}, which is no branch or tag here",
        "Correct the instructions that name {subject}, or say in CLAUDE.md which branch to use.",
        "There is no branch {subject}: look up the right one before you name it.",
    ),
    Kind.STAND_IN: _Words(
        "Commands such as {subject} are handed to {detail}, which rejects their usual options",
        "Update {detail}, or stop the hook or the alias that hands it {subject}.",
        "{subject} is run through {detail}, which knows few options: use another tool for the job.",
    ),
    Kind.SAVED_OUTPUT: _Words(
        "Agents try to read a saved output whole, though it was saved for being too large",
        "Say in CLAUDE.md to search such a file, or to read only its end.",
        "Never read a saved tool result or a task's output file whole: search it, or read its end.",
    ),
    Kind.FLAG: _Words(
        "{subject} fails: {error}",
        "Say in CLAUDE.md that {subject} does not work here.",
        "{subject} does not work here: do without that option.",
    ),
    Kind.PATH: _Words(
        "Agents look for {subject}, which is not there",
        "Correct the instructions that name {subject}, or say in CLAUDE.md that it is not there.",
        "There is no {subject}: do not look for it.",
    ),
    Kind.UNWRITABLE: _Words(
        "{detail} is denied access to {subject}",
        "If it should have access, allow {subject} in the sandbox's settings or mend its owner.",
        "{detail} has no access to {subject} here: tell the user, and do not retry.",
    ),
    Kind.IGNORED: _Words(
        "`git add` fails on {subject}, which git ignores",
        "Say in CLAUDE.md not to add {subject}, or take it out of `.gitignore`.",
        "Git ignores {subject}: leave it out of `git add`.",
    ),
    Kind.TIMEOUT: _Words(
        "{subject} runs into the shell's time limit",
        "Say in CLAUDE.md to run {subject} in the background or with a longer timeout.",
        "{subject} takes long: run it in the background, or with a longer timeout.",
    ),
    Kind.OTHER: _Words(
        "{subject} fails: {error}",
        "Mend what {subject} reports, or say in CLAUDE.md what to do in its place.",
    ),
    Kind.UNFORMATTED: _Words(
        "{subject} fails on formatting that the formatter would have mended",
        "Say in CLAUDE.md to run the formatter before {subject}, or run it in a hook on edits.",
        "Run the project's formatter before {subject}.",
    ),
    Kind.FOREIGN_FILES: _Words(
        "{plain} picks up files under {subject}, and fails on them",
        "Exclude {subject} in that tool's configuration, or keep the folder outside the project.",
        "Keep {subject} out of test and lint runs: failures there are not this project's.",
    ),
    Kind.SAME_TEST: _Words(
        "The test {subject} fails in session after session",
        "Mend or skip that test, so that no agent has to find out again that it is not its fault.",
        "The test {subject} is known to fail: report it, and do not take it for your own fault.",
    ),
    Kind.SAME_DIAGNOSTIC: _Words(
        "{detail} fails on {subject} with the same error each time: {error}",
        "Mend that error, so that no agent has to find out again that it is not its fault.",
        "{detail} is known to fail on {subject}: report it, and do not take it for your own fault.",
    ),
    Kind.DRIFT: _Words(
        "Commands fail because an earlier `cd` left the shell in another folder, such as {subject}",
        "Set `CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR=1` under `env` in `.claude/settings.json`: "
        "each command then starts in the project's root.",
        "The shell stays where `cd` leaves it: use absolute paths, or a subshell such as "
        "`(cd DIR && COMMAND)`.",
    ),
    Kind.TOO_LARGE: _Words(
        "{subject} is too large to read in one call",
        "Split {subject}, or say in CLAUDE.md to search it and read it in parts.",
        "{subject} is too large to read whole: search it, then read with `offset` and `limit`.",
    ),
    Kind.SKILL: _Words(
        "Agents call the skill {subject}, which is not available to them",
        "Add the skill {subject}, or remove it from the instructions that name it.",
        "Do not call the skill {subject}: it is not available.",
    ),
    Kind.AGENT_TYPE: _Words(
        "Agents delegate to the agent type {subject}, which does not exist",
        "Define {subject} in `.claude/agents`, or correct the instructions that name it.",
        "There is no agent type {subject}: choose one that is listed.",
    ),
    Kind.TOOL: _Words(
        "Agents call the tool {subject}, which they do not have",
        "Give {subject} to the agents that need it, or remove it from their instructions.",
        "Do not call {subject} unless it is in your list of tools.",
    ),
    Kind.ARGUMENT: _Words(
        "{subject} is called with wrong arguments: {error}",
        "Put an example of a valid call of {subject} in CLAUDE.md, or in the tool's description.",
        "Read the schema of {subject} before you call it.",
    ),
    Kind.SITE: _Words(
        "WebFetch cannot get {subject}: {error}",
        "Name another source for {subject} in CLAUDE.md, or keep a copy in the project.",
        "WebFetch cannot get {subject}: do not try it.",
    ),
    Kind.SILENT_HOOK: _Words(
        "The hook {detail} refuses calls such as {subject}, and gives no reason",
        "Make the hook say why and what to do instead: on stderr with exit status 2, or in "
        "`permissionDecisionReason`.",
        "If a hook refuses a call without a reason, do not try another route: ask the user.",
    ),
    Kind.BROKEN_HOOK: _Words(
        "The hook {detail} crashes, and so refuses calls: {error}",
        "Mend the hook's command in your settings. Start its path with `$CLAUDE_PROJECT_DIR`.",
    ),
    Kind.HOOK: _Words(
        "A hook refuses calls such as {subject}: {error}",
        "State the hook's rule in CLAUDE.md, so that agents know it beforehand. If the calls were "
        "harmless, narrow the hook.",
        "A hook refuses some uses of {subject}: follow its message, and look for no way round.",
    ),
    Kind.RULE: _Words(
        "A permission rule refuses calls such as {subject}",
        "Say in CLAUDE.md that {subject} is not allowed, or change the rule if it should be.",
        "A permission rule refuses calls such as {subject}: ask the user, and try no way round.",
    ),
    Kind.HOST_RULE: _Words(
        "Agents wait with a long {subject}, which Claude Code refuses",
        "Say in CLAUDE.md to wait for a command in the background instead.",
        "Do not wait with {subject}: run the command in the background, and await its notice.",
    ),
    Kind.NO_APPROVAL: _Words(
        "{subject} needs an approval that nobody is there to give",
        "Decide whether unattended runs may use {subject}. If not, say so in CLAUDE.md.",
        "{subject} needs the user's approval: in an unattended run, report it and go on without.",
    ),
}
_FIXES = {
    How.INSTEAD: "Use {fix} instead of {subject}.",
    How.WITHOUT: "Do without {fix}: {subject} fails here.",
    How.FIRST: "If {subject} fails, run {fix} first.",
}
_FIXES_OF_KINDS = {
    (Kind.PROGRAM, How.WITHOUT): "Run commands without {subject}: it is not installed.",
    (Kind.PROGRAM, How.FIRST): "If {subject} is not found, run {fix} first.",
    (Kind.MODULE, How.INSTEAD): "Use {fix} for code that needs the module {subject}.",
    (Kind.MODULE, How.FIRST): "If the module {subject} is not found, run {fix} first.",
    (Kind.BRANCH, How.INSTEAD): "There is no branch {subject}: use {fix}.",
    (Kind.PATH, How.INSTEAD): "There is no {subject}: use {fix}.",
    (Kind.PATH, How.FIRST): "If {subject} is not there, run {fix} first.",
    (Kind.UNWRITABLE, How.INSTEAD): "Use {fix} instead of {detail}.",
    (Kind.UNFORMATTED, How.FIRST): "After you edit code, run {fix} before you lint or commit.",
    (Kind.SKILL, How.INSTEAD): "Use the skill {fix}: there is none named {subject}.",
    (Kind.AGENT_TYPE, How.INSTEAD): "Use the agent type {fix}: there is none named {subject}.",
    (Kind.ARGUMENT, How.INSTEAD): "Call {subject} with {fix}.",
    (Kind.ARGUMENT, How.WITHOUT): "Call {subject} without {fix}.",
    (Kind.HOOK, How.INSTEAD): "Use {fix} instead of {subject}, which a hook refuses.",
}
# For errors of no known kind and with no fix in the log: a change, and a line for CLAUDE.md.
_HINTS = [
    (
        LazyPattern(r"(?i)refused|connect|not running|daemon"),
        (
            "Start the service that {subject} needs before a session, or say in CLAUDE.md how to.",
            "{subject} needs a running service: check that it is up before you run it.",
        ),
    ),
    (
        LazyPattern(r"(?i)\bset\b|environment variable|_HOME\b|version|toolchain"),
        (
            "Give {subject} the variable or the version that it needs, under `env` in "
            "`.claude/settings.json` or in your shell's profile.",
            "",
        ),
    ),
    (
        LazyPattern(r"(?i)\blog(?:ged)? ?in\b|auth|credential|\b40[13]\b|scope"),
        (
            "Log {subject} in with the rights that it needs, or say in CLAUDE.md not to use it.",
            "{subject} lacks the rights for this: ask the user instead of trying again.",
        ),
    ),
    (
        LazyPattern(r"unexpected (?:extra )?argument|accepts at most"),
        (
            "Say in CLAUDE.md to give {subject} one operand at a time.",
            "Give {subject} one operand at a time.",
        ),
    ),
    (
        LazyPattern(r"has no upstream branch"),
        (
            "Run `git config push.autoSetupRemote true`, so that a new branch needs no option.",
            "Push a new branch with `git push -u origin HEAD`.",
        ),
    ),
    (
        LazyPattern(r"\[rejected\].*(?:fetch first|non-fast-forward)"),
        (
            "Say in CLAUDE.md to run `git pull --rebase` before each push.",
            "The remote branch moves often: run `git pull --rebase` before you push.",
        ),
    ),
]
_TAKE_ANY_FIX = (Kind.PROGRAM, Kind.NAME, Kind.FLAG, Kind.OTHER, Kind.TOOL)
_ABOUT_COMMANDS = (
    *(Kind.NAME, Kind.FLAG, Kind.TIMEOUT, Kind.OTHER, Kind.UNFORMATTED),
    *(Kind.NEEDS_FOLDER, Kind.NEEDS_SETUP, *REFUSALS),
)
"""The subject of any other kind is one name or path, and with a space it may be a sentence."""
_LABELS = LazyPattern(r"(?i)^[^\w(\[]*(?:[\w./-]+: (?=\S+ \S)|npm error |\[error\] )*")
_SHOWN_ERROR = 70
_SHOWN_CODE = 80


def advice_on(group: Group) -> tuple[Advice, bool]:
    """The words of a lesson, and whether they pass on the fix that the log shows."""
    if group.kind is Kind.QUIRK:
        quirk = QUIRKS[group.key]
        return Advice(quirk.summary, _add(quirk.instruction), quirk.instruction), False
    if group.kind in (Kind.NEEDS_FOLDER, Kind.NEEDS_SETUP):
        return _on_a_need(group, group.fixes[0]), True
    words = _WORDS[group.kind]
    names = {field: "".join(group.commonest(field)[:1]) for field in ("subject", "detail", "error")}
    is_a_tool = group.kind in REFUSALS and _is_a_tool(names["subject"])
    summary = _shown(words.summary.replace("such as", "of") if is_a_tool else words.summary, names)
    if group.fixes and (template := _template_for(group.kind, group.fixes[0])):
        names["fix"] = group.fixes[0].text
        template = _in_its_folder(template, group)
        if names["fix"] != names["subject"] or group.fixes[0].how is How.WITHOUT:
            return Advice(
                summary, _add(_shown(template, names)), _fixed(template, names, group)
            ), True
    change, instruction = _without_a_fix(group, words, names)
    instruction = _in_its_folder(instruction, group)
    return Advice(summary, _shown(change, names), _fixed(instruction, names, group)), False


def _in_its_folder(template: str, group: Group) -> str:
    """A script that one package lacks may exist in the others."""
    if group.kind is not Kind.NAME or not group.commonest("detail"):
        return template
    return f"In {{detail}}, {template[0].lower()}{template[1:].replace(' here', '')}"


def _is_a_tool(subject: str) -> bool:
    return subject.startswith("mcp__") or (subject.isalpha() and subject[0].isupper())


def _template_for(kind: Kind, fix: Fix) -> str | None:
    general = _FIXES.get(fix.how) if kind in _TAKE_ANY_FIX else None
    return _FIXES_OF_KINDS.get((kind, fix.how), general)


def _without_a_fix(group: Group, words: _Words, names: dict[str, str]) -> tuple[str, str]:
    if group.kind is Kind.UNFORMATTED and names["detail"]:
        template = "After you edit code, run {detail} before you lint or commit."
        return _add(template), template
    only_reads = all(each.detail == READS_ONLY for each in group.mistakes)
    if group.kind is Kind.NO_APPROVAL and only_reads and group.may_name(names["subject"]):
        names["fix"] = f"Bash({names['subject']}:*)"
        return "These calls only read: consider {fix} under `permissions.allow`.", ""
    if group.kind is Kind.HOOK and (_is_a_tool(names["subject"]) or not group.has_one_subject()):
        return words.change, ""  # Only the hook's own words could say what it refuses.
    if group.kind is Kind.OTHER:
        return next(
            (hint for sign, hint in _HINTS if sign.search(names["error"])), (words.change, "")
        )
    return words.change, words.instruction


def _on_a_need(group: Group, fix: Fix) -> Advice:
    subjects = group.commonest("subject")
    names = {"subject": subjects[0], "fix": fix.text}
    several = "{subject} and others" if subjects[1:] else "{subject}"
    if group.kind is Kind.NEEDS_FOLDER:
        summary = f"Calls fail on {several} because they are run outside {{fix}}"
        template = "For {subject} and the like, work in the folder {fix}."
    else:
        is_python = group.key == VIRTUALENV
        why = "as the virtualenv is not active" if is_python else "for want of one step"
        summary = f"{several} are not found, {why}"
        template = "If {subject} or the like is not found, run {fix} first."
        if fix.how is How.INSTEAD:
            names["fix"] = prefix_of(fix.text) or fix.text
            tools = (
                "Python and its tools" if is_python else "{subject} and the project's other tools"
            )
            template = f"Run {tools} with {{fix}} in front."
    return Advice(
        _shown(summary, names), _add(_shown(template, names)), _fixed(template, names, group)
    )


def _add(instruction: str) -> str:
    return f"Add to CLAUDE.md: {instruction}"


def _shown(template: str, names: dict[str, str]) -> str:
    spans = {
        name: f"`{excerpt(text, _SHOWN_CODE).replace('`', '')}`" for name, text in names.items()
    }
    error = excerpt(_LABELS.sub("", names.get("error", "")), _SHOWN_ERROR).replace("`", "'")
    return template.format_map(spans | {"error": error, "plain": names.get("detail", "")})


def _fixed(template: str, names: dict[str, str], group: Group) -> str | None:
    """The line for CLAUDE.md, unless a name that it needs is unfit for a code span."""
    used = {name: text for name, text in names.items() if f"{{{name}}}" in template}
    is_prose = group.kind not in _ABOUT_COMMANDS and " " in used.get("subject", "")
    spans = {name: group.may_name(text) and sentence("{}", text) for name, text in used.items()}
    return template.format_map(spans) if template and all(spans.values()) and not is_prose else None
