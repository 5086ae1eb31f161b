"""Where the model is kept, and how a caller's `entailment` argument becomes a function."""

import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from pisama._text.tokens import cache_folder

MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
REVISION = "6f5cf0a2b59cabb106aca4c287eed12e357e90eb"
FILES = ("config.json", "tokenizer.json", "model.safetensors")
NEEDS_EXTRA = "The entailment model needs pisama's `nli` extra"

Entailment = Callable[[str, str], float]
"""From a premise and a claim to the chance, from 0 to 1, that the one entails the other."""
EntailmentChoice = str | os.PathLike[str] | Entailment | None
"""`"nli"` for the downloaded model, the folder of another, or a function."""


def model_folder() -> Path:
    return cache_folder() / "nli" / REVISION


def load_entailment(choice: EntailmentChoice) -> Entailment | None:
    """It never downloads. A model is read once, and kept."""
    if choice is None or callable(choice):
        return choice
    if not isinstance(choice, str | os.PathLike):
        given = type(choice).__name__
        raise TypeError(f"entailment must be 'nli', a folder or a function, not {given}")
    folder = model_folder() if choice == "nli" else Path(choice).expanduser()
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        if choice == "nli":
            raise FileNotFoundError("The entailment model is missing: run `pisama nli download`")
        raise FileNotFoundError(f"{folder} holds no entailment model: it lacks {missing[0]}")
    return _read(folder.resolve())


@lru_cache(maxsize=1)
def _read(folder: Path) -> Entailment:
    try:
        from pisama._text.nli.deberta import Deberta
    except ImportError as error:
        raise ImportError(NEEDS_EXTRA) from error
    try:
        return Deberta(folder)
    except Exception as error:  # The readers of the three files each have errors of their own.
        raise ValueError(f"{folder} holds no usable entailment model: {error}") from error
