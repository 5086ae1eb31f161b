"""`uv run nox` runs every check; `uv run nox -s tests-3.12 -- -k loop` runs a part."""

import nox

nox.options.default_venv_backend = "uv"
PYTHONS = nox.project.python_versions(nox.project.load_toml("packages/pisama/pyproject.toml"))
# The tests that start Claude Code, a browser or a cluster run on this version alone.
FULL_PYTHON = "3.12"


def install(session, *groups):
    session.run_install(
        *("uv", "sync", "--quiet", "--compile-bytecode", "--no-default-groups"),
        *(f"--group={group}" for group in groups),
        f"--python={session.virtualenv.location}",
        env={"UV_PROJECT_ENVIRONMENT": session.virtualenv.location},
    )


@nox.session(python=PYTHONS[0])
def lint(session):
    install(session, "lint", "test")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports")


@nox.session(python=PYTHONS)
def tests(session):
    full = session.python == FULL_PYTHON
    install(session, "test", *(["harbor"] if full else []))
    marks = "not packaging" if full else "not packaging and not slow"
    session.run("pytest", "--quiet", "--numprocesses=auto", "-m", marks, *session.posargs)


@nox.session(python=FULL_PYTHON)
def packaging(session):
    """Install each package alone, from wheels and from a git URL, with uv and with pip."""
    install(session, "test")
    session.run("pytest", "--quiet", "--numprocesses=auto", "-m", "packaging", *session.posargs)
