"""Run a built-in rule on plain texts and data, where there is no trace."""

from typing import TYPE_CHECKING, Any

from pisama._detectors._judgement import Judgement
from pisama._detectors.prose._records import Message, Node, Step
from pisama._engine.plain import assess_plain
from pisama._lazy import lazy_exports

if TYPE_CHECKING:
    from pisama._detectors.prose.corruption import field_fault
    from pisama._text.grounding.citations import read_sources
    from pisama._text.nli.loading import EntailmentChoice, load_entailment
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "pisama._detectors.prose.corruption": "field_fault",
            "pisama._text.grounding.citations": "read_sources",
            "pisama._text.nli.loading": "EntailmentChoice load_entailment",
        },
    )

__all__ = [
    "EntailmentChoice",
    "Judgement",
    "Message",
    "Node",
    "Step",
    "field_fault",
    "judge",
    "load_entailment",
    "read_sources",
]


def judge(rule: str, *arguments: Any) -> Judgement:
    """What one rule finds in its arguments, as in `judge("derailment", task, output)`.

    Only that rule is imported. Its crash is raised, and a rule that needs a trace is a
    `ValueError` that lists those which do not.
    """
    assessment = assess_plain(rule, *arguments)
    if assessment.error:
        raise assessment.error
    assert assessment.judgement
    return assessment.judgement
