"""A rule's exemptions, each as a pair of inputs that differ in that point alone."""

import json

import pytest

import pisama_detectors


def pairs(table):
    """Parametrise a test over `{rule: {exemption: (reported, exempt)}}`."""
    cases = [
        pytest.param(rule, *pair, id=f"{rule}: {name}")
        for rule, exemptions in table.items()
        for name, pair in exemptions.items()
    ]
    return pytest.mark.parametrize(("rule", "reported", "exempt"), cases)


def said(rule, trace):
    """The rule's issues and advice, with their severities."""
    if isinstance(trace, dict | list):
        trace = json.loads(json.dumps(trace))
    result = getattr(pisama_detectors, f"detect_{rule}")(trace)
    assert result.assessment in ("finding", "contract_satisfied"), result.explanation
    issues = result.evidence.get("issues", []) + result.evidence.get("advice", [])
    return [issue["severity"] for issue in issues]


def assert_exempt(rule, reported, exempt):
    """The second input gives fewer findings than the first, or only advice for a shown one."""
    before, after = said(rule, reported), said(rule, exempt)
    lowered = after and before and max(after) < 40 <= max(before)
    assert len(after) < len(before) or lowered, (before, after)
