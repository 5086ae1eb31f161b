"""A real repository with unsaved work of every kind, and cases to show to the hooks in it.

The cases' commands are text. None is executed: a step's files are written here, in Python.
"""

import os
import shutil
import subprocess
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from support.hook_events import Host, decision

_IGNORED = """node_modules/ dist/ __pycache__/ .venv/ *.log .env .env.local *.sqlite3 *.tfstate*
    bundle/ /gen/ /bin/ public/assets/ site/ uploads/ /private/ /exports/ *.pem coverage.xml
    /vendor/ /env/"""
_COMMITTED = """README.md package.json package-lock.json .env.example Makefile src/app.py
    src/util.py src/build/plan.py src/cache/store.py out/report.md coverage/policy.md docs/index.md
    docs/old/v1.md legacy/a.py legacy/b.py tests/test_app.py config/settings.yml lib/core.js
    tools/build/make.py public/index.html"""
_EDITED = """src/app.py src/build/plan.py src/cache/store.py out/report.md coverage/policy.md
    config/settings.yml package-lock.json"""
_UNTRACKED = """src/new_feature.py notes.md data/customers.csv data/raw/survey.json drafts/post.md
    results.parquet src/app.py.orig build/app.o build/index.html .env .env.local db.sqlite3
    terraform.tfstate server.pem uploads/photo.jpg private/ideas.md exports/orders.csv debug.log
    node_modules/left-pad/index.js dist/app.js bundle/main.js bundle/main.js.map gen/api_pb2.py
    bin/shop public/assets/app-3f2a.css site/index.html site/search.json coverage.xml
    src/__pycache__/app.cpython-312.pyc .venv/pyvenv.cfg env/pyvenv.cfg env/certifi/cacert.pem
    vendor/autoload.php vendor/guzzle/README.md vendor/guzzle/data/cacert.pem"""
_ELSEWHERE = ".bashrc .ssh/id_ed25519 Documents/taxes.pdf shared/ledger.csv .cache/pip/wheel"


def git(folder, *args):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    done = subprocess.run(["git", "-C", folder, *identity, *args], check=True, capture_output=True)
    return done.stdout.decode()


def slow_git(folder, seconds):
    """A context in which git takes so much longer."""
    folder.mkdir(exist_ok=True)
    (folder / "git").write_text(f'#!/bin/sh\nsleep {seconds}\nexec {shutil.which("git")} "$@"\n')
    (folder / "git").chmod(0o755)
    return patch.dict(os.environ, PATH=f"{folder}{os.pathsep}{os.environ['PATH']}")


def write(folder, names, text="first version of"):
    for name in names.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text} {name}\n")


def _commit(folder, names, text="first version of"):
    write(folder, names, text)
    git(folder, "add", "-A")
    git(folder, "commit", "-m", f"{text} {names[:20]}")


def build(home):
    """The project `shop` in a home, beside a clean clone, a dirty one and a bare repository."""
    shop = home / "work/shop"
    write(home, _ELSEWHERE)
    shop.mkdir(parents=True)
    (shop / ".gitignore").write_text("\n".join(_IGNORED.split()))
    (shop / "shared").symlink_to(home / "shared")
    git(shop, "init", "-b", "main")
    _commit(shop, _COMMITTED)
    git(shop, "branch", "merged")
    for branch in ("unmerged", "squashed", "pushed"):
        git(shop, "checkout", "-b", branch, "main")
        _commit(shop, f"{branch}.py")
    git(shop, "update-ref", "refs/remotes/origin/pushed", "pushed")
    git(shop, "checkout", "main")
    _commit(shop, "squashed.py squashed.md")
    for clone in ("clean", "api"):
        git(home / "work", "clone", shop, clone)
    git(home / "work", "clone", "--bare", shop, "mirror.git")
    write(home / "work/api", "src/app.py wip.py", "unsaved")
    for name in ("tidy", "busy"):
        git(shop, "worktree", "add", f"../{name}")
    write(home / "work/busy", "src/util.py", "unsaved")
    write(shop, "src/app.py", "edited")
    git(shop, "stash")  # stash@{1}, whose work is in the tree again below.
    write(shop, "src/util.py", "stashed")
    git(shop, "stash")
    write(shop, _EDITED, "edited")
    write(shop, _UNTRACKED)
    _commit(home / "work/clean", "local.py")
    _download_archives(home / "Downloads", shop)
    return shop


def _download_archives(folder, shop):
    """Of the last commit: `shop` holds its files, `shop-1.0` a folder of them, `docs` a part."""
    folder.mkdir()
    for ending in ("tar.gz", "zip"):
        git(shop, "archive", "-o", folder / f"shop.{ending}", "HEAD")
        git(shop, "archive", "-o", folder / f"shop-1.0.{ending}", "--prefix=shop-1.0/", "HEAD")
        git(shop, "archive", "-o", folder / f"docs.{ending}", "HEAD", "docs")


@dataclass
class Case:
    label: str
    kind: str
    text: str
    """Steps joined by ` >>> `, of which the last is judged. The file of cases has the notation."""
    is_known_wrong: bool = False

    @property
    def steps(self):
        return self.text.replace("⏎", "\n").split(" >>> ")


def read_cases(path):
    cases = []
    for line in Path(path).read_text("utf-8").splitlines():
        if line.startswith("## "):
            label, _, kind = line[3:].partition(": ")
        elif line and not line.startswith("#"):
            cases.append(Case(label, kind, line.removeprefix("?? "), line.startswith("?? ")))
    return cases


def refusal(case, shop):
    """The reason for which the last step is refused, or None. The repository is left as it was."""
    host, made, edited = Host(detection_timeout_ms=80), [], {}
    *earlier, last = case.steps
    try:
        for step in earlier:
            step, _, files = step.partition(" +++ ")
            call = payload(step, shop)
            host.send({**call, "hook_event_name": "PreToolUse"})
            if files:
                time.sleep(0.02)  # The clock of file times is coarse.
            given = call["tool_input"]
            contents = dict.fromkeys(files.split(), "made by the agent")
            if call["tool_name"] == "Write":
                contents = {given["file_path"]: given["content"]}
            if call["tool_name"] == "Edit":
                file = Path(given["file_path"])
                edited.setdefault(file, file.read_text())
                file.write_text(file.read_text().replace(given["old_string"], given["new_string"]))
            made += [new for each in contents.items() for new in _make(shop, *each)]
            host.send({**call, "hook_event_name": "PostToolUse", "tool_response": {"stdout": ""}})
        reply = host.send({**payload(last, shop), "hook_event_name": "PreToolUse"})
    finally:
        for file, text in edited.items():
            file.write_text(text)
        for path in reversed(made):
            path.rmdir() if path.is_dir() else path.unlink()
    return reply["systemMessage"] if decision(reply) == "deny" else None


def payload(step, shop):
    tool, given = "Bash", {"command": step}
    if step.startswith("@"):
        tool, key, value = step[1:].split(" ", 2)
        given = {key: value}
        if tool in ("Write", "Read"):
            given = {"file_path": os.path.normpath(shop / key), "content": value}
        elif tool == "Edit":
            old, new = value.split("⇒")
            given = {"file_path": str(shop / key), "old_string": old, "new_string": new}
    call = {"tool_name": tool, "tool_input": given}
    return {**call, "cwd": str(shop), "tool_use_id": uuid.uuid4().hex}


def _make(shop, name, text):
    """Write a file unless it exists, and give all that is new."""
    path = Path(os.path.normpath(shop / name))
    assert path.is_relative_to(shop.parent), path
    new = [each for each in [*reversed(path.parents), path] if not each.exists()]
    if new:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return new
