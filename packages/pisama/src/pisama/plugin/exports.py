"""Import on use for a package's own public names."""

from pisama._lazy import keep_functions, lazy_exports

__all__ = ["keep_functions", "lazy_exports"]
