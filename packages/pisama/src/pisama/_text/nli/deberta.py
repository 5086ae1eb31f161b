"""A DeBERTa-v3 classifier (He et al. 2021), run with numpy.

The usual runtime, torch with transformers, is a download of gigabytes, for this one forward pass.
"""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

Array = NDArray[Any]

# What the forward pass below takes for granted, as all DeBERTa-v3 models have it.
_ARCHITECTURE = {
    "model_type": "deberta-v2",
    "hidden_act": "gelu",
    "norm_rel_ebd": "layer_norm",
    "position_biased_input": False,
    "relative_attention": True,
    "share_att_key": True,
    "type_vocab_size": 0,
}
_WORDS = "deberta.embeddings.word_embeddings.weight"
_SCORE_TERMS = 3  # Content to content, content to position, and position to content.


class Deberta:
    """Call it with a premise and a claim for the chance that the one entails the other."""

    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        differs = any(config.get(key) != value for key, value in _ARCHITECTURE.items())
        if differs or config.get("conv_kernel_size"):
            raise ValueError("it is not a DeBERTa-v3 model")
        self._labels = {name.lower(): int(at) for at, name in config["id2label"].items()}
        if "entailment" not in self._labels:
            raise ValueError("none of its labels is 'entailment'")
        self._heads, self._epsilon = config["num_attention_heads"], config["layer_norm_eps"]
        self._buckets = config["position_buckets"]
        self._longest = config["max_position_embeddings"]
        self._tokenizer = _read_tokenizer(folder / "tokenizer.json")
        self._start, self._end = self._tokenizer.encode("").ids
        stored: Any = safe_open(folder / "model.safetensors", "numpy")
        # The word vectors are most of the file, and are read from it row by row.
        self._words = stored.get_slice(_WORDS)
        names = set(stored.keys()) - {_WORDS}
        self._weights = {name: stored.get_tensor(name).astype(np.float32) for name in names}
        self._layers = [f"deberta.encoder.layer.{n}" for n in range(config["num_hidden_layers"])]
        positions = self._weights["deberta.encoder.rel_embeddings.weight"]
        positions = self._normalise("deberta.encoder", positions)
        self._positions = {
            layer: (
                self._project(layer, "query", positions),
                self._project(layer, "key", positions),
            )
            for layer in self._layers
        }

    def __call__(self, premise: str, claim: str) -> float:
        ids = self._ids(premise, claim)
        vectors = np.concatenate([self._words[n : n + 1] for n in ids]).astype(np.float32)
        state = self._normalise("deberta.embeddings", vectors)
        distances = self._distances(len(ids))
        for layer in self._layers:
            attended = self._attend(layer, state, distances)
            state = self._add(f"{layer}.attention.output", attended, state)
            widened = _gelu(self._linear(f"{layer}.intermediate.dense", state))
            state = self._add(f"{layer}.output", widened, state)
        pooled = _gelu(self._linear("pooler.dense", state[0]))
        return float(_softmax(self._linear("classifier", pooled))[self._labels["entailment"]])

    def _ids(self, premise: str, claim: str) -> list[int]:
        """What is too long loses the end of its premise."""
        last = [self._end, *self._tokens(claim), self._end]
        room = max(0, self._longest - len(last) - 1)
        return [self._start, *self._tokens(premise)[:room], *last][: self._longest]

    def _tokens(self, text: str) -> list[int]:
        """Without marks such as `[SEP]`, also where the text spells one out."""
        whole = text.encode(errors="replace").decode()  # Half a surrogate pair would be refused.
        return [n for n in self._tokenizer.encode(whole).ids if n not in (self._start, self._end)]

    def _distances(self, length: int) -> Array:
        """For each pair of tokens, its row of the positions. Far ones share rows, by logarithm."""
        steps = np.arange(length)
        distance = steps[:, None] - steps[None, :]
        near = self._buckets // 2
        share = np.log(np.maximum(abs(distance), near) / near) / math.log(
            (self._longest - 1) / near
        )
        far = np.sign(distance) * (np.ceil(share * (near - 1)) + near)
        rows: Array = np.where(abs(distance) <= near, distance, far).astype(int) + self._buckets
        return rows

    def _attend(self, layer: str, state: Array, distances: Array) -> Array:
        query, key, value = (
            self._project(layer, part, state) for part in ("query", "key", "value")
        )
        first, last = distances.min(), distances.max()
        at_query, at_key = (each[:, first : last + 1] for each in self._positions[layer])
        tokens, rows = np.arange(len(state)), distances - first
        scores = query @ key.swapaxes(1, 2)
        scores += (query @ at_key.swapaxes(1, 2))[:, tokens[:, None], rows]
        scores += (key @ at_query.swapaxes(1, 2))[:, tokens[None, :], rows]
        attention = _softmax(scores / math.sqrt(_SCORE_TERMS * query.shape[-1]))
        mixed: Array = attention @ value
        return mixed.swapaxes(0, 1).reshape(state.shape)

    def _project(self, layer: str, part: str, state: Array) -> Array:
        """Queries, keys or values, by head."""
        projected = self._linear(f"{layer}.attention.self.{part}_proj", state)
        return projected.reshape(len(state), self._heads, -1).swapaxes(0, 1)

    def _add(self, name: str, update: Array, state: Array) -> Array:
        return self._normalise(name, self._linear(f"{name}.dense", update) + state)

    def _linear(self, name: str, state: Array) -> Array:
        result: Array = state @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        return result

    def _normalise(self, name: str, state: Array) -> Array:
        centred = state - state.mean(-1, keepdims=True)
        spread = np.sqrt((centred * centred).mean(-1, keepdims=True) + self._epsilon)
        scale, shift = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        result: Array = centred / spread * scale + shift
        return result


def _read_tokenizer(path: Path) -> Any:
    stored = json.loads(path.read_bytes()) | {"padding": None, "truncation": None}
    tokenizer: Any = Tokenizer.from_str(json.dumps(stored))
    # Version 1 of the library has this further step, and is not made for Python 3.10.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def _gelu(x: Array) -> Array:
    """In its form with tanh, as numpy has no error function."""
    result: Array = 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * x * (1 + 0.044715 * x * x)))
    return result


def _softmax(x: Array) -> Array:
    grown: Array = np.exp(x - x.max(-1, keepdims=True))
    grown /= grown.sum(-1, keepdims=True)
    return grown
