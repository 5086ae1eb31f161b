import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama import ScrubReport, analyze, scrub_file, scrub_trace
from support.commands import looping, pisama, save


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("write to a.b@example.com today", "write to <email> today"),
        ("eyJhbGciOiJI.eyJzdWIiOiIx.c2lnbmF0dXJl", "<jwt>"),
        ("sent Bearer abc123def456ghi", "sent <auth>"),
        ("postgres://app:hunter2@db/main", "postgres://<auth>@db/main"),
        ("ghp_" + "a1B2" * 9, "<token>"),
        ("AKIAIOSFODNN7EXAMPLE", "<token>"),
        ("-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----", "<token>"),
        ("export DB_PASSWORD=hunter2", "export DB_PASSWORD=<redacted>"),
        ('{"api_key": "abcdef"}', '{"api_key": "<redacted>"}'),
        ("4111 1111 1111 1111", "<card>"),
        ("078-05-1120", "<ssn>"),
        ("call (415) 555-0132", "call <phone>"),
        ("from 203.0.113.7.", "from <ip>."),
    ],
)
def test_secrets_are_masked(text, masked):
    assert scrub_trace(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01T10:00:00.123Z",
        "550e8400-e29b-41d4-a716-446655440000",
        "react@18.2.0 and version 1.2.3",
        "the token is checked by basic validation",
        "task-runner-configuration-file",
        "password=$DB_PASSWORD",
    ],
)
def test_look_alikes_stay(text):
    assert scrub_trace(text) == text


def test_keys_that_name_a_secret_are_redacted_and_counted():
    data = {"Authorization": "x", "input_tokens": 5, "to": ["a@example.com"]}
    before, report = copy.deepcopy(data), ScrubReport()
    assert scrub_trace(data, report) == {
        "Authorization": "<redacted>",
        "input_tokens": 5,
        "to": ["<email>"],
    }
    assert (data, report.total, report.sensitive_keys_redacted) == (before, 2, 1)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(["token=", "a@b.co", "1234", "Bearer ", "abcd", " ", '"', "\n"])))
def test_masking_twice_changes_nothing(parts):
    once = scrub_trace("".join(parts))
    assert scrub_trace(once) == once


def test_a_scrubbed_copy_gives_the_same_finding(tmp_path):
    source = save(tmp_path / "run.json", looping(content="mail a@example.com"))
    assert "8 <email>" in pisama("scrub", source).stdout
    assert "example.com" not in (tmp_path / "run.scrubbed.json").read_text()
    assert analyze(tmp_path / "run.scrubbed.json").issues[0].id == analyze(source).issues[0].id


def test_lines_keep_their_numbers(tmp_path):
    (tmp_path / "in.jsonl").write_text('{"a": 1}\n\n{broken a@example.com\n{"token": "t"}\n')
    assert scrub_file(tmp_path / "in.jsonl", tmp_path / "out.jsonl").total == 1
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert (lines[1:3], json.loads(lines[3])) == (["", ""], {"token": "<redacted>"})
