"""Prices, against the library that they come from, and `stats.cost`."""

import json
import subprocess
import sys
from datetime import datetime, timezone

import genai_prices
import pytest
from genai_prices.data import providers
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama import Span, SpanKind, Usage, analyze_many
from support.commands import pisama, save
from support.spans import run

MARCH = datetime(2026, 3, 1, tzinfo=timezone.utc)
MODELS = ["claude-opus-4-6", "claude-sonnet-4-5", "gpt-4o", "o3", "gemini-2.5-pro", "deepseek-chat"]
COUNTS = st.integers(0, 150_000)


def reply(model, usage, when=MARCH, kind=SpanKind.LLM):
    return Span(kind=kind, model=model, usage=usage, start_time=when)


def cost(folder, *spans):
    (result,) = analyze_many(save(folder / "run.json", run(*spans)), detectors=["loop"])
    return result.stats["cost"]


def listed(model, usage, when=MARCH, provider=None):
    theirs = genai_prices.Usage(
        input_tokens=usage.prompt_tokens,
        output_tokens=usage.output_tokens,
        cache_write_tokens=usage.cache_creation_input_tokens,
        cache_write_1h_tokens=usage.cache_creation_1h_input_tokens,
        cache_read_tokens=usage.cache_read_input_tokens,
    )
    price = genai_prices.calc_price(
        theirs, model, provider_id=provider, genai_request_timestamp=when
    )
    return pytest.approx(float(price.total_price), abs=1e-6)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.sampled_from(MODELS),
    st.tuples(COUNTS, COUNTS, COUNTS, COUNTS, COUNTS),
    st.datetimes(datetime(2025, 1, 1), datetime(2026, 12, 1), timezones=st.just(timezone.utc)),
)
def test_a_request_costs_what_the_library_says(tmp_path_factory, model, counts, when):
    plain, output, for_minutes, for_an_hour, read = counts
    usage = Usage(plain, output, for_minutes + for_an_hour, read, for_an_hour)
    found = cost(tmp_path_factory.mktemp("run"), reply(model, usage, when))
    assert found == {"usd": listed(model, usage, when), "complete": True}


def test_every_listed_model_can_be_priced(tmp_path):
    names = {model.id for provider in providers for model in provider.models}
    assert cost(tmp_path, *(reply(name, Usage(1000, 10, 10, 10, 5)) for name in names))["usd"] > 0


def test_a_write_for_an_hour_costs_twice_the_input(tmp_path):
    usage = Usage(cache_creation_input_tokens=100_000, cache_creation_1h_input_tokens=60_000)
    assert cost(tmp_path, reply("claude-sonnet-4-5", usage))["usd"] == 0.06 * 6 + 0.04 * 3.75


def test_a_run_is_priced_at_its_own_date(tmp_path):
    usage, april = Usage(input_tokens=300_000), MARCH.replace(month=4)
    assert cost(tmp_path, reply("claude-opus-4-6", usage))["usd"] == 3
    assert cost(tmp_path, reply("claude-opus-4-6", usage, april))["usd"] == 1.5


def test_the_total_of_a_run_is_not_priced_as_one_long_request(tmp_path):
    total = reply("claude-sonnet-4-5", Usage(input_tokens=1_000_000), kind=SpanKind.SYSTEM)
    assert cost(tmp_path, total)["usd"] == 3


@pytest.mark.parametrize(
    ("model", "per_million"),
    [
        ("global.anthropic.claude-sonnet-4-5-20250929-v1:0", 3),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", 3.3),
        ("bedrock/eu.anthropic.claude-haiku-4-5-20251001-v1:0", 1.1),
        ("arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-opus-4-6-v1[1m]", 5.5),
        ("anthropic.claude-3-5-haiku-20241022-v1:0", 0.8),
        ("us.amazon.nova-pro-v1:0", 0.8),
        ("claude-sonnet-4-5@20250929", 3),
        ("vertex_ai/claude-3-5-sonnet-v2@20241022", 3),
        ("anthropic/claude-sonnet-4.5", 3),
        ("gpt-4.1", 2),
    ],
)
def test_the_ids_of_clouds_and_routers(tmp_path, model, per_million):
    found = cost(tmp_path, reply(model, Usage(input_tokens=10_000)))
    assert found == {"usd": pytest.approx(per_million / 100), "complete": True}


@pytest.mark.parametrize("unknown", [reply("in-house", Usage(9)), reply(None, Usage(9))])
def test_tokens_without_a_price_make_a_lower_bound(tmp_path, unknown):
    known = reply("gpt-4o", Usage(input_tokens=100_000))
    assert cost(tmp_path, known, unknown) == {"usd": 0.25, "complete": False}


def test_replies_without_counts_are_not_free(tmp_path):
    assert cost(tmp_path, reply("gpt-4o", None)) == {"usd": 0, "complete": False}


def test_a_file_that_was_not_read_makes_the_total_a_lower_bound(tmp_path):
    save(tmp_path / "a.json", run(reply("gpt-4o", Usage(input_tokens=100_000))))
    total = json.loads(pisama("check", tmp_path, "--json").stdout)["summary"]["stats"]
    assert total["cost"] == {"usd": 0.25, "complete": True}
    (tmp_path / "b.json").write_text("{")
    total = json.loads(pisama("check", tmp_path, "--json").stdout)["summary"]["stats"]
    assert total["cost"] == {"usd": 0.25, "complete": False}


@pytest.mark.slow
def test_the_library_is_loaded_only_for_a_model_that_was_never_priced(tmp_path, monkeypatch):
    spans = reply("gpt-4o", Usage(input_tokens=100_000)), reply("in-house", Usage(9))
    path = save(tmp_path / "run.json", run(*spans))
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache := tmp_path / "cache"))
    program = (
        "import pisama, sys; (result,) = pisama.analyze_many(sys.argv[1]);"
        "print(result.stats['cost']['usd'], 'genai_prices' in sys.modules)"
    )

    def priced():
        return subprocess.check_output([sys.executable, "-c", program, path], text=True).split()

    assert [priced(), priced()] == [["0.25", "True"], ["0.25", "False"]]
    for file in cache.glob("pisama/prices-v1/*/*"):
        file.write_text("{")
    assert priced() == ["0.25", "True"]
