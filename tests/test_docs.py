"""Every example in the manual runs, every link resolves, and the reference is current."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from support.commands import ROOT, SCRIPTS, pisama

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("packages/*/README.md")])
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


def shell_examples(page):
    """Each `sh` block, and the `text` block right after it."""
    pattern = r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?"
    return re.findall(pattern, page.read_text(), re.DOTALL | re.MULTILINE)


def shows(printed, expected):
    """Whether the expected lines were printed, in order. `...` stands for anything."""
    parts = [" ".join(part.split()) for part in re.split(r"\n|\.\.\.", expected)]
    return re.search(".*?".join(map(re.escape, filter(None, parts))), " ".join(printed.split()))


@pytest.mark.slow
@each_page
def test_examples_run_and_print_what_the_page_shows(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    env = os.environ | {"PATH": f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"}

    def run(*command):
        return subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300
        )

    done = run(sys.executable, "-c", RUN_BLOCKS, *blocks(page, "python"))
    assert done.returncode == 0, done.stderr
    for block, expected in shell_examples(page):
        printed = ""
        for line in block.splitlines():
            done = run("bash", "-c", line.removeprefix("uv run "))
            assert done.returncode == line.endswith("# exits 1"), f"{line}\n{done.stderr}"
            assert not re.search("^(Traceback|error:)", done.stderr, re.MULTILINE), done.stderr
            for written in re.findall(r"(?:--html|--junit|--out|>) (\S+)", line):
                assert (tmp_path / written).stat().st_size, line
            printed += done.stdout
        assert bool(printed) == bool(expected), f"{block}needs a text block with:\n{printed}"
        assert shows(printed, expected), f"{block}printed:\n{printed}"


@pytest.mark.slow
def test_the_contributors_rule_can_be_added_as_described(tmp_path):
    text = (ROOT / "CONTRIBUTING.md").read_text()
    files = dict(re.findall(r'^```python title="(.*?)"\n(.*?)^```', text, re.DOTALL | re.MULTILINE))
    source = shutil.copytree(ROOT / "packages/pisama/src", tmp_path / "packages/pisama/src")
    with (source / "pisama/_detectors/__init__.py").open("a") as listings:
        listings.write(f"RULES.append({files.pop('the listing')})")
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    search_path = os.pathsep.join([str(source), str(ROOT / "tests"), os.environ["PYTHONPATH"]])
    command = [sys.executable, "-m", "pytest", "packages/pisama/tests"]
    env = os.environ | {"PYTHONPATH": search_path}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "6 passed" in done.stdout, done.stdout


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
