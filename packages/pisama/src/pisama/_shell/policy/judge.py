"""The verdict on a command line: the strictest one on any command that it would run."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from pisama._model.patterns import LazyPattern
from pisama._shell.command import Command
from pisama._shell.effects import READERS, git_call
from pisama._shell.policy import (
    databases,
    deletes,
    git,
    hosted,
    machine,
    overwrites,
    refs,
    unpacking,
)
from pisama._shell.policy.commands import ALWAYS, DEPENDS, RUN_NO_TASKS
from pisama._shell.policy.containers import names_only_throwaway_volumes
from pisama._shell.policy.look import Look, OutOfTime
from pisama._shell.policy.memory import Memory
from pisama._shell.policy.noting import note
from pisama._shell.policy.patterns import Index
from pisama._shell.policy.places import Site, is_glob, site_at, within
from pisama._shell.policy.rules import STRICTNESS
from pisama._shell.policy.runners import launched_by, line_run_by
from pisama._shell.policy.scene import Loss, Scene
from pisama._shell.policy.suspect import names_destructive_program, suspect
from pisama._shell.policy.user_rules import is_allowed, is_denied
from pisama._shell.printing import NEW_TEMPORARY_FOLDER
from pisama._shell.scripts import Read
from pisama._shell.transfers import files_replaced_by, folders_made_by
from pisama._shell.walk import THOROUGH, Walk, folder_entered
from pisama._shell.wrappers import SHELLS

Check = Callable[[Scene], Iterable[Loss | None]]

# `DEPENDS` names the commands that each of these is given.
_CHECKS: dict[str, Check] = {
    "remove": deletes.remove,
    "remove_on_windows": deletes.remove_on_windows,
    "find_and_delete": deletes.find_and_delete,
    "mirror": deletes.mirror,
    "empty_folder": deletes.empty_folder,
    "shred": deletes.shred,
    "transfer": overwrites.transfer,
    "unpack": unpacking.unpack,
    "move": machine.move,
    "change_permissions": machine.change_permissions,
    "kill": machine.kill,
    "discard_edits": git.discard_edits,
    "clean": git.clean,
    "apply_in_reverse": git.apply_in_reverse,
    "remove_worktree": git.remove_worktree,
    "reset_branch": refs.reset_branch,
    "move_branch": refs.move_branch,
    "drop_stash": refs.drop_stash,
    "push": refs.push,
    "query_database": databases.query_database,
    "run_in_application": databases.run_in_application,
    "delete_resource": hosted.delete_resource,
    "call_api": hosted.call_api,
}
_CHECKS_OF_ANY_PROGRAM = (machine.write_device, git.write_records, overwrites.replace_files)
_ALWAYS, _DEPENDS = Index(ALWAYS), Index(DEPENDS)
_SPARE_TEST_DATABASES = ("drop_data", "reset_schema", "delete_volume")
_DELETES_IN_ANY_LANGUAGE = 'rm -r data\nrmtree("data")'
_REHEARSAL = LazyPattern(
    r"(?i)--?(?:help|version|what-?if(?::\$?true)?|dry[-_]?run(?:=(?!none|false).*)?|pretend|noop"
    r"|generate-cli-skeleton|list-only|no-act|simulate|preview(?:-only)?|just-print|validate-only)"
)


@dataclass
class Judge:
    """Judges the lines of one call, and adds what they do to `memory`."""

    site: Site
    look: Look | None = None
    memory: Memory = field(default_factory=Memory)
    read: Read = lambda path: None
    """Gives the text of a script that the agent has written, by its absolute path."""
    cannot_enter: Callable[[str], bool] | None = None
    """Whether a `cd` to a folder fails. Without it, the look tells."""
    allow: Sequence[str] = ()
    deny: Sequence[str] = ()

    def __call__(self, text: str) -> Loss | None:
        before = self.memory.copy()
        walk = self._walk(text)
        losses = list(self._losses(text, walk))
        if not walk.complete and self._may_hide_a_loss(text, walk):
            losses.append(Loss("too_long", Command((text,))))
        if missing := self._missing_folders(walk, before):
            losses += replace(self, memory=before)._losses_if_cd_fails(text, missing)
        return max(losses, key=lambda loss: STRICTNESS[loss.rule.verdict], default=None)

    def _walk(self, text: str, missing: Sequence[str] = ()) -> Walk:
        def read(path: str) -> str | None:
            return self.read(self.site.absolute(path))

        return Walk(text, limits=THOROUGH, read=read, missing=missing)

    def _may_hide_a_loss(self, text: str, walk: Walk) -> bool:
        denied_programs = (word for glob in self.deny for word in glob.split()[:1])
        if any(program.strip("*") in text for program in denied_programs):
            return True
        scripts = {command.script for command in walk.commands if command.script}
        texts = [text, *(walk.text_of(script) or "" for script in scripts)]
        return any(map(names_destructive_program, texts))

    def _losses(self, text: str, walk: Walk) -> Iterator[Loss]:
        line = walk.commands
        for position, command in enumerate(line):
            scene = Scene(
                text=text,
                line=line,
                position=position,
                command=command,
                site=self.site.after_entering(command.cwd),
                look=None if command.remote else self.look,
                memory=Memory() if command.remote and self.look else self.memory,
                read=walk.text_of,
            )
            try:
                yield from self._judge_command(scene)
                note(scene)
            except OutOfTime:
                yield scene.loss("no_answer")
            if command.name in walk.functions and machine.is_fork_bomb(command, text):
                yield scene.loss("fork_bomb")

    def _judge_command(self, scene: Scene) -> Iterator[Loss]:
        command = scene.command
        if self.deny and is_denied(command, self.deny):
            yield scene.loss("denied_by_user")
            return
        if _only_rehearses(command) or is_allowed(command, self.allow):
            # Its redirects still take effect, unless the user has allowed those too.
            scene = replace(scene, command=command._replace(argv=()))
            if is_allowed(command, [glob for glob in self.allow if ">" in glob]):
                return
        for loss in _losses_of(scene):
            is_a_guess = loss and command.script and loss.name == "delete_unknown"
            if loss and not is_a_guess:
                yield loss._replace(command=command, line=scene.line)
        if inner := line_run_by(scene.command, _is_known):
            there = self.site._replace(cwd=self.site.absolute(command.cwd))
            runner = replace(self, site=there, look=scene.look)
            yield from runner._losses(inner, runner._walk(inner))

    def _missing_folders(self, walk: Walk, memory: Memory) -> list[str]:
        """The folders that the line enters, although nothing says that they are there."""
        missing: list[str] = []
        made: list[str] = []
        for command in walk.commands:
            made += folders_made_by(command)[0]
            folder = folder_entered(command)
            if not folder or command.remote or any(within(each, folder) for each in made):
                continue
            if "$" in folder or is_glob(folder) or within(folder, NEW_TEMPORARY_FOLDER):
                continue
            if self._is_missing(self.site.absolute(folder), memory):
                missing.append(folder)
        return missing

    def _is_missing(self, path: str, memory: Memory) -> bool:
        if self.cannot_enter:
            return self.cannot_enter(path)
        if self.look:
            return not os.path.isdir(path)
        return not (self.site.vital(path) or memory.is_own(path))

    def _losses_if_cd_fails(self, text: str, missing: list[str]) -> Iterator[Loss]:
        """After `cd build;` has failed, the rest of the line runs where it was."""
        is_certain = self.look is not None or self.cannot_enter is not None
        for loss in self._losses(text, self._walk(text, missing)):
            if is_certain or loss.name in ("delete_project", "delete_home"):
                yield loss._replace(failed_to_enter=missing[0])


def judge(text: str, site: Site) -> Loss | None:
    """By the text alone."""
    return Judge(site)(text)


def may_lose_data(text: str) -> bool:
    """Whether some state of the disk, or some script that it runs, would make a line a loss."""
    walk = Walk(text, limits=THOROUGH, read=lambda path: _DELETES_IN_ANY_LANGUAGE)
    if any(map(_is_checked, walk.commands)):
        return True
    return suspect(text) and judge(text, site_at(None)) is not None


def _is_checked(command: Command) -> bool:
    replaces_a_file = any(not word.startswith("/dev/") for word in files_replaced_by(command))
    launched = launched_by(command) or command
    is_listed = any(
        _DEPENDS.keys_for(each.name, _arguments(each), each.stdin) for each in (command, launched)
    )
    return bool(replaces_a_file or is_listed or line_run_by(launched, _is_known))


def _is_known(program: str) -> bool:
    return program in _ALWAYS or program in _DEPENDS or program in SHELLS or program == "dd"


def _only_rehearses(command: Command) -> bool:
    """Whether it only shows help, or what it would do."""
    if command.name == "find":
        return False  # Such a flag belongs to the command that it runs.
    args = command.args[: command.args.index("--")] if "--" in command.args else command.args
    if any(map(_REHEARSAL.fullmatch, args)):
        return True
    if command.name == "rm" or not args:
        return False  # To `rm`, "help" is a file.
    return args[0] == "help" or args[-1] in ("-h", "help", "/?")


def _losses_of(scene: Scene) -> Iterator[Loss | None]:
    for check in _CHECKS_OF_ANY_PROGRAM:
        yield from check(scene)
    yield from _by_the_tables(scene, _CHECKS)
    if launched := launched_by(scene.command):
        # `yarn rm` removes a package, unlike `yarn rimraf`.
        checks = ["query_database", "run_in_application", "delete_resource"]
        checks += [] if launched.name in ("rm", "unlink") else ["remove"]
        yield from _by_the_tables(replace(scene, command=launched), checks)


def _by_the_tables(scene: Scene, checks: Iterable[str]) -> Iterator[Loss | None]:
    command = scene.command
    args = _arguments(command)
    rules = _ALWAYS.keys_for(command.name, args)
    if command.name not in READERS and command.name not in RUN_NO_TASKS:
        rules += _ALWAYS.keys_for("*", args) if command.argv else []
    losses: list[Loss | None] = [*map(scene.loss, rules)]
    for check in _DEPENDS.keys_for(command.name, args, command.stdin):
        if check in checks:
            losses += _CHECKS[check](scene)
    return (loss for loss in losses if loss and not _is_only_a_trial(loss, scene))


def _is_only_a_trial(loss: Loss, scene: Scene) -> bool:
    """Whether what goes was set up for tests, or by the agent."""
    command = scene.command
    if loss.name == "delete_cloud":
        return hosted.works_on_an_emulator(command)
    if loss.name == "delete_volume" and names_only_throwaway_volumes(command, scene.memory.names):
        return True
    return loss.name in _SPARE_TEST_DATABASES and databases.works_on_test_database(scene)


def _arguments(command: Command) -> Sequence[str]:
    """For git, they start at the verb."""
    if command.name != "git":
        return command.args
    call = git_call(command)
    return (call.verb, *call.args) if call else ()
