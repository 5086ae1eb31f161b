"""Rules on tokens, money and the context window."""
