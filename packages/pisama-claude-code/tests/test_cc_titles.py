"""Titles of sessions whose log gives them none."""

import pytest

from support.transcripts import Log


def command(name, arguments=""):
    return (
        f"<command-message>{name}</command-message><command-name>/{name}</command-name>"
        f"<command-args>{arguments}</command-args>"
    )


@pytest.mark.parametrize(
    ("prompts", "title"),
    [
        (["Why does the\nexport  fail?", "Go on with it, please."], "Why does the export fail?"),
        (
            ["Implement the following plan:\n\n# Plan: Cache the price list\n\nIt is slow."],
            "Cache the price list",
        ),
        (
            ["Setze diesen Plan um:\r\n\r\n# Plan\r\n## Context\r\nDie Preisliste ist langsam."],
            "Die Preisliste ist langsam.",
        ),
        (["Look at this error:\nKeyError: 'price'"], "Look at this error: KeyError: 'price'"),
        (
            ["--- CONVERSATION ---\n### User#0:\nWhat is left to ship?\n\n### Assistant#0:\nMuch."],
            "What is left to ship?",
        ),
        (["[Image #1]\nThe button overlaps the menu"], "The button overlaps the menu"),
        (["hi", "yes", "Rename the billing module"], "hi · Rename the billing module"),
        ([command("release", "minor")], "/release minor · I will tag version 2.4 now."),
        ([command("review", "docs/plans/billing.md")], "/review docs/plans/billing.md"),
        (["???"], "??? · I will tag version 2.4 now."),
        ([], None),
    ],
)
def test_a_title_says_what_the_session_is_about(tmp_path, prompts, title):
    log = Log(tmp_path / "session.jsonl")
    for prompt in prompts:
        log.user(prompt)
    log.say("I will tag version 2.4 now.")
    assert log.trace().metadata.title == title
