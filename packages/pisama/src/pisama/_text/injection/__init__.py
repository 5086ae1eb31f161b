"""Text that tries to take over the model that reads it."""
