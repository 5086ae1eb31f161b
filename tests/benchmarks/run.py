"""Print the figures of docs/accuracy.md and docs/speed.md.

    uv run --group test python tests/benchmarks/run.py DATA [NAME...] [--published PYTHON]

Each `bench_NAME.py` beside this file has `run(data, published)`.
"""

import argparse
import importlib
import logging
import sys
from pathlib import Path

HERE = Path(__file__).parent


def main():
    known = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(known)}; all by default")
    parser.add_argument(
        "--published", type=Path, help="a Python that has the published packages, to compare with"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"unknown benchmark: {', '.join(sorted(unknown))}")
    logging.getLogger("pisama").setLevel(logging.ERROR)  # The guard logs each refusal.
    sys.path.insert(0, str(HERE.parent))
    for name in arguments.names or known:
        print(f"\n## {name}\n", flush=True)
        importlib.import_module(f"bench_{name}").run(arguments.data.resolve(), arguments.published)


if __name__ == "__main__":
    main()
