"""Secrets where people or a model can read them."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from pisama.plugin import Issue, Level, Trace, detector, sensitive, text_of
from pisama.plugin.readers import objects
from pisama_detectors._dify._facts import Facts, NodeRun, facts_of
from pisama_detectors._dify._findings import Finding, as_issues

_PLACEHOLDER = re.compile(r"(?i)x{4}|\*{3}|\.{3}|your|redacted|placeholder|change_?me|[{<$(\[]")
_DIGIT, _LETTER = re.compile(r"\d"), re.compile("[A-Za-z]")
_ENVIRONMENT_REFERENCE = re.compile(r"\{\{#env\.(\w+)#")
_PERSONAL = {"ssn": "a social security number", "card": "a card number"}
_SHOWN_NODES = ("answer", "end", "llm")
_SHORTEST_SECRET, _SHORTEST_KEY = 8, 20
_LEAKED_IN_A_RUN = Level.FAILURE + 15
_EXPOSED_SECRET = Level.FAILURE + 5
_UNPROTECTED_KEY = Level.WARNING + 15


class _Secret(NamedTuple):
    text: str
    words: str = "a credential"
    is_personal: bool = False


@detector(
    fix="Replace the credential, keep the new one in a secret environment variable that only HTTP "
    "and tool nodes read, and export apps without their secrets."
)
def dify_variable_leak(trace: Trace) -> list[Issue]:
    """A credential reaches an answer, a prompt or an exported app.

    Catches: a key, a token or a password in what a run returns or sends to a model; a card or
    social security number in what it returns. In an app, a secret variable exported with its
    value or written into a prompt or an answer, and a literal key.

    Proof: the node and the kind of secret. The value is never shown.

    Leaves alone: ids, placeholders, what the user typed, and a key that a run sends to its own
    service.
    """
    facts = facts_of(trace)
    has_result = facts.run is not None and bool(facts.run.part("outputs"))
    if not (facts.settings or has_result):
        facts.require_nodes()
    issues = as_issues("dify_variable_leak", [*_in_run(facts), *_in_app(facts)])
    for issue in issues:
        for item in issue.evidence:
            item["excerpt"] = ""  # Masking knows a secret by its name, which an excerpt may lack.
    return issues


def _secrets(value: object) -> Iterator[_Secret]:
    text = value if isinstance(value, str) else json.dumps(value, default=str, skipkeys=True)
    for kind, found in sensitive(text.replace("\\n", " ")):
        if kind in _PERSONAL:
            yield _Secret(found, words=_PERSONAL[kind], is_personal=True)
        elif _is_credential(kind, found):
            yield _Secret(found)


def _is_credential(kind: str, text: str) -> bool:
    if _PLACEHOLDER.search(text):
        return False
    if kind == "token":
        return True  # It has the shape of a provider's key.
    if kind not in ("jwt", "auth", "redacted"):
        return False
    if text.lower().startswith("basic "):
        return False  # More often the English word than the HTTP scheme.
    # Prose and code about passwords have no digits.
    return bool(_DIGIT.search(text) and _LETTER.search(text))


def _has_key(value: object) -> bool:
    return any(len(secret.text) >= _SHORTEST_KEY for secret in _secrets(value))


def _in_run(facts: Facts) -> Iterator[Finding]:
    known = _given_by_the_user(facts)
    for node in _shown(facts):
        for verb, secret in _leaks(node):
            if secret.text not in known:
                known.add(secret.text)  # Later nodes only carry it along.
                summary = f"{node.label} {verb} {secret.words}"
                yield Finding(summary=summary, severity=_LEAKED_IN_A_RUN, spans=[node.span])


def _given_by_the_user(facts: Facts) -> set[str]:
    """Anything in the query, and personal numbers in the form. A key in the form is the app's."""
    whole_run = [facts.run] if facts.run else []
    forms = [node.part("inputs") for node in [*whole_run, *facts.of_kind("start")]]
    queries = [form.get(key) for form in forms for key in ("query", "sys.query")]
    typed = {secret.text for secret in _secrets(queries)}
    return typed | {secret.text for secret in _secrets(forms) if secret.is_personal}


def _shown(facts: Facts) -> list[NodeRun]:
    """What speaks to a person or a model. Other nodes may use a key with its own service."""
    if facts.summarised:
        nodes = [node for node in facts.nodes if node.kind != "start"]
    else:
        nodes = facts.of_kind(*_SHOWN_NODES)
    return [*nodes, facts.run] if facts.run else nodes


def _leaks(node: NodeRun) -> Iterator[tuple[str, _Secret]]:
    for secret in _secrets(text_of(node.part("process_data").get("prompts"))):
        if not secret.is_personal:  # A model may have been given a customer's record to work on.
            yield "sent its model", secret
    for secret in _secrets(node.part("outputs")):
        yield "returned", secret


def _in_app(facts: Facts) -> Iterator[Finding]:
    if not facts.settings:
        return
    secret_names = set()
    for variable in objects(facts.settings.get("environment_variables")):
        name, value = text_of(variable.get("name")), text_of(variable.get("value"))
        if variable.get("value_type") == "secret":
            secret_names.add(name)
            if len(value) >= _SHORTEST_SECRET and not _PLACEHOLDER.search(value):
                summary = f'The export holds the value of the secret variable "{name}"'
                yield Finding(summary=summary, severity=_EXPOSED_SECRET)
        elif _has_key(value):
            summary = f'The variable "{name}" holds a key but is not marked secret'
            yield Finding(summary=summary, severity=_UNPROTECTED_KEY)
    if _has_key(facts.settings.get("pre_prompt")):
        yield Finding(summary="The app's prompt holds a literal key", severity=_UNPROTECTED_KEY)
    yield from _in_nodes(facts, secret_names)


def _in_nodes(facts: Facts, secret_names: set[str]) -> Iterator[Finding]:
    for design in facts.designs.values():
        label = f'Node "{design.span.name}"'
        said = text_of([design.data.get("answer"), design.data.get("prompt_template")])
        for name in sorted(secret_names.intersection(_ENVIRONMENT_REFERENCE.findall(said))):
            summary = f'{label} writes the secret variable "{name}" into its text'
            yield Finding(summary=summary, severity=_EXPOSED_SECRET, spans=[design.span])
        if _has_key(design.data):
            summary = f"{label} holds a literal key"
            yield Finding(summary=summary, severity=_UNPROTECTED_KEY, spans=[design.span])
