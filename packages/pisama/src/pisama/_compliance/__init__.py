"""Rules in a system prompt that can be checked mechanically."""
