"""Each package installs alone, outside the checkout, and does its main job."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from support.commands import ROOT

pytestmark = pytest.mark.packaging

GUARD = """
import asyncio, importlib.util
from {module} import pre_tool_use_hook
call = dict(session_id="s", tool_name="Bash", tool_input=dict(command="mkfs.ext4 /dev/sda1"))
reply = asyncio.run(pre_tool_use_hook(call, "1", None))
print(reply["hookSpecificOutput"]["permissionDecision"], end=" ")
print("with" if importlib.util.find_spec("claude_agent_sdk") else "without", "the SDK")
"""
TYPED = """
from pisama_detectors import detect_hallucination
print(detect_hallucination("The build took 90 seconds.", ["The build took 12 seconds."]).detected)
"""
SHIM = ["python", "-c", GUARD.format(module="pisama_agent_sdk")]
JOBS = {
    "pisama": (["pisama", "analyze", ROOT / "examples" / "trajectory.json", "--json"], '"atif"'),
    "pisama[agents]": (["python", "-c", GUARD.format(module="pisama.agents")], "deny without"),
    "pisama-claude-code": (["pisama-cc", "demo", "--html", "report.html"], "write_conflict"),
    "pisama-detectors": (["python", "-c", TYPED], "True"),
    "pisama-agent-sdk": (SHIM, "deny without"),
    "pisama-agent-sdk[claude]": (SHIM, "deny with the"),
    "pisama-agent-sdk[evaluator]": (SHIM, "deny without"),
}
CASES = [("uv", name) for name in JOBS] + [("pip", name) for name in JOBS if "[" not in name]


def shell(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
    return done


def must(*command, cwd):
    done = shell(*command, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own, with its wheels in dist/."""
    copy = tmp_path_factory.mktemp("repository")
    for name in must("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    must("git", "init", cwd=copy)
    must("git", "add", ".", cwd=copy)
    must("git", "-c", "user.name=CI", "-c", "user.email=ci@localhost", "commit", "-m.", cwd=copy)
    must("uv", "build", "--all-packages", cwd=copy)
    return copy


def requirement(name, source, repository):
    package = name.partition("[")[0]
    if source == "git":
        return f"{name} @ git+{repository.as_uri()}#subdirectory=packages/{package}"
    (wheel,) = repository.glob(f"dist/{package.replace('-', '_')}-*.whl")
    return f"{name} @ {wheel.as_uri()}"


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize(("installer", "name"), CASES)
def test_installs_alone_and_does_its_job(repository, tmp_path, installer, name, source):
    wanted = [requirement(name, source, repository)]
    if name.startswith("pisama-") and (installer, source) != ("uv", "git"):
        wanted.append(requirement("pisama", source, repository))
    python = tmp_path / "venv" / "bin" / "python"
    must("uv", "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    if installer == "uv":
        must("uv", "pip", "install", "--python", python, *wanted, cwd=tmp_path)
    else:
        pip = (sys.executable, "-m", "pip", "--python", python)
        must(*pip, "install", "--no-compile", *wanted, cwd=tmp_path)

    listed = json.loads(must("uv", "pip", "list", "-p", python, "--format=json", cwd=tmp_path))
    ours = {each["name"] for each in listed if each["name"].startswith("pisama")}
    assert ours == {"pisama", name.partition("[")[0]}
    (program, *arguments), expected = JOBS[name]
    assert expected in shell(python.with_name(program), *arguments, cwd=tmp_path).stdout


def test_the_readmes_lines_install_the_tools_and_switch_the_guard_on(repository, tmp_path):
    tools = (f"UV_TOOL_DIR={tmp_path}/tools", f"UV_TOOL_BIN_DIR={tmp_path}/bin")
    for package in ("pisama", "pisama-claude-code"):
        url = f"git+{repository.as_uri()}#subdirectory=packages/{package}"
        must("env", *tools, "uv", "tool", "install", "-p", sys.executable, url, cwd=tmp_path)
    as_a_new_user = ("env", "-i", f"HOME={tmp_path}", f"PATH={tmp_path}/bin:{os.defpath}")
    must(*as_a_new_user, "pisama", "guard", "install", "claude-code", cwd=tmp_path)
    assert "the hook answers" in must(*as_a_new_user, "pisama", "guard", "status", cwd=tmp_path)
    assert "write_conflict" in must(*as_a_new_user, "pisama-cc", "demo", cwd=tmp_path)


def test_each_wheel_carries_its_licence_and_types(repository):
    licences = {}
    for wheel in repository.glob("dist/*.whl"):
        package = wheel.name.partition("-")[0]
        with zipfile.ZipFile(wheel) as archive:
            assert f"{package}/py.typed" in archive.namelist()
            (licence,) = (name for name in archive.namelist() if name.endswith("/LICENSE"))
            licences[package] = archive.read(licence)
    mit, busl = ((ROOT / "LICENSES" / name).read_bytes() for name in ("MIT.txt", "BUSL-1.1.txt"))
    assert licences == {
        "pisama": mit,
        "pisama_agent_sdk": mit,
        "pisama_claude_code": mit,
        "pisama_detectors": busl,
    }
