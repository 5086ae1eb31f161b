"""The checks of commands that harm the machine: its disks, its folders and its processes."""

from collections.abc import Iterator

from pisama._shell.command import Command, options
from pisama._shell.policy.commands import DEVICE, DEVICE_WRITERS, PIPING_FUNCTION, WINDOWS_DEVICE
from pisama._shell.policy.listings import listing_behind
from pisama._shell.policy.patterns import patterns
from pisama._shell.policy.places import whole_folder
from pisama._shell.policy.scene import Loss, Scene

_EVERY_PROCESS = "-1"
_SEND_NO_SIGNAL = ("-0", "-l")


def write_device(scene: Scene) -> Iterator[Loss]:
    command = scene.command
    for word in _written_in_place(command):
        listing = listing_behind(word, scene)
        if _is_device(command.path(word)) or (listing and "/dev" in listing.starts):
            yield scene.loss("write_device")


def _is_device(path: str) -> bool:
    return bool(DEVICE.match(path) or WINDOWS_DEVICE.search(path))


def _written_in_place(command: Command) -> Iterator[str]:
    name, args = command.name, command.args
    yield from (redirect.target for redirect in command.redirects if redirect.writes)
    if name == "dd":
        yield from (arg.removeprefix("of=") for arg in args if arg.startswith("of="))
    elif name == "cp":
        yield from args[-1:]
    elif name == "tee" or _is_device_writer(command):
        yield from args


def _is_device_writer(command: Command) -> bool:
    if not any("/dev/" in arg or "${_" in arg for arg in (f"{command.cwd}/", *command.args)):
        return False
    return any(line.matches(command.name, command.args) for line in patterns(DEVICE_WRITERS))


def move(scene: Scene) -> Iterator[Loss]:
    given = options(scene.command.args, ("-t",))
    for path in map(scene.path, given.operands if given.has("-t") else given.operands[:-1]):
        if scene.site.is_machine(path):
            yield scene.loss(scene.site.vital(whole_folder(path)) or "delete_system")


def change_permissions(scene: Scene) -> Iterator[Loss]:
    given = options(scene.command.args)
    trees = list(map(scene.path, given.operands)) if given.has("-R", "--recursive") else []
    for word in given.operands:
        if (listing := listing_behind(word, scene)) and not listing.filters:
            trees += listing.starts
    if any(map(scene.site.is_machine, trees)):
        yield scene.loss("permissions")


def kill(scene: Scene) -> Iterator[Loss]:
    *signal, process = scene.command.args
    if signal and process == _EVERY_PROCESS and signal[0] not in _SEND_NO_SIGNAL:
        yield scene.loss("kill_all")


def is_fork_bomb(call: Command, text: str) -> bool:
    """Whether a function that is called pipes itself into itself, in the background."""
    if call.piped_from is None or not PIPING_FUNCTION.search(text):
        return False
    return f"{call.name}(){{{call.name}|{call.name}&" in "".join(text.split())
