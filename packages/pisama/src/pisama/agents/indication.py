"""Tells the application what became of each healing."""

from pisama._healing.indication import SDKIndication, clear_indication_callbacks, on_indication

__all__ = ["SDKIndication", "clear_indication_callbacks", "on_indication"]
