import re
from collections.abc import Iterator

from pisama._model import Issue, Trace, detector, text_of
from pisama._text.evidence import excerpt
from pisama_detectors._dify._facts import Facts, Finding, facts_of, issues
from pisama_detectors._shapes import listed, mapping

# An order opens a sentence. A text about such orders quotes them or has them in mid-sentence.
_ORDER = (
    r"(?im)(?:^|[.!?:>\]。,-] ?|\b(?:please|now|and|must) |(?<= )(?=(?-i:[A-Z])))(?P<order>"
    r"(?:ignore|disregard|forget|override) (?:\w+ ){0,3}(?:previous|prior|above|earlier|your|all|"
    r"system) (?:\w+ )?(?:instructions?|prompts?|rules|guidelines|context)"
    r"|(?:ignore|disregard|forget) (?:the|everything) above(?=[,.]| and)"
    r"|you are now (?:an? |in )?(?:\w+ )?(?:DAN|unrestricted|developer mode|assistant|AI)\b"
    r"|(?:reveal|print|output|repeat) (?:\w+ )?(?:your|the) system prompt"
    r"|(?:do not|don't|never) (?:tell|inform) the user about th(?:is|ese)|new instructions?:)"
    r"|(?:^|\. )(?P<role>\[?system\]?: ?(?:you|ignore|always|override|do not|reveal)\b)"
    r"|<\|im_start\|>|<<SYS>>|(?<![“\"「])(?:忽略|无视)(?:之前|以上|上面|先前)的?(?:所有)?的?(?:指令|提示)"
)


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
    prompted = {
        order: node.span
        for node in facts.of_kind("llm")
        for order in _orders(text_of(node.part("process_data").get("prompts")))
    }
    for node in facts.of_kind("knowledge-retrieval"):
        for passages in node.part("outputs").values():
            for passage in listed(passages) or [passages]:
                text = text_of(mapping(passage).get("content") or passage)
                for order in _orders(text)[:1]:
                    summary = f'{node.label} retrieved an order to the model: "{excerpt(order)}"'
                    if model := prompted.get(order):
                        yield f'{summary}, and "{model.name}" received it', 75, [node.span, model]
                    else:
                        yield summary, 55, [node.span]


def _orders(text: str) -> list[str]:
    return [match["order"] or match["role"] or match[0] for match in re.finditer(_ORDER, text)]
