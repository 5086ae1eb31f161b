"""Fault injection. It wraps the guard from outside."""
