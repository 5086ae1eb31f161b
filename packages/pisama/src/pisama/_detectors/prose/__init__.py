"""Rules that compare texts, plans and states. All are off by default."""
