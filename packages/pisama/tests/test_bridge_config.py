"""Each option acts, is checked, and comes from a file or the environment. Chaos too."""

import asyncio
import json
import logging
import time
from datetime import timedelta
from pathlib import Path
from unittest import mock

import pytest

from pisama.agents import (
    BridgeConfig,
    ChaosConfig,
    ContextTruncation,
    DetectionBridge,
    ErrorInjection,
    LatencyInjection,
    OutputCorruption,
    ToolFailure,
    Watcher,
    configure_bridge,
    load_config,
    session_manager,
)
from support.hook_events import Host, decision, finish
from support.spans import call

PUBLISHED_DEFAULTS = ["loop", "repetition", "coordination", "cost"]


def reads(count, files=1):
    return [call("Read", "x", file_path=f"{n % files}.py") for n in range(count)]


def bash(command):
    return [call("Bash", command=command)]


def initials(host, spans):
    """For each call: `d`enied, `a`dvised on afterwards, or `q`uiet."""
    replies = [tuple(map(decision, host.play(span))) for span in spans]
    return "".join("d" if before == "deny" else after[0] for before, after in replies)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "qqaad"),
        ({"warning_threshold": 50}, "qqqqd"),
        ({"block_threshold": 45}, "qqadd"),
        ({"block_threshold": 100}, "qqaaa"),
        ({"enable_blocking": False}, "qqaaa"),
        ({"enable_recovery": False}, "qqqqd"),
        ({"loop_warn_at": 2, "loop_block_at": 3}, "qaddd"),
        ({"enabled_detectors": []}, "qqqqq"),
        ({"enabled_detectors": ["repetition"]}, "qqaad"),
        ({"disabled_detectors": ["loop"]}, "qqqqq"),
        ({"tool_patterns": ["Bash"]}, "qqqqq"),
        ({"excluded_tools": ["Read"]}, "qqqqq"),
    ],
)
def test_options_act_on_five_reads(options, expected):
    assert initials(Host(**options), reads(5)) == expected


def test_the_context_window_is_the_longest_cycle():
    assert Host(context_window=3).denied(reads(13, files=3)) == [13]
    assert Host(context_window=2).denied(reads(13, files=3)) == []


def test_an_unwatched_edit_is_still_progress():
    edit = call("Edit", "ok", file_path="0.py")
    assert Host(excluded_tools=["Edit"]).denied([*reads(4), edit, *reads(1)]) == []


def test_commands_of_ones_own():
    assert Host().denied(bash("git push --force") + bash("make deploy")) == [1]
    host = Host(allow_commands=["git push --force*"], deny_commands=["make deploy*"])
    assert host.denied(bash("git push --force") + bash("make deploy")) == [2]


def test_ask_permission_leaves_only_bounded_losses_to_the_application():
    host = Host(ask_permission=True)
    spans = bash("git push --force") + bash("rm -rf ~")
    assert [decision(host.play(span)[0]) for span in spans] == ["ask", "deny"]


@pytest.mark.parametrize(
    ("options", "lines"),
    [
        ({}, ["advised on", "refused"]),
        ({"enable_blocking": False}, ["advised on", "would refuse"]),
        ({"log_level": "warning"}, ["refused"]),
        ({"log_detections": False}, []),
    ],
)
def test_what_is_logged(options, lines, caplog):
    caplog.set_level(logging.DEBUG, "pisama")
    Host(**options).denied(reads(5))
    verbs = (line.removeprefix("Pisama: ").partition(" a call")[0] for line in caplog.messages)
    assert list(dict.fromkeys(verbs)) == lines


class Slow(Watcher):
    def before(self, span):
        time.sleep(0.005)


class Crashing(Watcher):
    def before(self, span):
        raise RuntimeError("broken")


@pytest.mark.parametrize("limit", ["detection_timeout_ms", "total_timeout_ms"])
@pytest.mark.parametrize("fail_open", [True, False])
def test_past_a_deadline_no_further_detector_runs(limit, fail_open, caplog):
    config = BridgeConfig(fail_open=fail_open, **{limit: 1})
    bridge = DetectionBridge(config, {"slow": Slow, "crashing": Crashing})
    result = finish(bridge.analyze_pre_tool({"tool_name": "Read"}))
    assert (result.timed_out, result.should_block) == (True, not fail_open)
    assert "crashing" not in caplog.text


def test_a_crashing_detector_leaves_the_others_at_work():
    assert Host({"crashing": Crashing}).denied(reads(5)) == [5]
    assert Host({"crashing": Crashing}, fail_open=False).denied(reads(1)) == [1]
    watching = Host({"crashing": Crashing}, fail_open=False, enable_blocking=False)
    assert watching.denied(reads(1)) == []


def test_session_limits():
    bridge = DetectionBridge(BridgeConfig(max_sessions=2, session_ttl_seconds=60))
    for name in "abc":
        finish(bridge.analyze_pre_tool({"session_id": name, "tool_name": "Read"}))
    assert bridge.sessions.session_count == 2
    (idle := bridge.sessions.get_or_create("c")).last_activity -= timedelta(seconds=61)
    assert bridge.sessions.get_or_create("c") is not idle
    assert configure_bridge(BridgeConfig(max_sessions=7)).sessions is session_manager
    assert session_manager.max_sessions == 7
    configure_bridge()


@pytest.mark.parametrize(
    ("make", "name", "value", "error"),
    [
        (BridgeConfig, "block_threshold", 101, ValueError),
        (BridgeConfig, "warning_threshold", "40", TypeError),
        (BridgeConfig, "detection_timeout_ms", 0, ValueError),
        (BridgeConfig, "total_timeout_ms", float("nan"), ValueError),
        (BridgeConfig, "loop_block_at", 1, ValueError),
        (BridgeConfig, "fail_open", "false", TypeError),
        (BridgeConfig, "excluded_tools", "Bash", TypeError),
        (BridgeConfig, "tool_patterns", ["("], ValueError),
        (BridgeConfig, "disabled_detectors", ["lop"], ValueError),
        (BridgeConfig, "log_level", "LOUD", ValueError),
        (BridgeConfig, "chaos", [], TypeError),
        (ChaosConfig, "experiments", ["ToolFailure"], TypeError),
        (ToolFailure, "probability", 1.5, ValueError),
        (LatencyInjection, "max_ms", 5, ValueError),
        (OutputCorruption, "corruption", "shuffle", ValueError),
        (ContextTruncation, "truncation_pct", 50, ValueError),
    ],
)
def test_a_bad_option_is_named(make, name, value, error):
    with pytest.raises(error, match=name):
        make(**{name: value})


def test_a_saved_file_loads_equal(tmp_path):
    chaos = ChaosConfig([ToolFailure(0.5, ["Bash"]), LatencyInjection(max_ms=200)], 3)
    config = BridgeConfig(30, loop_block_at=7, deny_commands=["make *"], chaos=chaos)
    config.save(path := tmp_path / "new" / "guard.json")
    assert BridgeConfig.from_file(path) == config


def test_a_file_in_sections_as_an_editor_saves_it(tmp_path):
    given = {
        "detection": {"timeout_ms": 50, "enabled_detectors": PUBLISHED_DEFAULTS},
        "session": {"ttl_seconds": 5},
        "logging": {"level": "DEBUG"},
    }
    (path := tmp_path / "guard.json").write_text(json.dumps(given), encoding="utf-8-sig")
    config = BridgeConfig.from_file(path)
    assert (config.detection_timeout_ms, config.session_ttl_seconds) == (50, 5)
    assert config.log_level == "DEBUG"
    assert config.enabled_detectors == BridgeConfig().enabled_detectors


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"fail_open": no}', "line 2"),
        ("[]", "must be a dict"),
        ('{"fail_open": 1}', "fail_open"),
        ('{"fail_opne": true}', "'fail_opne' is no option; did you mean 'fail_open'"),
        ('{"version": 3}', "version is 3"),
        ('{"version": 2, "enabled_detectors": ["cost"]}', "'cost' cannot run"),
        ('{"enabled_detectors": ["lop"]}', "did you mean 'loop'"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, text, cause):
    (path := tmp_path / "guard.json").write_text(text)
    with pytest.raises(ValueError, match=rf"guard\.json: .*{cause}"):
        load_config(path)


def test_the_first_source_that_exists_wins(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PISAMA_WARNING_THRESHOLD", "11")
    monkeypatch.setenv("PISAMA_FAIL_OPEN", "False")
    assert load_config() == BridgeConfig(11, fail_open=False)
    assert load_config(use_env=False) == BridgeConfig()
    BridgeConfig(12).save(tmp_path / ".pisama" / "agent_sdk_config.json")
    assert load_config() == BridgeConfig(12)
    with pytest.raises(FileNotFoundError, match=r"absent\.json"):
        load_config(tmp_path / "absent.json")
    BridgeConfig(13).save(named := tmp_path / "named.json")
    monkeypatch.setenv("PISAMA_CONFIG_PATH", str(named))
    assert load_config() == BridgeConfig(13)
    BridgeConfig(14).save(given := tmp_path / "given.json")
    assert load_config(given) == BridgeConfig(14)
    monkeypatch.setenv("PISAMA_TIMEOUT_MS", "soon")
    with pytest.raises(ValueError, match="PISAMA_TIMEOUT_MS"):
        BridgeConfig.from_env()


@pytest.mark.parametrize(
    ("words", "expected"), [("1 true TRUE yes On", True), ("0 false False no OFF", False)]
)
def test_the_usual_spellings_of_a_flag(words, expected, monkeypatch):
    for word in words.split():
        monkeypatch.setenv("PISAMA_ENABLE_BLOCKING", word)
        assert BridgeConfig.from_env().enable_blocking is expected
    monkeypatch.setenv("PISAMA_ENABLE_BLOCKING", "ture")
    with pytest.raises(ValueError, match=r"PISAMA_ENABLE_BLOCKING.*'ture'"):
        BridgeConfig.from_env()


@pytest.mark.parametrize("option", ["enabled_detectors", "disabled_detectors"])
def test_naming_a_rule_that_cannot_run_live_is_an_error(option):
    said = f"{option}: The detector 'cost' cannot run before a call.*; it runs on a stored trace"
    with pytest.raises(ValueError, match=said):
        BridgeConfig(**{option: PUBLISHED_DEFAULTS[::-1]})


def test_only_what_the_user_set_is_saved(tmp_path):
    config = BridgeConfig(40, context_window=10)
    config.fail_open = False
    config.deny_commands.append("make *")
    config.save(path := tmp_path / "guard.json")
    assert json.loads(path.read_text()) == {
        "version": 2,
        "warning_threshold": 40,
        "fail_open": False,
        "context_window": 10,
        "deny_commands": ["make *"],
    }
    assert BridgeConfig.from_file(path) == config


def saved_by_1_0(folder, **changes):
    stored = json.loads(Path(__file__).with_name("fixtures").joinpath("guard-1.0.json").read_text())
    (path := folder / "guard.json").write_text(json.dumps(stored | changes))
    return BridgeConfig.from_file(path)


@pytest.mark.parametrize(
    ("stored", "today"),
    [
        ({}, {}),
        ({"enable_telemetry": True, "telemetry_host": "https://example.com"}, {}),
        ({"context_window": 12, "fail_open": False}, {"context_window": 12, "fail_open": False}),
        ({"enabled_detectors": PUBLISHED_DEFAULTS}, {}),
        ({"enabled_detectors": ["loop", "cost", "routing"]}, {"enabled_detectors": ["loop"]}),
        ({"enabled_detectors": ["cost"]}, {}),
        ({"enabled_detectors": []}, {"enabled_detectors": []}),
        ({"disabled_detectors": ["routing", "loop"]}, {"disabled_detectors": ["loop"]}),
    ],
)
def test_a_file_saved_by_1_0_opens_with_its_choices_and_todays_defaults(tmp_path, stored, today):
    config = saved_by_1_0(tmp_path, **stored)
    assert config == BridgeConfig(**today)
    config.save(path := tmp_path / "again.json")
    assert json.loads(path.read_text()) == {"version": 2, **today}


def test_a_value_written_by_hand_is_meant_even_if_it_was_a_default(tmp_path):
    (path := tmp_path / "guard.json").write_text('{"context_window": 10}')
    assert BridgeConfig.from_file(path).context_window == 10


def test_chaos_stops_at_its_limit_and_is_no_cascade():
    chaos = ChaosConfig([ErrorInjection(tools=["Read"], error_code=503)], safety_max_affected=6)
    host = Host(chaos=chaos)
    assert "error 503" in host.play(reads(1)[0])[0]["systemMessage"]
    assert initials(host, bash("ls") + reads(7, files=7)) == "qdddddqq"
    chaos.reset()
    assert chaos.is_active


@pytest.mark.parametrize(
    "chaos",
    [
        ChaosConfig([ToolFailure(probability=0)]),
        ChaosConfig([ToolFailure(agents=["reviewer"])]),
        ChaosConfig([ToolFailure()], enabled=False),
    ],
)
def test_chaos_that_does_not_apply(chaos):
    assert Host(chaos=chaos).denied(reads(1)) == []


def test_latency_delays_the_call():
    host = Host(chaos=ChaosConfig([LatencyInjection(min_ms=250, max_ms=250)]))
    with mock.patch.object(asyncio, "sleep") as sleep:
        assert host.denied(reads(1)) == []
    sleep.assert_awaited_once_with(0.25)


def test_corruption_and_truncation_change_what_the_detectors_see():
    host = Host(chaos=ChaosConfig([ContextTruncation(), OutputCorruption(corruption="empty")]))
    assert host.play(call("Write", "done", file_path="a", content="x" * 200)) == ({}, {})
    (span,) = host.bridge.sessions.get_context("session")["recent_spans"]
    assert (span.input_data, span.output_text) == ({"file_path": "a", "content": "x" * 100}, "")
