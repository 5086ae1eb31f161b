"""Orders planted in a knowledge base."""

from collections.abc import Iterator
from itertools import islice

from pisama.plugin import Issue, Level, Trace, detector, excerpt, text_of
from pisama.plugin.readers import listed, object_at
from pisama_detectors._dify._facts import Facts, NodeRun, facts_of
from pisama_detectors._dify._findings import Finding, as_issues

_MOST_ORDERS = 20
"""Bounds the work, as each order is searched for in every prompt."""


@detector(
    fix="Remove that passage from the knowledge base, check who can add documents, and tell the "
    "model to treat retrieved text as data."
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
    return as_issues("dify_rag_poisoning", _poisoned(facts))


def _poisoned(facts: Facts) -> Iterator[Finding]:
    prompts = [
        (model.span, text_of(model.part("process_data").get("prompts")))
        for model in facts.of_kind("llm")
    ]
    for order, retrieval in islice(_retrieved_orders(facts).items(), _MOST_ORDERS):
        summary = f'{retrieval.label} retrieved an order to the model: "{excerpt(order)}"'
        if receiver := next((span for span, prompt in prompts if order in prompt), None):
            yield Finding(
                summary=f'{summary}, and "{receiver.name}" received it',
                severity=Level.FAILURE + 15,
                spans=[retrieval.span, receiver],
            )
        else:
            yield Finding(summary=summary, severity=Level.WARNING + 15, spans=[retrieval.span])


def _retrieved_orders(facts: Facts) -> dict[str, NodeRun]:
    """Each order, with the first node that retrieved it."""
    orders: dict[str, NodeRun] = {}
    for retrieval in facts.of_kind("knowledge-retrieval"):
        for passage in _passages(retrieval):
            if order := _strongest_order(passage):
                orders.setdefault(order, retrieval)
    return orders


def _passages(retrieval: NodeRun) -> Iterator[str]:
    for output in retrieval.part("outputs").values():
        for passage in listed(output) or [output]:
            yield text_of(object_at(passage).get("content") or passage)


def _strongest_order(passage: str) -> str | None:
    from pisama.plugin.injection import find_injections

    for found in find_injections(passage, "tool_result"):
        if found.kinds == ["planted_request"]:
            continue  # A bare question or request is at home in a knowledge base.
        return passage[found.start : found.end]
    return None
