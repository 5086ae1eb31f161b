"""`pisama nli`: fetches the optional entailment model."""

import os

import typer

from pisama._cli.options import stop

app = typer.Typer(name="nli", help="Manage the optional entailment model of the self-check.")


@app.command()
def download() -> None:
    """Fetch the model (380 MB) from the Hugging Face hub, at a fixed revision."""
    from pisama._text.nli import loading

    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        stop(loading.NEEDS_EXTRA)
    folder = loading.model_folder()
    try:
        for name in loading.FILES:
            hf_hub_download(
                loading.MODEL, name, revision=loading.REVISION, local_dir=folder, token=False
            )
        loading.load_entailment("nli")
    except Exception as error:  # The hub's client also passes on those of its HTTP library.
        stop(f"could not install {loading.MODEL}: {error}", 1)
    print(f"Installed {folder}")
