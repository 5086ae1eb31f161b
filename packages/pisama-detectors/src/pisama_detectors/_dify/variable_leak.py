import json
import re
from collections.abc import Iterator

from pisama._model import Issue, Trace, detector, text_of
from pisama._readers._builder import objects
from pisama._text.masking import sensitive
from pisama_detectors._dify._facts import Facts, Finding, facts_of, issues

_PLACEHOLDER = r"(?i)x{4}|\*{3}|\.{3}|your|redacted|placeholder|change_?me|[{<$(\[]"
_PERSONAL = {"ssn": "a social security number", "card": "a card number"}
_SHOWN = ("answer", "end", "llm")


@detector(
    fix="Replace the credential, keep the new one in a secret environment variable that only HTTP "
    "and tool nodes read, and export apps without their secrets.",
    formats=("dify",),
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
    if not (facts.settings or (facts.run and facts.run.part("outputs"))):
        facts.require_nodes()
    found = issues("dify_variable_leak", [*_in_run(facts), *_in_app(facts)])
    for item in (item for issue in found for item in issue.evidence):
        item["excerpt"] = ""  # Masking knows a secret by its name, which an excerpt may lack.
    return found


def _secrets(value: object) -> Iterator[tuple[str, str]]:
    """Words for each secret, and its text. Prose and code about passwords have no digits."""
    text = value if isinstance(value, str) else json.dumps(value, default=str, skipkeys=True)
    for kind, secret in sensitive(text.replace("\\n", " ")):
        if kind in _PERSONAL:
            yield _PERSONAL[kind], secret
        elif kind in ("token", "jwt", "auth", "redacted") and not re.search(_PLACEHOLDER, secret):
            mixed = re.search(r"\d", secret) and re.search("[A-Za-z]", secret)
            if kind == "token" or (mixed and not secret.lower().startswith("basic ")):
                yield "a credential", secret


def _in_run(facts: Facts) -> Iterator[Finding]:
    whole = [facts.run] if facts.run else []
    openings = [node.part("inputs") for node in [*whole, *facts.of_kind("start")]]
    typed = [each.get(key) for each in openings for key in ("query", "sys.query")]
    told = {secret for _, secret in _secrets(typed)}
    told |= {secret for words, secret in _secrets(openings) if words in _PERSONAL.values()}
    shown = [n for n in facts.nodes if n.kind in _SHOWN or (facts.summarised and n.kind != "start")]
    for node in [*shown, *whole]:
        prompts = _secrets(text_of(node.part("process_data").get("prompts")))
        leaks = [("sent its model", *leak) for leak in prompts if leak[0] not in _PERSONAL.values()]
        leaks += [("returned", *leak) for leak in _secrets(node.part("outputs"))]
        for verb, words, secret in leaks:
            if secret not in told:
                told.add(secret)
                yield f"{node.label} {verb} {words}", 75, [node.span]


def _in_app(facts: Facts) -> Iterator[Finding]:
    secret_names = set()
    for variable in objects(facts.settings.get("environment_variables")):
        name, value = text_of(variable.get("name")), text_of(variable.get("value"))
        if variable.get("value_type") == "secret":
            secret_names.add(name)
            if len(value) >= 8 and not re.search(_PLACEHOLDER, value):
                yield f'The export holds the value of the secret variable "{name}"', 65, []
        elif _has_key(value):
            yield f'The variable "{name}" holds a key but is not marked secret', 55, []
    if _has_key(facts.settings.get("pre_prompt")):
        yield "The app's prompt holds a literal key", 55, []
    for design in facts.designs.values() if facts.settings else ():
        label = f'Node "{design.span.name}"'
        said = text_of([design.data.get("answer"), design.data.get("prompt_template")])
        for name in sorted(secret_names.intersection(re.findall(r"\{\{#env\.(\w+)#", said))):
            yield f'{label} writes the secret variable "{name}" into its text', 65, [design.span]
        if _has_key(design.data):
            yield f"{label} holds a literal key", 55, [design.span]


def _has_key(value: object) -> bool:
    return any(len(secret) >= 20 for _, secret in _secrets(value))
