"""`pisama serve`."""

from contextlib import suppress
from typing import Annotated

import typer

from pisama._cli.options import stop


def serve(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but loopback needs an API key.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")
    ] = 8000,
    api_key: Annotated[
        str | None,
        typer.Option(metavar="KEY", envvar="PISAMA_API_KEY", help="Require this of every client."),
    ] = None,
) -> None:
    """Answer the evaluator and the other clients over HTTP."""
    try:
        from pisama._server import listen
    except ModuleNotFoundError as error:
        stop(f"the server needs {error.name}: install pisama's `server` extra")
    try:
        with suppress(KeyboardInterrupt):
            listen.serve(host, port, api_key)
    except (ValueError, OSError) as error:
        stop(f"cannot serve on {host}:{port}: {error}")
