"""Programs that run another command."""

import re
from typing import NamedTuple

from pisama._model.patterns import LazyPattern
from pisama._shell.command import options


class Wrapper(NamedTuple):
    valued: str = ""
    """Its options that take a value."""
    skip: int = 0
    """Operands before the command, such as a host or a duration."""
    chdir: str = ""
    """Options that name the folder in which the command runs."""
    script: str = ""
    """Options whose value is a script."""
    joins: bool = False
    """It joins the command's words and hands them to a shell."""
    each: bool = False
    """Each operand is a script of its own."""
    unless: str = ""
    """Options with which it runs nothing."""
    remote: bool = False


_SSH = "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -R -S -W"
_CONTAINER = "-e -u -w -v -p -f -H --env --user --workdir --env-file --volume --name --network"
_XARGS = "-I -J -n -P -L -d -s -a -E -R -S --process-slot-var"
_KUBECTL = "-n -c --namespace --container --context --kubeconfig"
_PARALLEL = "-I -j -n -N -P -S -a --jobs --max-args --max-procs --retries --results --tagstring"
_UV = "-p --with --python --project --group --extra --package --env-file --from"

# One line a kind of wrapper. Two words name a sub-command.
_TABLE = {
    "sudo, doas, pkexec": Wrapper("-u -g -h -p -C -r -t -U --user --group", chdir="-D --chdir"),
    "env": Wrapper("-u -P --unset", chdir="-C --chdir", script="-S --split-string"),
    "command": Wrapper(unless="-v -V"),
    "builtin, nohup, setsid, busybox, toybox, coproc, caffeinate, unbuffer": Wrapper(),
    "noglob, chronic, cross-env, rtk, rtk proxy, winpty, xvfb-run, fakeroot": Wrapper(),
    "exec": Wrapper("-a"),
    "time": Wrapper("-f -o --format --output"),
    "timeout, gtimeout": Wrapper("-s -k --signal --kill-after", skip=1),
    "nice, ionice": Wrapper("-n -c --adjustment"),
    "stdbuf": Wrapper("-i -o -e"),
    "strace, ltrace": Wrapper("-e -o -p -s -u -E -P"),
    "unshare, nsenter, systemd-run": Wrapper("-t -S -G --target", chdir="-w --wd"),
    "taskset, chrt, direnv exec": Wrapper(skip=1),
    "flock": Wrapper("-w -E", skip=1, script="-c --command"),
    "su, runuser, script": Wrapper("-s -u -g", skip=1, script="-c --command"),
    "watch": Wrapper("-n --interval", joins=True),
    "tmux new-session, tmux new, tmux new-window": Wrapper("-s -n -t", chdir="-c", joins=True),
    "git submodule, git bisect": Wrapper(skip=1, joins=True),
    "screen": Wrapper("-S"),
    "eval, iex, invoke-expression": Wrapper(joins=True),
    "xargs": Wrapper(f"{_XARGS} --max-args --max-procs --max-chars --delimiter --arg-file"),
    "parallel, rush, sem": Wrapper(f"{_PARALLEL} --delay --timeout --joblog --halt --colsep"),
    "concurrently, hyperfine": Wrapper("-n -c -p -r -w --names --runs --warmup", each=True),
    "nix-shell": Wrapper("-I", script="--run --command"),
    "nodemon": Wrapper("-w -e --watch --ext", script="-x --exec"),
    "entr, watchexec": Wrapper("-w -e --watch --exts", joins=True),
    "sg": Wrapper(skip=1, script="-c", joins=True),
    "tmux send-keys": Wrapper("-t", each=True),
    "at, batch": Wrapper("-q -t", skip=9),
    "npx, bunx, pnpx, npm exec, bun x": Wrapper("-p -w --package", script="-c --call"),
    "pnpm exec, pnpm dlx, yarn exec, yarn dlx": Wrapper("-F --filter --package", chdir="-C --dir"),
    "uv run, uvx, pipx run": Wrapper(_UV, chdir="--directory"),
    "poetry run, pipenv run, pdm run, hatch run, rye run, pixi run, bundle exec": Wrapper(),
    "conda run, mamba run, micromamba run": Wrapper("-n -p --name --prefix", chdir="--cwd"),
    "dotenv, dotenvx run, doppler run, op run, railway run, mise exec": Wrapper("-e -f"),
    "aws-vault exec": Wrapper(skip=1),
    "sshpass": Wrapper("-p -f"),
    "wsl": Wrapper("-d -u --distribution --user", unless="--unregister"),
    "ssh": Wrapper(_SSH, skip=1, joins=True, remote=True),
    "chroot": Wrapper(skip=1, remote=True),
    "adb shell": Wrapper(joins=True, remote=True),
    "vagrant ssh": Wrapper(script="-c --command", remote=True),
    "ansible": Wrapper("-m -i -u", skip=1, script="-a --args", remote=True),
    "heroku run": Wrapper("-a -r --app", joins=True, remote=True),
    "docker exec, podman exec, nerdctl exec": Wrapper(_CONTAINER, skip=1, remote=True),
    "docker-compose exec, docker-compose run": Wrapper(_CONTAINER, skip=1, remote=True),
    "kubectl exec, oc exec, lxc exec": Wrapper(_KUBECTL, skip=1, remote=True),
}
WRAPPERS = {name: wrapper for names, wrapper in _TABLE.items() for name in names.split(", ")}
SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "mksh", "ash", "fish", "csh", "tcsh", "${shell}"}
FAN_OUTS = ("xargs", "parallel", "rush")
WINDOWS_SHELLS = {"cmd", "powershell", "pwsh"}
ASSIGNMENT = LazyPattern(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)

_PROGRAMS = {name.split()[0] for name in WRAPPERS}


class Wrapped(NamedTuple):
    wrapper: Wrapper
    argv: list[str]
    flags: dict[str, str]


def unwrap(name: str, args: tuple[str, ...]) -> Wrapped | None:
    """The command inside a wrapper, or None if this is no wrapper."""
    if name not in _PROGRAMS:
        return None
    before = options(args, f"{_CONTAINER} {_KUBECTL} -F --filter --profile".split(), leading=True)
    verb, *rest = before.operands or [""]
    if verb in ("compose", "container"):
        return unwrap("docker-compose", tuple(rest))
    if name == "git" and not {"foreach", "run"}.intersection(rest):
        return None
    if wrapper := WRAPPERS.get(f"{name} {verb}"):
        args = tuple(rest)
    elif not (wrapper := WRAPPERS.get(name)):
        return None
    valued = f"{wrapper.valued} {wrapper.chdir} {wrapper.script}".split()
    flags, argv = options([arg for arg in args if arg != "-"], valued, leading=True)
    if wrapper.skip:
        more, argv = options(argv[wrapper.skip :], valued, leading=True)
        flags |= more
    if wrapper.script and not flags.keys() & wrapper.script.split():
        flags |= _script_after_operands(name, args, wrapper)
    if flags.keys() & wrapper.unless.split():
        return None
    if args[-1:] == ("-",) and argv:
        argv.append("-")
    return Wrapped(wrapper, argv, flags)


def _script_after_operands(name: str, args: tuple[str, ...], wrapper: Wrapper) -> dict[str, str]:
    """As in `nix-shell -p git --run ...`, where the operands are no command."""
    if name not in ("nix-shell", "vagrant", "ansible"):
        return {}
    return options(args, wrapper.script.split()).flags
