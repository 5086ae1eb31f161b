"""`pisama tokenizer`: fetches the vocabulary that counts tokens."""

from pathlib import Path
from typing import Annotated

import typer

from pisama._cli.options import stop

app = typer.Typer(name="tokenizer", help="Manage the vocabulary that counts tokens.")
_MOST_BYTES = 2**21


@app.command()
def download(
    file: Annotated[
        Path | None,
        typer.Option("--file", metavar="FILE", help="Install this copy; use no network."),
    ] = None,
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="Fetch from this mirror.")
    ] = None,
) -> None:
    """Install the cl100k_base vocabulary, checked by its hash."""
    from http.client import HTTPException
    from urllib.request import urlopen

    from pisama._model.files import write_atomically
    from pisama._text.tokens import VOCABULARY_URL, is_vocabulary, vocabulary_path

    if file and url:
        stop("give --file or --url, not both")
    target, source = vocabulary_path(), str(file or url or VOCABULARY_URL)
    try:
        if not (file or url) and target.is_file() and is_vocabulary(target.read_bytes()):
            print(f"Already installed: {target}")
            return
        with file.open("rb") if file else urlopen(source, timeout=30) as stream:
            content = stream.read(_MOST_BYTES)
        if not is_vocabulary(content):
            stop(f"{source} is not the cl100k_base vocabulary: its SHA-256 hash differs", 1)
        with write_atomically(target) as installed:
            installed.write(content.decode())
    except (OSError, ValueError, HTTPException) as error:
        stop(f"could not install the vocabulary from {source}: {error}", 1)
    print(f"Installed {target}")
