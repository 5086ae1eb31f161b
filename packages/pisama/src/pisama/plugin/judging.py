"""Run an installed rule on a trace, from your own code."""

from pisama._engine.analysis import AnalyzeResult, run
from pisama._engine.registry import find_rule
from pisama._model import Trace

__all__ = ["AnalyzeResult", "run_rule"]


def run_rule(rule: str, trace: Trace) -> AnalyzeResult:
    """What one rule finds. Unlike in `pisama.analyze`, other plug-ins need not have loaded.

    An unknown rule, or one that does not run on stored traces, is a `ValueError`.
    """
    name = find_rule(rule).name
    result = run(trace, [name])
    own = [each for each in result.detector_assessments if each["detector_name"] == name]
    result.detector_assessments = own
    return result
