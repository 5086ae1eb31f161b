"""TOML, which the standard library reads from Python 3.11. A bad text raises `ValueError`."""

import sys

if sys.version_info >= (3, 11):
    from tomllib import loads as parse_toml
else:
    from tomli import loads as parse_toml

__all__ = ["parse_toml"]
