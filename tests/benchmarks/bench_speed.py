"""CPU and memory of `pisama-cc` on real Claude Code sessions: a first run, and a second one.

ccusage is shown beside it if it is on PATH.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from copies import renamed, unpacked

PISAMA_CC = Path(sys.executable).with_name("pisama-cc")
ANALYZE = [PISAMA_CC, "analyze", "--json"]
INSIGHTS = [PISAMA_CC, "insights", "--json"]
CCUSAGE = ["ccusage", "claude", "session", "--offline", "--json"]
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
_RUNS = ("first run", "second run")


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


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*.jsonl")) / 1e6


def add_copy(source, projects, number):
    """Each copy is a year earlier, so that its steps are counted as new ones."""
    for path in source.glob("*/**/*.json*"):
        project, *rest = path.relative_to(source).parts
        copy = projects / f"{project}{'-' * number}" / "/".join(rest).removesuffix(".gz")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(unpacked(path).replace(b':"2026-', b':"%d-' % (2026 - number)))


def first_and_second(command, home):
    shutil.rmtree(home / ".cache" / "pisama" / "results-v1", ignore_errors=True)
    return cost(command, home), cost(command, home)


def run(data, published):
    source = data / "claude-code-wild" / "projects"
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        projects = home / ".claude" / "projects"
        add_copy(source, projects, 0)
        cpu(projects, home)
        memory(source, projects, home)
        shutil.rmtree(projects)
        long_sessions(data / "claude-code", home)


def cpu(projects, home, rounds=3):
    """Each command's best run. They take turns, so that a busy spell hits all alike."""
    ours = {
        "analyze, one worker": [*ANALYZE, "--workers", "1", projects],
        "analyze": [*ANALYZE, projects],
        "insights": [*INSIGHTS, projects],
    }
    others = {
        "json.loads": [sys.executable, "-c", BARE, projects],
        "pisama-cc --help": [PISAMA_CC, "--help"],
        **({"ccusage": CCUSAGE} if shutil.which(CCUSAGE[0]) else {}),
    }
    costs = defaultdict(list)
    for _ in range(rounds):
        for name, command in others.items():
            costs[name].append(cost(command, home))
        for name, command in ours.items():
            for which, used in zip(_RUNS, first_and_second(command, home), strict=True):
                costs[f"{name}, {which}"].append(used)
    best = {name: min(each) for name, each in costs.items()}
    print(f"{megabytes(projects):.0f} MB")
    for name, used in best.items():
        ratio = f"{used.cpu / best['json.loads'].cpu:.2f} times json.loads"
        print(f"{name}: {used.cpu:.2f} s of CPU, {ratio}, peak {used.megabytes:.0f} MB")
    for which in _RUNS:
        ratio = best[f"insights, {which}"].cpu / best[f"analyze, {which}"].cpu
        print(f"insights, {which}: {ratio:.2f} times analyze")


def memory(source, projects, home):
    for copies in (range(0), range(1, 10)):
        for number in copies:
            add_copy(source, projects, number)
        for command in (ANALYZE, INSIGHTS):
            first, second = first_and_second([*command, projects], home)
            kept = sum(path.stat().st_size for path in home.rglob("results.sqlite")) / 1e6
            print(
                f"{megabytes(projects):.0f} MB, {command[1]}: peak {first.megabytes:.0f} MB a "
                f"process; second run {second.megabytes:.0f} MB, {second.cpu:.1f} s of CPU; "
                f"cache {kept:.0f} MB"
            )


def long_sessions(sessions, home):
    for name, longest in (("all records", sys.maxsize), ("small ones", _SMALL_RECORD_BYTES)):
        session = one_long_session(sessions, home / "long.jsonl", longest)
        size, peak = session.stat().st_size / 1e6, cost([*ANALYZE, session], home).megabytes
        print(f"one session of {size:.0f} MB, {name}: peak {peak:.0f} MB, {peak / size:.0%}")


def one_long_session(sessions, target, longest, size=10**9):
    """The records of every top-level session, up to a length, again and again with new ids."""
    content = bytearray()
    for path in sorted(sessions.glob("*/**/*.jsonl*")):
        for line in [] if path.name.startswith("agent-") else unpacked(path).splitlines():
            with suppress(ValueError):
                content += line + b"\n" if len(line) < longest and json.loads(line) else b""
    with target.open("wb") as stream:
        for number in range(size // len(content) + 1):
            stream.write(renamed(content, number))
    return target
