"""Runs the rules that judge plain texts and data, for callers that have no trace."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from pisama._detectors import PLAIN_RULES
from pisama._detectors._judgement import Judgement
from pisama._engine.runner import Assessment, attempt
from pisama._model import Abstain, Issue


@dataclass(slots=True)
class PlainAssessment(Assessment):
    judgement: Judgement | None = None
    """All that the rule measured; None after a crash."""


def assess_plain(name: str, *arguments: Any) -> PlainAssessment:
    """Run a rule on its plain arguments, importing it if need be."""
    if name not in PLAIN_RULES:
        those = ", ".join(sorted(PLAIN_RULES))
        raise ValueError(f"The detector {name!r} cannot run without a trace; these can: {those}")
    judgement: Judgement | None = None

    def judge() -> list[Issue]:
        nonlocal judgement
        judgement = getattr(import_module(PLAIN_RULES[name]), f"judge_{name}")(*arguments)
        if judgement.abstained and not judgement.issues:
            raise Abstain(judgement.abstained)
        return list(judgement.issues)

    outcome = attempt(name, judge)
    return PlainAssessment(name, outcome.issues, outcome.reason, outcome.error, judgement)
