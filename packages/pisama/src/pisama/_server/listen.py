"""Runs the application on a socket."""

import socket
import sys

import uvicorn

from pisama._engine.loading import readers
from pisama._engine.registry import detectors
from pisama._model.errors import limit
from pisama._server.access import is_loopback
from pisama._server.app import create_app

_GRACE_SECONDS = 5
"""How long a shutdown waits for requests under way, so that a stalled client cannot hold it."""


def serve(host: str, port: int, api_key: str | None) -> None:
    """Serve until interrupted."""
    if not (api_key or is_loopback(host)):
        raise ValueError("an address other than loopback needs an API key: set PISAMA_API_KEY")
    if api_key and not (api_key.isascii() and api_key.isprintable() and " " not in api_key):
        raise ValueError("the API key must be printable ASCII without spaces, to fit a header")
    # Now, so that no request pays for the imports, or is blamed for a misspelt limit.
    readers()
    detectors()
    limit("PISAMA_MAX_REQUEST_BYTES")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host.strip("[]"), port), family=family) as listener:
        # Or each answer's body would wait for the client to acknowledge its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        address, port = listener.getsockname()[:2]
        shown = f"[{address}]" if ":" in address else address
        print(f"Serving on http://{shown}:{port}/api/v1", file=sys.stderr, flush=True)
        config = uvicorn.Config(
            create_app(api_key),
            log_level="warning",
            ws="none",
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        uvicorn.Server(config).run([listener])
