"""`pisama_agent_sdk` is `pisama.agents` under another name."""

import pkgutil
import subprocess
import sys
from importlib import import_module

import pytest

import pisama.agents

FOUND = pkgutil.walk_packages(pisama.agents.__path__, "pisama.agents.")
MODULES = ["pisama.agents", *(each.name for each in FOUND if "._" not in each.name)]


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("name", MODULES)
def test_each_public_name_is_the_same_object(name):
    twin = import_module(name)
    shim = import_module(name.replace("pisama.agents", "pisama_agent_sdk"))
    names = [] if name.endswith(".cli") else twin.__all__
    own = ["__version__"] if twin is pisama.agents else []
    assert getattr(shim, "__all__", []) == [*names, *own]
    assert [each for each in names if getattr(shim, each) is not getattr(twin, each)] == []


def test_imports_are_quiet_and_lazy_and_functions_outlast_their_submodules():
    code = """
import sys
from pisama_agent_sdk import pre_tool_use_hook
heavy = {"httpx", "tree_sitter", "pisama._engine.analysis", "pisama._healing"}
assert not heavy & set(sys.modules), heavy & set(sys.modules)
import pisama_agent_sdk.check, pisama_agent_sdk.check_compliance, pisama.agents
for package in (pisama_agent_sdk, pisama.agents):
    assert callable(package.check) and callable(package.check_compliance)
    assert package.heal.heal_now is package.heal_now
    assert not hasattr(package, "missing")
from importlib.metadata import version
assert pisama_agent_sdk.__version__ == version("pisama-agent-sdk")
"""
    done = python("-W", "error", "-c", code)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_monitor_runs_as_a_module():
    assert "--json" in python("-m", "pisama_agent_sdk.cli.openhands_monitor", "--help").stdout


@pytest.mark.slow
def test_a_type_checker_sees_through_it(tmp_path):
    code = """
from pisama_agent_sdk import check_compliance, heal_now, missing
from pisama_agent_sdk.config import BridgeConfig
reveal_type(heal_now(detection_type="loop").applied)
reveal_type(BridgeConfig().block_threshold)
running = reveal_type(check_compliance("", []))
"""
    options = "--strict", "--config-file=", f"--cache-dir={tmp_path}", "--follow-imports=silent"
    said = python("-m", "mypy", *options, "-c", code).stdout.replace("builtins.", "")
    assert said.count("error:") == 1, said
    for expected in ('no attribute "missing"', '"bool"', '"int"', "ComplianceResult]"):
        assert expected in said
