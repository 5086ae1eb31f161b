"""Rules on one agent's tool calls and their results."""
