"""Console scripts for agent harnesses."""

__all__: list[str] = []
