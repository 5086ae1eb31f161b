import pytest

from pisama._text.values import values
from pisama._text.words import sentences


@pytest.mark.parametrize(
    ("spellings", "key"),
    [
        (["1,200", "1200", "1.2k", "twelve hundred"], ("number", 1200)),
        (["$4.2 million", "USD 4,200,000", "$4.2M"], ("usd", 4_200_000)),
        (["2 minutes", "120s", "latency_ms: 120000"], ("seconds", 120)),
        (["1h 12m", "1h12m00s", "72 minutes"], ("seconds", 4320)),
        (["2000G", "2T", "2 TB"], ("bytes", 2e12)),
        (["2024-03-05", "March 5, 2024", "5th of March 2024", "3/5/2024"], ("date", "2024-03-05")),
        (["14:30", "2:30 pm", "14:30:00"], ("time", "14:30")),
        (["v1.2.3", "1.2.3"], ("code", "1.2.3")),
        (["price_per_month: 49", "March 49"], ("number", 49)),
    ],
)
def test_spellings_of_a_value_agree(spellings, key):
    for text in spellings:
        assert [value.key for value in values(text)] == [key]


def test_sentences_keep_their_positions():
    text = "Dr. Roe paid $1.50. It worked!\r\n- Next, e.g. this"
    found = sentences(text)
    assert [each.text for each in found] == ["Dr. Roe paid $1.50.", "It worked!", "Next, e.g. this"]
    assert all(text[start:end] == said for said, start, end in found)
