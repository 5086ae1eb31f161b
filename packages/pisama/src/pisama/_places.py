"""Where the guard's own files are. A hook asks on each call, so this imports only `os`."""

import os

POLICY_NAME = "pisama.toml"
_LONGEST_POINTER = 4096


def config_folder() -> str:
    return _user_folder("XDG_CONFIG_HOME", ".config")


def state_folder() -> str:
    """Holds the journals, the record of decisions and what the user has trusted."""
    return _user_folder("XDG_STATE_HOME", ".local", "state")


def _user_folder(variable: str, *in_home: str) -> str:
    base = os.environ.get(variable, "")
    if not os.path.isabs(base):  # As the XDG specification asks.
        base = os.path.join(os.path.expanduser("~"), *in_home)
    return os.path.join(base, "pisama")


def private_folder(*names: str) -> str:
    """The state folder, or one directly in it, made so that only its owner can enter."""
    os.makedirs(state_folder(), mode=0o700, exist_ok=True)
    folder = os.path.join(state_folder(), *names)
    os.makedirs(folder, mode=0o700, exist_ok=True)
    return folder


def user_policy_file() -> str:
    return os.path.join(config_folder(), POLICY_NAME)


def project_policy_files(folder: str) -> list[str]:
    """Those that exist from the project's root down to this folder, the outermost first."""
    paths = (os.path.join(each, POLICY_NAME) for each in project_folders(folder))
    own = user_policy_file()
    return [path for path in paths if os.path.lexists(path) and path != own]


def project_root(folder: str) -> str:
    """The same for every sub-folder, submodule and worktree of a repository."""
    return project_folders(folder)[0]


def project_folders(folder: str) -> list[str]:
    """From the project's root down to this folder. A worktree's main checkout comes first.

    Outside a repository, the root is the nearest folder with a policy, or else the folder itself.
    """
    upwards = [os.path.realpath(folder)]
    while True:
        git = os.path.join(upwards[-1], ".git")
        if os.path.isdir(git):
            return upwards[::-1]
        if main := _main_checkout(git):
            return [main, *upwards[::-1]]
        parent = os.path.dirname(upwards[-1])
        if parent == upwards[-1]:
            break
        upwards.append(parent)
    for count, each in enumerate(upwards, 1):
        if os.path.lexists(os.path.join(each, POLICY_NAME)):
            return upwards[:count][::-1]
    return upwards[:1]


def _main_checkout(git_file: str) -> str | None:
    """A worktree's `.git` is a file that points to `MAIN/.git/worktrees/NAME`."""
    if not os.path.isfile(git_file):
        return None
    try:
        with open(git_file, "rb") as stream:
            pointer = os.fsdecode(stream.read(_LONGEST_POINTER)).removeprefix("gitdir:").strip()
        own = os.path.realpath(os.path.join(os.path.dirname(git_file), pointer))
    except (OSError, ValueError):
        return None
    shared, kind = os.path.split(os.path.dirname(own))
    if kind != "worktrees":
        return None
    return os.path.dirname(shared) if os.path.basename(shared) == ".git" else shared
