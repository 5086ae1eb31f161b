"""The process that a coding agent starts for each hook event, with its host and scope as arguments.

The agent waits for it twice a call, and nearly all of its time goes into imports.
"""

import gc
import os
import sys


def interpreter_words() -> list[str]:
    """What starts `main`, whatever the working folder and `PYTHONPATH` hold."""
    import site

    script = "from pisama._hook import main; main()"  # Quicker than `-m`.
    user_site = site.getusersitepackages()
    if site.ENABLE_USER_SITE and user_site in sys.path:  # `-I` leaves `pip install --user` out.
        script = f"import site; site.addsitedir({user_site!r}); {script}"
    return [sys.executable, "-I", "-c", script]


def main() -> None:
    """Answer the event on the standard input, and end the process."""
    gc.disable()
    from pisama._engine.plugins import remember_entry_points
    from pisama._live.hosts.handling import answer
    from pisama._places import state_folder

    if len(sys.argv[1:]) != len(("host", "scope")):
        sys.exit("usage: pisama-hook HOST SCOPE. `pisama guard install HOST` sets this up.")
    host, scope = sys.argv[1:]
    remember_entry_points(state_folder())
    print(answer(host, scope, sys.stdin.buffer.read()), flush=True)
    sys.stderr.flush()
    os._exit(0)  # All is saved, and taking the modules apart would add a tenth to the time.


if __name__ == "__main__":
    main()
