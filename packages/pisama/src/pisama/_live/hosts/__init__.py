"""The guard in a coding agent's own command hooks: an adapter for each host, and installing."""
