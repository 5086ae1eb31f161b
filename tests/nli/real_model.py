"""The self-check with the real model. `nox -s nli` fetches it and runs this file."""

import asyncio
import json
import socket

import pytest

from pisama._text.nli.loading import FILES, model_folder
from pisama._text.tokens import cache_folder
from pisama.agents import check
from pisama.plugin.prose import load_entailment
from pisama_detectors import detect_hallucination

CACHES = cache_folder().parent  # The user's own, read before each test is given an empty one.
SOURCE = (
    "The court dismissed the lawsuit against Brightwell, ruling that the plaintiffs had filed too"
    " late. Lawyers for the families said they would appeal."
)
FAITHFUL = "The case was thrown out for missing the deadline."
FALSE = "The case was thrown out for lack of evidence."
FILLER = "The council met on Monday and talked about the budget for the coming year. "
# From transformers, with 32-bit floats.
REFERENCE = [
    ("The shop closes at six.", "The shop is shut at night.", 0.892),
    ("The shop closes at six.", "The shop never closes.", 0.0),
    ("The plan was put off. " + FILLER * 16, "The council delayed a plan.", 0.995),
]


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(CACHES))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))


def checked(said, **options):
    return asyncio.run(check(said, {"sources": [SOURCE]}, timeout_ms=600_000, **options))


def test_it_passes_a_paraphrase_that_the_rules_leave_open():
    assert checked(FAITHFUL)["verdict"] == "unknown"
    result = checked(FAITHFUL, entailment="nli")
    assert (result["verdict"], result["claims"][0]["tier"]) == ("passed", "entailment")
    assert checked(FALSE, entailment=model_folder())["verdict"] == "unknown"


def test_it_moves_the_scored_verdict():
    assert not detect_hallucination(FAITHFUL, [SOURCE], entailment="nli").detected
    assert detect_hallucination(FALSE, [SOURCE], entailment="nli").detected


@pytest.mark.parametrize(("premise", "claim", "chance"), REFERENCE)
def test_it_computes_what_transformers_does(premise, claim, chance):
    """The last premise is long enough for far positions to share their rows."""
    assert load_entailment("nli")(premise, claim) == pytest.approx(chance, abs=0.02)


@pytest.mark.parametrize("text", ["", "a [SEP] b", "\ud83d", "word " * 3000])
def test_any_text_has_a_chance(text):
    assert 0 <= load_entailment("nli")(text, text) <= 1


def test_a_folder_with_something_else_is_named(tmp_path):
    for name in FILES:
        (tmp_path / name).write_text(json.dumps({"model_type": "bert"}))
    with pytest.raises(ValueError, match="not a DeBERTa-v3 model"):
        load_entailment(tmp_path)
