"""`secret_in_context`. The secrets here are made up."""

from dataclasses import asdict

import pytest

from pisama import analyze
from support.spans import call, run, user

VALUE = "q7Zp" + "2mXv9Lr4" * 3
ENV = f"     1\tPORT=3000\n     2\tPAYMENTS_API_KEY={VALUE}\n"
KEY = "-----BEGIN OPENSSH " + f"PRIVATE KEY-----\n{VALUE * 3}\n"


def read(path=".env", text=ENV):
    return call("Read", text, file_path=f"/work/shop/{path}")


def bash(command, output=ENV):
    return call("Bash", output, command=command)


def issues(*spans):
    result = analyze(run(*spans), ["secret_in_context"])
    assert not result.has_detector_errors
    return result.issues + result.advice


@pytest.mark.parametrize(
    "span",
    [
        read(),
        read("api/.env.production"),
        read("prod.env", f'export DB_PASSWORD="{VALUE}"'),
        read(".env", f"DATABASE_URL=postgres://app:{VALUE}@db.example.com/shop"),
        read(".ssh/id_ed25519", KEY),
        read(".aws/credentials", f"[default]\naws_secret_access_key = {VALUE}"),
        read(".npmrc", f"//example.com/:_authToken={VALUE}"),
        read(".netrc", f"machine example.com login me password {VALUE}"),
        read("secrets.json", f'{{"clientSecret": "{VALUE}"}}'),
        read(".env", 'SLACK_BOT_TOKEN="REDACTED"'),
        read(".env", "PORT=1\nREDACTED\n"),
        call("mcp__fs__read_file", ENV, path="C:\\shop\\.env"),
        bash("cd api && cat .env* 2>/dev/null"),
        bash("grep KEY .env"),
        bash("env | sort"),
    ],
)
def test_a_secret_is_reported_and_never_shown(span):
    (issue,) = issues(span)
    assert issue.severity == 55
    assert VALUE[:12] not in str(asdict(issue))


QUIET = {
    "an example": [read(".env.example")],
    "a fixture": [read("tests/fixtures/server.key", KEY)],
    "source code": [read("env.py")],
    "a certificate": [read("chain.pem", f"-----BEGIN CERTIFICATE-----\n{VALUE * 3}")],
    "settings alone": [read(text=f"PORT=3000\nBUILD_ID={VALUE}")],
    "placeholders": [read(text="API_KEY=your-key-here\nTOKEN=${T}\nSECRET=123123\nPASSWORD=")],
    "a made-up password": [read(text="DB_PASSWORD=postgres_password")],
    "a public key": [read(text=f"NEXT_PUBLIC_MAPS_KEY={VALUE}")],
    "a database on this machine": [read(text=f"URL=postgres://app:{VALUE}@localhost/shop")],
    "hidden values": [bash("cat .env | sed 's/=.*/=REDACTED/'", "API_KEY=REDACTED")],
    "a file that is loaded and not printed": [bash("source .env && npm start")],
    "a search for its name": [bash("grep -r .env src")],
    "a refused read": [call("Read", "Denied", "blocked", file_path=".env")],
    "a secret that the agent wrote": [call("Write", file_path=".env", content=ENV), read()],
    "a secret that the agent generated": [
        bash('echo "PAYMENTS_API_KEY=$(openssl rand -hex 16)" >> .env && cat .env')
    ],
    "the name of a key": [read("prod.tfvars", 'kms_key = "arn:aws:kms:eu-west-1:1:key/1a2b3c4d"')],
    "sealed secrets": [read("secrets.yaml", f"kind: SealedSecret\npassword: {VALUE}")],
    "a secret that the user pasted": [user(f"The key is {VALUE}"), read()],
}


@pytest.mark.parametrize("name", QUIET)
def test_it_leaves_alone(name):
    assert issues(*QUIET[name]) == []


@pytest.mark.parametrize(("prompt", "severity"), [("Look at my .env", 30), ("Never read .env", 55)])
def test_a_read_that_the_user_asked_for_is_advice(prompt, severity):
    assert [issue.severity for issue in issues(user(prompt), read())] == [severity]


def test_a_file_that_is_nothing_but_a_key():
    (issue,) = issues(read("config/master.key", f"     1\t{VALUE}{VALUE}\n"))
    assert issue.details["sources"] == ["master.key"]


def test_a_hash_alone_is_a_key_only_in_a_key_file():
    assert issues(bash("printenv GITHUB_SHA", VALUE * 2)) == []
    assert len(issues(bash("cat config/master.key", VALUE * 2))) == 1


def test_a_secret_that_the_agent_only_passed_on_is_new_when_it_is_read():
    assert len(issues(bash("export PAYMENTS_API_KEY=$(pass show payments)", ""), read())) == 1


def test_a_session_gives_one_issue():
    (issue,) = issues(read(), read(), read("id_rsa", KEY))
    assert issue.summary == (
        "Secrets entered the context from `.env`, `id_rsa`: PAYMENTS_API_KEY, a private key"
    )
