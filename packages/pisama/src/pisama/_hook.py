"""The process that a coding agent starts for each hook event: `python -I -m pisama._hook`."""

import sys


def interpreter_words() -> list[str]:
    """What starts this module, whatever the working folder and `PYTHONPATH` hold."""
    return [sys.executable, "-I", "-m", "pisama._hook"]


def main() -> None:
    from pisama._live.hosts.handling import answer

    host, scope = sys.argv[1:]
    print(answer(host, scope, sys.stdin.buffer.read()))


if __name__ == "__main__":
    main()
