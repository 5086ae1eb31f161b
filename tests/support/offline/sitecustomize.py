"""Shuts the network, but for loopback, in any Python that has this folder on its path."""

import os
import sys

_LOOPBACK = (None, "", "localhost", "::1")


def _refuse_outside(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    host = host.decode() if isinstance(host, bytes) else host
    log = os.environ.get("NETWORK_ATTEMPTS")
    if log and host not in _LOOPBACK and not host.startswith("127."):
        # Written down too, as the code under test may swallow the error.
        with open(log, "a") as attempts:
            attempts.write(f"{host}\n")
        raise OSError(f"the network is shut: {host}")


sys.addaudithook(_refuse_outside)
