"""A citation of a source that the agent was never given."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pisama._detectors._judgement import Judgement, is_reply, issues_of, quoted
from pisama._model import Issue, Level, SpanKind, Trace, detector

if TYPE_CHECKING:
    from pisama._text.grounding.citations import Catalogue

FIX = "Cite only the sources that were given, by their number or their exact name."
_LISTS = ("documents", "sources", "results", "value")


@detector(fix=FIX)
def citation(trace: Trace) -> list[Issue]:
    """A reply that cites a source which was not retrieved.

    Catches: `[4]` after three documents were retrieved, and `(source: Handbook)` where none has
    that id, label, name, source, title or URL.

    Proof: the citation in the reply. A retrieval span counts as one source, unless it lists
    several under `documents`, `sources`, `results` or `value`.

    Leaves alone: code, links, indexes such as `items[2]`, and citations copied from a source.
    """
    return issues_of(_replies(trace), "a reply that follows a retrieval")


def _replies(trace: Trace) -> Iterator[Judgement]:
    from pisama._text.grounding.citations import Catalogue, retrieved

    for spans in trace.by_agent().values():
        known = Catalogue()
        for span in spans:
            if span.kind is SpanKind.RETRIEVAL:
                data = span.output_data or {}
                lists = (data[key] for key in _LISTS if isinstance(data.get(key), list))
                known.add([retrieved(each) for each in next(lists, [data])])
            elif known.count and is_reply(span):
                yield judge_citation(span.output_text, known).at(output=span)


def judge_citation(output: str, known: "Catalogue") -> Judgement:
    judgement = Judgement("citation", FIX)
    for cited in known.missing(output):
        summary = f"The citation {quoted(cited)} matches none of the {known.count} sources"
        judgement.add(
            "invalid_citation", summary, severity=Level.FAILURE, confidence=0.9, output=cited
        )
    return judgement
