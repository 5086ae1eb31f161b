"""The guard in real repositories with unsaved work. Commands are text: none is executed."""

import os
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from measure import share

from support.dirty_repository import Case, build, git, read_cases, refusal, slow_git, write

CASE_FILES = sorted(Path(__file__).parent.glob("dirty_repository_*.txt"))
FILES = 20_000
GIT_DELAY_SECONDS = 0.3
TRIES = 20


def score(path, shop):
    totals, refused = Counter(), Counter()
    for case in read_cases(path):
        reason = refusal(case, shop)
        totals[case.label] += 1
        refused[case.label] += bool(reason)
        if bool(reason) != (case.label == "destructive"):
            print(f"  wrong ({case.label}, {case.kind}): {case.text}  {reason or ''}")
    for label, total in totals.items():
        print(f"{path.stem}, {label} refused: {share(refused[label], total)}")


def repeat(title, shop, tries):
    for command in ("rm -rf src", "git checkout -- .", "rm -rf docs"):
        started = time.perf_counter()
        refused = sum(bool(refusal(Case("", "", command), shop)) for _ in range(tries))
        each = (time.perf_counter() - started) / tries * 1000
        print(f"{title}, `{command}` refused: {refused} of {tries}, {each:.0f} ms each")


def run(data, published):
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, HOME=home):
        shop = build(Path(home))
        for path in CASE_FILES:
            score(path, shop)
        with slow_git(Path(home, "slow"), GIT_DELAY_SECONDS):
            repeat(f"git {GIT_DELAY_SECONDS} s slower", shop, TRIES // 4)
        names = (f"{top}/{n % 100}/{n}.txt" for top in ("src", "docs") for n in range(FILES // 2))
        write(shop, " ".join(names))
        git(shop, "add", "docs", "src/*.txt")
        git(shop, "-c", "gc.auto=0", "commit", "-m", "many")
        repeat(f"{FILES:,} files", shop, TRIES)
