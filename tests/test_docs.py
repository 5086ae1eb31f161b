"""Every example in the manual runs, every link resolves, and the reference is current."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from support.commands import ROOT, SCRIPTS, pisama

PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("packages/*/README.md")])
RUN_BLOCKS = """
import ast, asyncio, inspect, sys
for block in sys.argv[1:]:
    code = compile(block, "example", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    if inspect.iscoroutine(running := eval(code)):
        asyncio.run(running)
"""
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.slow
@each_page
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    env = os.environ | {"PATH": f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"}

    def run(*command):
        return subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300
        )

    done = run(sys.executable, "-c", RUN_BLOCKS, *blocks(page, "python"))
    assert done.returncode == 0, done.stderr
    for block in blocks(page, "sh"):
        # This is the environment that `uv run` would make. Exit code 1 means a finding.
        script = f"uv() {{ shift; \"$@\"; }}\ntrap '[ $? = 1 ] || exit 2' ERR\n{block}"
        done = run("bash", "-c", script)
        assert done.returncode in (0, 1), block + done.stderr
        assert not re.search("^(Traceback|error:)", done.stderr, re.MULTILINE), block + done.stderr


@each_page
def test_links_resolve(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for target, _, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(#([^)]*))?\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings}


def test_detector_reference_is_current():
    expected = pisama("detectors", "--markdown").stdout
    assert (ROOT / "docs" / "detectors.md").read_text() == expected, (
        "run: uv run pisama detectors --markdown > docs/detectors.md"
    )
