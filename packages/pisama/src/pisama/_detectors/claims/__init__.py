"""Rules that hold what an agent reports against what its log shows."""
