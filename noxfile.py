"""`uv run nox` runs every check; `uv run nox -s tests-3.12 -- -k loop` runs a part.

What needs a Python, a browser or a coding agent that this machine lacks is skipped, and named at
the end. With the variable `CI` set, a skip is a failure.
"""

import glob
import os
import shutil
import subprocess
import sys

import nox


def is_installed(version):
    command = ["uv", "python", "find", "--no-project", version]
    return subprocess.run(command, capture_output=True).returncode == 0


nox.options.default_venv_backend = "uv"
IN_CI = bool(os.environ.get("CI"))
SUPPORTED = nox.project.python_versions(nox.project.load_toml("packages/pisama/pyproject.toml"))
PYTHONS = [version for version in SUPPORTED if is_installed(version)]
if not PYTHONS:
    sys.exit(f"Pisama needs one of Python {', '.join(SUPPORTED)}: run `uv python install 3.12`.")
# Slow tests, such as those that start Claude Code or a browser, run on one version.
# Harbor needs 3.12.
FULL_PYTHON = "3.12" if "3.12" in PYTHONS else PYTHONS[-1]
PYTEST = ("pytest", "--quiet", "--numprocesses=auto", *(["--no-skips"] if IN_CI else []))
# The oldest Python runs the quick tests once, in `lowest`.
TESTED = [version for version in PYTHONS if version == FULL_PYTHON or version != PYTHONS[0]]
nox.options.sessions = [
    "lint",
    *(f"tests-{version}" for version in TESTED),
    *("lowest", "packaging", "skipped"),
]
QUICK = ("-m", "not packaging and not slow", "--ignore=tests/test_harbor_models.py")


def install(session, *groups):
    session.run_install(
        *("uv", "sync", "--quiet", "--compile-bytecode", "--no-default-groups"),
        *(f"--group={group}" for group in groups),
        f"--python={session.virtualenv.location}",
        env={"UV_PROJECT_ENVIRONMENT": session.virtualenv.location},
    )


@nox.session(python=PYTHONS[0])
def lint(session):
    install(session, "lint", "test", "nli", "frameworks")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports")


@nox.session(python=PYTHONS)
def tests(session):
    if session.python == FULL_PYTHON:
        install(session, "test", "harbor", "frameworks")
        session.run(*PYTEST, "-m", "not packaging", *session.posargs)
    else:
        install(session, "test")
        session.run(*PYTEST, *QUICK, *session.posargs)


@nox.session(python=PYTHONS[0])
def lowest(session):
    """Run the quick tests with each of our dependencies at its lower bound."""
    pins = f"{session.virtualenv.location}/lowest.txt"
    session.run_install(
        *("uv", "pip", "compile", "--quiet", "--no-deps", "--resolution=lowest-direct"),
        *(f"--extra={extra}" for extra in ("agents", "claude", "dask", "server")),
        *("packages/pisama/pyproject.toml", f"--output-file={pins}", "--upgrade"),
    )
    with open(pins, "a") as listed:
        listed.write("mcp<2\n")  # The oldest claude-agent-sdk needs this, and does not say so.
    packages = (f"--editable={folder}" for folder in glob.glob("packages/*"))
    # As overrides, since some tools of the tests ask for later versions.
    session.install(
        "--quiet", "--compile-bytecode", f"--override={pins}", "--group=test", *packages
    )
    session.run(*PYTEST, *QUICK, *session.posargs)


@nox.session(python=FULL_PYTHON)
def packaging(session):
    """Install each package alone, from wheels and from a git URL, with uv and with pip."""
    install(session, "test")
    session.run(*PYTEST, "-m", "packaging", "tests/test_packaging.py", *session.posargs)


@nox.session(python=FULL_PYTHON)
def nli(session):
    """Fetch the entailment model (380 MB), and try the self-check with it."""
    install(session, "test", "nli")
    session.run("pisama", "nli", "download")
    session.run("pytest", "--quiet", "tests/nli/real_model.py", *session.posargs)


@nox.session(python=False)
def skipped(session):
    """Say what the other sessions could not run on this machine."""
    gaps = [
        f"the tests on Python {version}; `uv python install {version}` provides it"
        for version in SUPPORTED
        if version not in PYTHONS
    ]
    if FULL_PYTHON in ("3.10", "3.11"):
        gaps.append("the tests against the models of Harbor and ATIF, which need Python 3.12")
    if not (shutil.which("chromium") or shutil.which("google-chrome")):
        gaps.append("the browser tests; they need `chromium` or `google-chrome` on PATH")
    for program, package in (("codex", "@openai/codex"), ("gemini", "@google/gemini-cli")):
        if not shutil.which(program):
            gaps.append(f"the guard's tests in `{program}`; npm has it as {package}")
    for gap in gaps:
        session.warn(f"Skipped {gap}")
    if gaps:
        (session.error if IN_CI else session.skip)("not everything ran; see the lines above")
    session.log("Nothing was skipped.")
