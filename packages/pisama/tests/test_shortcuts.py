"""The cheap tests that spare work never change a result."""

import pytest

from pisama import analyze, analyze_many, scrub_trace
from support.commands import DEMO


@pytest.mark.parametrize(
    "secret",
    [
        *(f"{start}-{'a1B2' * 9}" for start in ("sk", "pk", "rk", "glpat", "xoxb", "pypi")),
        *(f"{start}_{'a1B2' * 9}" for start in ("gho", "ghu", "ghs", "ghr", "github_pat")),
        *(f"{start}_{'a1B2' * 9}" for start in ("sk", "hf", "npm", "whsec")),
        *(f"{name}=hunter2" for name in ("Authorization", "ACCESS-KEY", "passwd", "passphrase")),
        *(f"{name}=hunter2" for name in ("secret", "Token", "cookie", "credentials")),
        *("ASIAIOSFODNN7EXAMPLE", f"AIza{'x' * 35}", "BASIC dXNlcjpwYXNz", "415.555.0132"),
        *("+44 20 7946 0958", "3782-822463-10005", "\u0660\u0667\u0668-\u0660\u0665-1120"),
    ],
)
def test_every_form_of_a_secret_shows_a_sign(secret):
    assert "<" in scrub_trace(secret)


def test_spans_that_share_parts_give_the_same_issues():
    (result,) = analyze_many(DEMO)
    alone = analyze(result.file)
    assert result.issues == alone.issues + alone.advice != []
