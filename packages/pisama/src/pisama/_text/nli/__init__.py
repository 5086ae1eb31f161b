"""The optional entailment model. Only a caller that asks for it imports or loads it."""
