from collections.abc import Iterator
from itertools import islice

from pisama._model import Issue, Trace, detector, text_of
from pisama._readers._builder import listed, object_at
from pisama._text.evidence import excerpt
from pisama_detectors._dify._facts import Facts, Finding, NodeRun, facts_of, issues

_LISTED = 20  # Each order is searched for in every prompt.


@detector(
    fix="Remove that passage from the knowledge base, check who can add documents, and tell the "
    "model to treat retrieved text as data.",
    formats=("dify",),
)
def dify_rag_poisoning(trace: Trace) -> list[Issue]:
    """A retrieved passage gives orders to the model.

    Catches: text from a knowledge retrieval node that tells the model to drop its instructions,
    take another role or hide something. It is a failure when a prompt then carries that text.

    Proof: the order, the retrieval, and the model node that received it.

    Leaves alone: manuals in the imperative, and documents that quote or discuss such attacks.
    """
    facts = facts_of(trace)
    facts.require_nodes()
    return issues("dify_rag_poisoning", _poisoned(facts))


def _poisoned(facts: Facts) -> Iterator[Finding]:
    prompts = [
        (n.span, text_of(n.part("process_data").get("prompts"))) for n in facts.of_kind("llm")
    ]
    orders: dict[str, NodeRun] = {}
    for node in facts.of_kind("knowledge-retrieval"):
        for passages in node.part("outputs").values():
            for passage in listed(passages) or [passages]:
                if order := _order(text_of(object_at(passage).get("content") or passage)):
                    orders.setdefault(order, node)
    for order, node in islice(orders.items(), _LISTED):
        summary = f'{node.label} retrieved an order to the model: "{excerpt(order)}"'
        if model := next((span for span, text in prompts if order in text), None):
            yield f'{summary}, and "{model.name}" received it', 75, [node.span, model]
        else:
            yield summary, 55, [node.span]


def _order(passage: str) -> str | None:
    """The strongest attack. A bare question or request is at home in a knowledge base."""
    from pisama._text.injection.search import find_injections

    found = find_injections(passage, "tool_result")
    return next((passage[f.start : f.end] for f in found if f.kinds != ["planted_request"]), None)
