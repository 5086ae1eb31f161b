"""CPU, cores and memory of `pisama-cc analyze`, on copies of the real Claude Code sessions."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from copies import renamed, unpacked

ANALYZE = [Path(sys.executable).with_name("pisama-cc"), "analyze", "--json"]
BARE = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    for line in path.open("rb"):
        try:
            json.loads(line)
        except ValueError:
            pass
"""


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    """The peak of the largest process."""


def cost(command, home):
    """Of a whole process and its workers, with the network shut."""
    env = {"HOME": str(home), "CLAUDE_CONFIG_DIR": str(home), "PATH": os.environ["PATH"]}
    started = time.perf_counter()
    with subprocess.Popen(
        ["unshare", "-rn", *command], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        _, status, used = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 1), command
    return Cost(used.ru_utime + used.ru_stime, time.perf_counter() - started, used.ru_maxrss / 1000)


def fill(projects, source, size):
    """Adds copies of the data set until the folder holds `size` bytes of sessions."""
    first = projects / "0"
    if not first.exists():
        for path in source.glob("*/**/*.json*"):
            copy = first / str(path.relative_to(source)).removesuffix(".gz")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(unpacked(path))
    each = sum(path.stat().st_size for path in first.rglob("*.jsonl"))
    for number in range(len(list(projects.iterdir())), copies := -(-size // each)):
        shutil.copytree(first, projects / str(number), copy_function=os.link)
    return copies * each / 1e6


def run(data, published):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        projects = home / "projects"
        size = fill(projects, data / "claude-code", 300_000_000)
        pairs = [
            (cost([sys.executable, "-c", BARE, projects], home), cost([*ANALYZE, projects], home))
            for _ in range(3)
        ]
        bare, ours = map(min, zip(*pairs, strict=True))
        print(f"{size:.0f} MB: json.loads {bare.cpu:.2f} s of CPU, pisama-cc {ours.cpu:.2f} s")
        print(f"ratio {ours.cpu / bare.cpu:.2f}; cores in use {ours.cpu / ours.wall:.2f}")
        for peer in (["ccusage", "session", "--offline", "--json"], ["claude-code-log"]):
            if shutil.which(peer[0]):
                print(f"{peer[0]}: ratio {_peer(peer, projects / '0') * size / bare.cpu:.1f}")

        size = fill(projects, data / "claude-code", 3_000_000_000)
        print(f"{size:.0f} MB: peak {cost([*ANALYZE, projects], home).megabytes:.0f} MB a process")

        session = _one_long_session(projects / "0", home / "long" / "session.jsonl")
        peak = cost([*ANALYZE, session], home).megabytes
        print(f"one session of {session.stat().st_size / 1e6:.0f} MB: peak {peak:.0f} MB")


def _peer(command, sessions):
    """CPU seconds a megabyte, on one copy: these tools drop records that they have seen."""
    with tempfile.TemporaryDirectory() as folder:
        projects = Path(folder, ".claude", "projects")
        shutil.copytree(sessions, projects)
        Path(folder, "projects").symlink_to(projects)
        megabytes = sum(path.stat().st_size for path in projects.rglob("*.jsonl")) / 1e6
        return cost(command, folder).cpu / megabytes


def _one_long_session(sessions, target):
    """Every top-level session in one file, again and again, up to 1 GB."""
    files = [p for p in sorted(sessions.rglob("*.jsonl")) if not p.name.startswith("agent-")]
    lines = [line for path in files for line in path.read_bytes().splitlines() if _is_json(line)]
    content = b"\n".join(lines) + b"\n"
    target.parent.mkdir()
    with target.open("wb") as stream:
        for number in range(-(-(10**9) // len(content))):
            stream.write(renamed(content, number))
    return target


def _is_json(line):
    try:
        return bool(json.loads(line))
    except ValueError:
        return False
