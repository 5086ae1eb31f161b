"""Which rules judge an output and its context, and what of their findings counts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from pisama._engine.plain import assess_plain
from pisama._engine.registry import find_rule, named
from pisama._engine.runner import Assessment, assess
from pisama._model import Issue, Level
from pisama._text.nli.loading import Entailment
from pisama.agents._case import Case

DEFAULT_RULES = ("hallucination", "derailment", "specification", "completion")
_ON_OFFER = ("corruption", "persona_drift")
_SURE_DERAILMENT = 0.65
_NEEDS_PROOF = True


@dataclass
class _Settings:
    """What `configure_check` has set."""

    timeout_ms: float | None = None
    entailment: Entailment | None = None


settings = _Settings()


class _Call(NamedTuple):
    """How a rule is given a case."""

    arguments: Callable[[Case], tuple[Any, ...]]
    needs: str = ""
    is_possible: Callable[[Case], object] = lambda case: True


_CALLS = {
    "hallucination": _Call(
        lambda case: (
            case.output,
            case.sources,
            case.entailment,
            case.asked,
            case.deadline,
            _NEEDS_PROOF,
        )
    ),
    "derailment": _Call(
        lambda case: (f"{case.task}\n{case.query}".strip(), case.output),
        needs="`task` or `query`",
        is_possible=lambda case: case.request,
    ),
    "specification": _Call(
        lambda case: (case.task, case.output),
        needs="`task`",
        is_possible=lambda case: case.task,
    ),
    "completion": _Call(
        lambda case: (case.request, case.subtasks, case.output, case.criteria),
        needs="`task` or `subtasks`",
        is_possible=lambda case: case.task or case.subtasks or case.criteria,
    ),
    "corruption": _Call(
        lambda case: (case.before, case.after),
        needs="`prev_state` and `current_state`",
        is_possible=lambda case: case.before and case.after is not None,
    ),
    "persona_drift": _Call(
        lambda case: (case.persona, case.output, case.actions or None),
        needs="`persona` or `allowed_actions`",
        is_possible=lambda case: case.persona or case.actions,
    ),
}


def chosen_rules(case: Case, names: list[str], defaults: Iterable[str]) -> list[str]:
    """Those named or, without names, the defaults and those that the context offers."""
    if not names:
        return [*defaults, *(name for name in _ON_OFFER if _CALLS[name].is_possible(case))]
    rules = named(names)
    for rule in rules:
        if rule.formats:
            own = f"it reads only traces of {', '.join(rule.formats)}"
            raise ValueError(f"The detector {rule.name!r} cannot run on an output; {own}")
    return [rule.name for rule in rules]


def review(case: Case, names: list[str], *, strict: bool) -> list[Assessment]:
    """Run each rule. Only `strict` keeps weak signs. Past the deadline it raises TimeoutError."""
    assessments: list[Assessment] = []
    for name in names:
        case.require_time()
        assessment = _assess(name, case)
        if isinstance(assessment.error, TimeoutError):
            case.require_time()
        assessment.issues = [
            issue
            for issue in assessment.issues
            if issue.severity >= Level.WARNING and (strict or not _is_weak(issue, assessments))
        ]
        assessments.append(assessment)
    return assessments


def _assess(name: str, case: Case) -> Assessment:
    if not (call := _CALLS.get(name)):
        return assess(find_rule(name), case.as_trace())
    if not case.output.strip() and name != "corruption":  # That one reads only the states.
        return Assessment(name, reason="the output is empty")
    if not call.is_possible(case):
        return Assessment(name, reason=f"needs {call.needs} in the context")
    return assess_plain(name, *call.arguments(case))


def _is_weak(issue: Issue, earlier: list[Assessment]) -> bool:
    if issue.type == "specification":  # An answer need not repeat its task.
        return bool(issue.details["kind"] != "conflicting_spec")
    if issue.type == "derailment":
        # A right answer need share no word with its task, least of all a faithful report.
        return issue.confidence < _SURE_DERAILMENT or any(map(_bears_out, earlier))
    return False


def _bears_out(assessment: Assessment) -> bool:
    return (assessment.name, assessment.conclusion) == ("hallucination", "contract_satisfied")
