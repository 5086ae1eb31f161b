"""Show which traces gained or lost a finding between two commits.

    uv run python tests/benchmarks/compare_findings.py DATA OLD [NEW] [--sets NAME,...]

Without NEW, the working tree is compared with OLD. Each commit is installed in an environment of
its own, and what it finds is kept in `.findings_cache`. The exit code is 1 if anything differs.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

from record_findings import SETS

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
RECORDER = HERE / "record_findings.py"


def git(*arguments):
    return subprocess.run(["git", *arguments], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout


def record(python, data, names, folder):
    subprocess.run([python, RECORDER, data, folder, *names], check=True)


def record_commit(revision, data, names, cache):
    """The folder with a commit's findings. Only sets that it does not hold yet are analysed."""
    commit = git("rev-parse", f"{revision}^{{commit}}").decode().strip()
    method = zlib.crc32(RECORDER.read_bytes() + bytes(data))
    folder = cache / f"{commit[:12]}-{method:08x}"
    if missing := [name for name in names if not (folder / f"{name}.json").exists()]:
        with tempfile.TemporaryDirectory() as checkout:
            subprocess.run(["tar", "-x", "-C", checkout], input=git("archive", commit), check=True)
            install = ["uv", "sync", "--quiet", "--no-default-groups", "--python", sys.executable]
            subprocess.run([*install, "--no-active"], cwd=checkout, check=True)
            record(Path(checkout, ".venv", "bin", "python"), data, missing, folder)
    return folder


def differences(old, new):
    """Lines for one trace: `-` lost, `+` gained, `~` the same event told in another way."""
    for key in sorted(old.keys() | new.keys()):
        if key not in new:
            yield f"- {headline(old[key])}"
        elif key not in old:
            yield f"+ {headline(new[key])}"
        elif old[key] != new[key]:
            changed = [field for field in old[key] if old[key][field] != new[key].get(field)]
            was = f" (was {old[key]['severity']})" if "severity" in changed else ""
            yield f"~ {headline(new[key])}{was} [{', '.join(changed)}]"


def headline(finding):
    lines = [str(item["line"]) for item in finding.get("evidence", ()) if item["line"]]
    place = f" (line {lines[0]})" if lines else ""
    return f"{finding['type']} {finding['severity']}{place}: {finding['summary'][:200]}"


def compare(name, old_folder, new_folder, least):
    """Print one set's differences, and give the number of traces that differ."""
    old, new = (
        json.loads((each / f"{name}.json").read_text()) for each in (old_folder, new_folder)
    )
    differing = 0
    for trace in sorted(old.keys() | new.keys()):
        sides = (
            {key: each for key, each in side.get(trace, {}).items() if each["severity"] >= least}
            for side in (old, new)
        )
        if lines := list(differences(*sides)):
            differing += 1
            print(f"{name}: {trace}", *lines, sep="\n  ")
    counts = (sum(map(len, side.values())) for side in (old, new))
    print(
        "{}: {} of {} traces differ; {} findings, then {}".format(
            name, differing, len(new), *counts
        )
    )
    return differing


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("old", help="a commit")
    parser.add_argument("new", nargs="?", help="a commit; the working tree by default")
    parser.add_argument("--sets", default=",".join(SETS), help=f"any of {', '.join(SETS)}")
    parser.add_argument("--min-severity", type=int, default=0, help="leave out lesser findings")
    parser.add_argument("--cache", type=Path, default=ROOT / ".findings_cache")
    arguments = parser.parse_args()
    data, names = arguments.data.resolve(), arguments.sets.split(",")
    if unknown := set(names) - set(SETS):
        parser.error(f"unknown set: {', '.join(sorted(unknown))}")

    old = record_commit(arguments.old, data, names, arguments.cache)
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.new:
            new = record_commit(arguments.new, data, names, arguments.cache)
        else:
            new = Path(scratch)
            record(sys.executable, data, names, new)
        differing = [compare(name, old, new, arguments.min_severity) for name in names]
    return int(any(differing))


if __name__ == "__main__":
    sys.exit(main())
