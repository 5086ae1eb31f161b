import gzip
import json
import resource
import subprocess

import pytest

from pisama import TraceError, analyze
from support.commands import SCRIPTS, healthy, results

SPAN = b'{"span_id": "a", "name": "step"}\n'
MEBIBYTE = 2**20


def sparse(size):
    def write(path):
        with path.open("wb") as stream:
            stream.write(SPAN)
            stream.truncate(size)

    return write


def packed(start, mebibytes):
    member = gzip.compress(b"x" * MEBIBYTE)
    return lambda path: path.write_bytes(gzip.compress(start) + member * mebibytes)


def text(content):
    return lambda path: path.write_text(content)


ALIASES = "a0: &a0 [x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (400 * MEBIBYTE,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (15, 15))


@pytest.mark.parametrize(
    ("name", "write", "limit"),
    [
        ("run.jsonl", sparse(4096 * MEBIBYTE + 1), "JSONL_BYTES"),
        ("run.json", sparse(512 * MEBIBYTE + 1), "FILE_BYTES"),
        ("run.json.gz", packed(b'{"spans": "', 2000), "FILE_BYTES"),
        ("run.jsonl", sparse(65 * MEBIBYTE), "LINE_BYTES"),
        ("run.jsonl.gz", packed(SPAN, 2000), "LINE_BYTES"),
        ("run.json", text('{"spans": ' + "[" * 201 + "]" * 201 + "}"), "NESTING"),
        ("run.json", text("[" * 200_000), "NESTING"),
        ("run.jsonl", text('{"a":' * 200_000 + "\n"), "NESTING"),
        ("app.yml", text("[" * 200_000), "NESTING"),
        ("app.yml", text(ALIASES), "FILE_BYTES"),
    ],
)
@pytest.mark.slow
def test_a_limit_is_refused_by_name_within_a_cap_on_memory_and_cpu(tmp_path, name, write, limit):
    write(tmp_path / name)
    command = [SCRIPTS / "pisama", "check", tmp_path / name, "--json"]
    done = subprocess.run(command, capture_output=True, preexec_fn=cap)
    assert done.returncode == 1
    assert f"over the limit PISAMA_MAX_{limit}=" in results(done)[0]["error"]["message"]


def test_a_limit_can_be_changed(tmp_path, monkeypatch):
    (path := tmp_path / "run.json").write_text(healthy().to_json())
    monkeypatch.setenv("PISAMA_MAX_FILE_BYTES", str(path.stat().st_size))
    assert analyze(path).trace_id == "healthy"
    monkeypatch.setenv("PISAMA_MAX_FILE_BYTES", "100")
    with pytest.raises(TraceError, match="PISAMA_MAX_FILE_BYTES=100"):
        analyze(path)


def test_data_that_contains_itself_is_refused():
    data = json.loads(healthy().to_json())
    data["spans"][0]["attributes"]["self"] = data
    with pytest.raises(TraceError, match="PISAMA_MAX_NESTING"):
        analyze(data)
