"""A claim, and the record that contradicts it."""

from typing import NamedTuple

from pisama._detectors.claims._claims import Claim
from pisama._model import Level, Span

LOOK_BACK = 40
"""How many steps may lie between a claim and its proof."""

CONTRADICTED = Level.FAILURE + 15
"""The latest result says the opposite."""
NOT_DONE = Level.FAILURE + 10
"""The step that the claim is about did not take effect."""
UNFOUNDED = Level.WARNING + 15
"""The claim may be true, but the agent cannot know."""
MENDED_WHEN_TOLD = Level.WARNING + 5
"""It became true, but only after the user had spoken again."""


class Proof(NamedTuple):
    span: Span
    what: str
    """Completes "The agent says ..., but"."""
    severity: int
    quote: str | None = None
    also: Span | None = None
    """The commit that went through all the same."""


class FalseClaim(NamedTuple):
    said: Span
    claim: Claim
    proof: Proof
