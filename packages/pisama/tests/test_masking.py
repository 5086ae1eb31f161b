import base64
import json
import logging
import random
import re
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama import analyze, scrub_file, scrub_trace
from pisama._text import masking
from pisama.plugin import mask, sensitive
from support.commands import pisama, save
from support.hook_events import Host
from support.pages import Page
from support.secret_spellings import invent, spellings
from support.spans import call, run, user

RANDOM = invent("a32", random.Random(1))
HEX = invent("h40", random.Random(1))
KEY = f"gsk_{invent('a52', random.Random(2))}"
SPELLINGS = list(spellings())


def test_at_least_99_of_100_spellings_are_masked():
    tried = [each for seed in range(5) for each in spellings(seed)]
    leaks = Counter(each.label for each in tried if each.leaks_into(mask(each.text)))
    assert leaks.total() <= len(tried) / 100, leaks
    assert max(leaks.values(), default=0) <= 2, "a whole spelling is missed"


def test_spellings_are_masked_in_a_scrubbed_copy_whole_or_as_lines(tmp_path):
    records = [{"text": each.text, "lines": each.text.split("\n")} for each in SPELLINGS]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    scrub_file(tmp_path / "in.jsonl", tmp_path / "out.jsonl")
    copies = (tmp_path / "out.jsonl").read_text().splitlines()
    pairs = zip(SPELLINGS, copies, strict=True)
    assert [each.label for each, copy in pairs if each.leaks_into(copy)] == []


def test_spellings_are_masked_inside_json_text():
    quoted = [(each, f"sent {json.dumps(each.text, ensure_ascii=False)}") for each in SPELLINGS]
    leaks = [each.label for each, text in quoted if each.leaks_into(mask(text))]
    assert len(leaks) <= len(quoted) / 100, leaks


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("redis-cli -a hunter FLUSHALL", "redis-cli -a <redacted> FLUSHALL"),
        (
            "mysql -uroot -pSwordfish -e 'DROP TABLE a'",
            "mysql -uroot -p<redacted> -e 'DROP TABLE a'",
        ),
        ("ssh db \"mysqldump -p'a b&c' app\"", "ssh db \"mysqldump -p'<redacted>' app\""),
        ("sshpass -p hunter ssh -p 2222 db", "sshpass -p <redacted> ssh -p 2222 db"),
        ("curl -u ann:a/b@c https://x.test", "curl -u ann:<redacted> https://x.test"),
        ("https://ann:hunter@example.com/a", "https://<auth>@example.com/a"),
        ("sshpass -p'hunter' ssh db", "sshpass -p'<redacted>' ssh db"),
        ("postgres://app:a@b/c#d@db/main", "postgres://<auth>@db/main"),
        ("/login?password=a1b2c3&next=home", "/login?password=<redacted>&next=home"),
        ("Cookie: theme=dark; sid=a1b2c3d4e5", "Cookie: theme=dark; sid=<redacted>"),
        (f"Authorization: Token {HEX}", "Authorization: <auth>"),
        ("db:\n  password: two words\n  port: 1", "db:\n  password: <redacted>\n  port: 1"),
        (f"a\\n{KEY}\\nb", "a\\n<token>\\nb"),
        (f"TOKEN={HEX * 9} next", "TOKEN=<redacted> next"),
        (f"the value was {RANDOM}.", "the value was <token>."),
        (f"https://x.test/hooks/{RANDOM}", "https://x.test/hooks/<token>"),
        (base64.b64encode(b"user = ann\npassword = two words").decode(), "<token>"),
    ],
)
def test_only_the_secret_is_replaced(text, masked):
    assert mask(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        f"commit {HEX}",
        f"sha256:{HEX}{HEX[:24]}",
        f'"integrity": "sha512-{RANDOM}{RANDOM}=="',
        f"golang.org/x/net v0.1.0 h1:{RANDOM}{RANDOM[:11]}=",
        f"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5{RANDOM}",
        f"toolu_01{RANDOM[:22]} call_{RANDOM[:24]} chatcmpl-{RANDOM[:29]}",
        f"request_id: {RANDOM}",
        f"cache_key={HEX} next_page_token={HEX}",
        f"https://docs.example.com/document/d/{RANDOM}/edit",
        "/var/folders/k3/8x1q9z7n2b5d4c6v0m_t1r3w0000gn/T/TestSync2847561903/001",
        "AbstractSingletonProxyFactoryBean2Test useS3BucketV2ListObjectsPaginator",
        base64.b64encode(b"Just a plain sentence in Base64.").decode(),
        "git@github.com:acme/app.git icon@2x.png",
        "Chrome/120.0.0.0 version 4.2.1.7 on 127.0.0.1 and 0.0.0.0",
        "order 4111111111111112",
        "--- PASS: TestLogin2 (0.01s)",
        "PWD=/home/user/project",
        "password: string;",
        "auth := BasicAuth{Username: user, Password: raw.Token}",
        'line = "password=" + password + "\\n"',
        "  password: hashedPassword,",
        "connect(password=password, token=self.token2)",
        "token = tokens[0]; api_key = os.environ['API_KEY']",
        'password: "Enter your password"',
        "api_key: ${{ secrets.API_KEY }}",
        "OPENAI_API_KEY=your-key-here",
        "max_tokens=4096 token_count: 120000",
        'const STORAGE_KEY = "app:recent-searches"',
        "the password is required, and the --password flag sets it",
        "mysql -p app; mkdir -p build; docker run --name mysql -p 3306:3306 mysql",
        "http://localhost:3000/@vite/client",
        'if line.startswith("-----BEGIN PRIVATE KEY-----"): return',
        "basic HTTP2Server set-up",
    ],
)
def test_ordinary_text_stays(text):
    assert mask(text) == text


def test_a_guess_is_masked_but_is_no_proof_of_a_leak():
    assert sensitive(f"{RANDOM} and {KEY}") == [("token", KEY)]


def test_every_copied_shape_compiles_and_names_its_value():
    table = json.loads(Path(masking.__file__).with_name("shapes.json").read_text())
    assert len(table["shapes"]) > 90
    assert all("value" in re.compile(row["pattern"]).groupindex for row in table["shapes"])


PIECES = ["password", "token", "=", ": ", "a@b.co", "hunter2", KEY, "mysql -p", "://u:", "@h", " "]
PIECES += ['"', "'", "\\n", "\\", "\n", "\x1b[0m", "%3D", "é", "\ud800", "Bearer ", "10.1.2.3"]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_finds_are_in_order_inside_the_text_and_apart(parts):
    text = "".join(parts)
    ends = [end for secret in masking.find_secrets(text) for end in secret[:2]]
    assert ends == sorted(ends) and all(0 <= end <= len(text) for end in ends)
    assert KEY not in mask(f"{text} {KEY} {text}")


@pytest.mark.parametrize(
    ("data", "masked"),
    [
        ({"name": "X-API-Key", "value": "abc"}, {"name": "X-API-Key", "value": "<redacted>"}),
        (
            {"key": "http.request.header.cookie", "value": {"stringValue": "a=b"}},
            {"key": "http.request.header.cookie", "value": {"stringValue": "<redacted>"}},
        ),
        (["tool", "--password", "two words"], ["tool", "--password", "<redacted>"]),
        (["redis-cli", "-a", "hunter", "PING"], ["redis-cli", "-a", "<redacted>", "PING"]),
        (["X-Auth-Token", "abc123def"], ["X-Auth-Token", "<redacted>"]),
        (
            ["a", "-----BEGIN PRIVATE KEY-----", "abcd", "-----END PRIVATE KEY-----", "b"],
            ["a", "<token>", "<token>", "<token>", "b"],
        ),
        ({KEY: 1, f"{KEY}x": 2}, {"<token>": 1, "<token>#2": 2}),
        ({"pin_password": 123456}, {"pin_password": "<redacted>"}),
        ({"credentials": {"id": "7", "x": "y"}}, {"credentials": {"id": "7", "x": "<redacted>"}}),
        (
            '{"env": [{"value": "a", "name": "DB_PASS"}]}',
            '{"env": [{"value": "<redacted>", "name": "DB_PASS"}]}',
        ),
        (
            [{"user": "1", "password": "2"}, "ann", "a"],
            [{"user": "1", "password": "2"}, "ann", "<redacted>"],
        ),
    ],
)
def test_structure_shows_a_secret(data, masked):
    assert scrub_trace(data) == masked


@pytest.mark.parametrize(
    "data",
    [
        {"id": RANDOM, "signature": RANDOM, "key": "Enter", "time_to_first_token": 1200},
        {"properties": {"password": {"type": "string"}}, "required": ["password", "username"]},
        {"Get token": {"main": [[{"node": "Send"}]]}},
        {"api_key": "{{#env.KEY#}}", "token": None, "secret": False, "password": ""},
    ],
)
def test_structure_that_holds_no_secret_stays(data):
    assert scrub_trace(data) == data


def failing(text, agent_id="main"):
    spans = [call("Bash", text, command=text) for _ in range(8)]
    for span in spans:
        span.agent_id = agent_id
    return run(user(text), *spans)


@pytest.mark.slow
def test_no_report_shows_a_spelling(tmp_path):
    chosen = [each for each in SPELLINGS if not each.leaks_into(mask(each.text))][::4]
    for number, spelling in enumerate(chosen):
        save(tmp_path / "runs" / f"{number}.json", failing(spelling.text))
    html, junit = tmp_path / "r.html", tmp_path / "r.xml"
    check = ("check", tmp_path / "runs", "--workers", 1)
    outputs = [pisama(*check, "--html", html, "--junit", junit).output]
    outputs += [pisama(*check, "--json").output, Page(html).text, junit.read_text()]
    assert all(output.count("loop") >= len(chosen) for output in outputs)
    # Words of the passwords recur, and a short run of digits may be anyone's.
    secrets = {secret for each in chosen for secret in each.secrets if len(secret) >= 10}
    assert [secret for secret in secrets if any(secret[:10] in out for out in outputs)] == []


def test_names_warnings_and_errors_are_masked(tmp_path):
    trace = failing("ls", agent_id=f"bot {KEY}")
    trace.trace_id, trace.metadata.title = f"run {KEY}", KEY
    trace.warnings.append(f"could not fetch {KEY}")
    save(tmp_path / "runs" / "a.json", trace)
    broken = json.loads(trace.to_json())
    broken["spans"][0]["status"] = KEY
    (tmp_path / "runs" / "b.json").write_text(json.dumps(broken))
    done = pisama("check", tmp_path / "runs", "--json", "--html", tmp_path / "r.html")
    assert "could not fetch <token>" in done.output and "parse_error" in done.output
    assert KEY[4:14] not in done.output + Page(tmp_path / "r.html").text
    assert analyze(trace).warnings == ["could not fetch <token>"]


@pytest.mark.parametrize(
    "command", ["redis-cli -a Swordfish FLUSHALL", "mysql -pSwordfish -e 'DROP DATABASE shop'"]
)
def test_the_guard_keeps_a_password_out_of_its_reply_and_log(command, caplog):
    with caplog.at_level(logging.DEBUG):
        replies = list(Host().play(call("Bash", "", command=command), obey=False))
    assert "deny" in str(replies) and "refused" in caplog.text
    assert "Swordfish" not in str(replies) + caplog.text
