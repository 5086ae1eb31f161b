"""Rules on what passes between the agents of a run."""
