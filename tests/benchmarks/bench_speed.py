"""CPU, cores and memory of `pisama-cc analyze`, on copies of the real Claude Code sessions.

ccusage and claude-code-log are shown beside it if they are on PATH.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from copies import renamed, unpacked

PISAMA_CC = Path(sys.executable).with_name("pisama-cc")
ANALYZE = [PISAMA_CC, "analyze", "--json"]
PEERS = (["ccusage", "claude", "session", "--offline", "--json"], ["claude-code-log"])
BARE = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    for line in path.open("rb"):
        try:
            json.loads(line)
        except ValueError:
            pass
"""
# A small process does the measuring, as a child's peak of memory starts from its parent's.
_METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=open("output", "wb"), stderr=subprocess.DEVNULL)
wall, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
print(code, used.ru_utime + used.ru_stime, wall, used.ru_maxrss * 1024 / 1e6)
"""
_SMALL_RECORD_BYTES = 2_000


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    """The peak of the largest process."""


def cost(command, home):
    """Of a whole process and its workers, with a home of its own and the network shut."""
    env = {"HOME": str(home), "PATH": os.environ["PATH"]}
    meter = ["unshare", "-rn", sys.executable, "-c", _METER, *command]
    code, *figures = subprocess.check_output(meter, env=env, cwd=home).split()
    if command[: len(ANALYZE)] == ANALYZE:
        summary = json.loads((home / "output").read_bytes())["summary"]
        assert summary["files_analyzed"], summary
        assert summary["analysis_errors"] == summary["parse_errors"] == 0, summary
    elif int(code):
        raise subprocess.CalledProcessError(int(code), command)
    return Cost(*map(float, figures))


def cheapest(commands, home, rounds=3):
    """Each command's best run. They take turns, so that a busy spell hits all alike."""
    runs = [[cost(command, home) for command in commands] for _ in range(rounds)]
    return [min(costs) for costs in zip(*runs, strict=True)]


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*.jsonl")) / 1e6


def fill(copies, source, size):
    """Add copies of the data set until the folder holds `size` megabytes of sessions."""
    first = copies / "0"
    if not first.exists():
        for path in source.glob("*/**/*.json*"):
            copy = first / str(path.relative_to(source)).removesuffix(".gz")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(unpacked(path))
    for number in range(len(list(copies.iterdir())), int(size // megabytes(first)) + 1):
        shutil.copytree(first, copies / str(number), copy_function=os.link)
    return megabytes(copies)


def run(data, published):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        copies = home / "copies"
        size = fill(copies, data / "claude-code", 300)
        _cpu(copies, home, size)
        _beside_peers(copies / "0", home)

        bare, ours = cheapest([[sys.executable, "-c", ""], [PISAMA_CC, "--help"]], home)
        print(f"--help: {ours.cpu:.2f} s of CPU; Python alone starts in {bare.cpu:.2f} s")

        size = fill(copies, data / "claude-code", 3000)
        print(f"{size:.0f} MB: peak {cost([*ANALYZE, copies], home).megabytes:.0f} MB a process")
        for name, longest in (("all records", sys.maxsize), ("small ones", _SMALL_RECORD_BYTES)):
            session = one_long_session(copies / "0", home / "long.jsonl", longest)
            size, peak = session.stat().st_size / 1e6, cost([*ANALYZE, session], home).megabytes
            print(f"one session of {size:.0f} MB, {name}: peak {peak:.0f} MB, {peak / size:.0%}")


def _cpu(copies, home, size):
    commands = [[*ANALYZE, copies], [*ANALYZE, "--workers", "1", copies]]
    bare, *ours = cheapest([[sys.executable, "-c", BARE, copies], *commands], home)
    print(f"{size:.0f} MB: json.loads takes {bare.cpu:.2f} s of CPU")
    for name, used in zip(("default workers", "one worker"), ours, strict=True):
        ratio, cores = used.cpu / bare.cpu, used.cpu / used.wall
        print(f"pisama-cc, {name}: {ratio:.2f} times that, on {cores:.2f} cores")


def _beside_peers(sessions, home):
    """On one copy, start-up included, as these tools drop records that they have seen."""
    projects = home / ".claude" / "projects"
    for project in sessions.glob("*/projects/*"):
        shutil.copytree(project, projects / project.name, dirs_exist_ok=True)
    bare, ours = cheapest([[sys.executable, "-c", BARE, projects], [*ANALYZE, projects]], home)
    costs = {"pisama-cc": ours}
    # Once each: claude-code-log keeps a cache, which would spare a second run its work.
    for peer in (peer for peer in PEERS if shutil.which(peer[0])):
        try:
            costs[peer[0]] = cost(peer, home)
        except subprocess.CalledProcessError as error:
            print(f"{peer[0]}: not measured, as it ends with code {error.returncode}")
    for name, used in costs.items():
        ratio = f"{used.cpu / bare.cpu:.1f} times json.loads"
        print(f"{megabytes(projects):.0f} MB, {name}: {ratio}, peak {used.megabytes:.0f} MB")


def one_long_session(sessions, target, longest, size=10**9):
    """The records of every top-level session, up to a length, again and again with new ids."""
    content = bytearray()
    for path in sorted(sessions.rglob("*.jsonl")):
        for line in [] if path.name.startswith("agent-") else path.read_bytes().splitlines():
            with suppress(ValueError):
                content += line + b"\n" if len(line) < longest and json.loads(line) else b""
    with target.open("wb") as stream:
        for number in range(size // len(content) + 1):
            stream.write(renamed(content, number))
    return target
