"""The activation cache: shared by all studies, keyed by model, dtype, layer and token ids. Needs no torch."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from repeng_nb.activations.shards import KEY_BYTES, Shards, open_shards
from repeng_nb.errors import UserError
from repeng_nb.package_code import edits_to
from repeng_nb.paths import cache_root
from repeng_nb.storage import digest, write_json

FORMAT_VERSION = 1


@dataclass(frozen=True)
class ModelIdentity:
    """All that decides the activations of given tokens."""

    name: str
    revision: str
    dtype: str
    float32_stream: bool = False  # whether a 16-bit model keeps its residual stream in float32

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(**{field.name: record[field.name] for field in fields(cls) if field.name in record})

    def as_record(self) -> dict[str, Any]:
        """Give the fields as files hold them. A false one is left out, so that stored caches keep their names."""
        return {name: value for name, value in asdict(self).items() if value is not False}


class Averaged(list[int]):
    """Tokens whose activations are averaged from `start` on, where a plain list's are read at its last token."""

    def __init__(self, tokens: Iterable[int], start: int) -> None:
        super().__init__(tokens)
        self.start = start


class Continuation(NamedTuple):
    """Tokens whose log-probabilities are wanted from `start` on."""

    tokens: Sequence[int]
    start: int


def sequence_keys(sequences: Iterable[Sequence[int]]) -> list[str]:
    """Return the key under which each token sequence is cached."""
    # No token is negative, so the mark of a mean is no sequence's beginning.
    marked = ([-2, tokens.start, *tokens] if isinstance(tokens, Averaged) else tokens for tokens in sequences)
    return [
        hashlib.blake2b(np.asarray(tokens, "<i4").tobytes(), digest_size=KEY_BYTES).hexdigest()
        for tokens in marked
    ]


class ActivationCache:
    """One model's activations, each at a sequence's last token or averaged over its span."""

    def __init__(self, identity: ModelIdentity) -> None:
        self.identity = identity
        label = re.sub(r"[^A-Za-z0-9.-]+", "-", identity.name)[-64:]
        key = digest(FORMAT_VERSION, identity.as_record(), *edits_to("activations"))
        self.folder: Path = cache_root() / "activations" / f"{label}-{identity.dtype}-{key}"
        self._shards = self.shards()

    def shards(self, part: str = "") -> Shards:
        inherited = [self.folder.with_name(name) / part for name in self._note().get("inherits", [])]
        return open_shards(self.folder / part, tuple(inherited))

    def inherit(self, earlier: ModelIdentity) -> None:
        """Also read, from now on, what was cached for the same model under another identity."""
        source, known = ActivationCache(earlier).folder, self._note().get("inherits", [])
        if source != self.folder and source.is_dir() and source.name not in known:
            self._write_note(inherits=[*known, source.name])

    def missing(self, keys: Iterable[str], layers: Iterable[int]) -> np.ndarray:
        """Return whether any of the layers is missing for each key, as booleans of shape (keys,)."""
        return self._shards.missing(list(keys), [_column(layer) for layer in layers]).sum(axis=1) > 0

    def missing_by_layers(
        self, sequences: Sequence[Sequence[int]], layers: Iterable[int]
    ) -> tuple[dict[tuple[int, ...], list[Sequence[int]]], int]:
        """Group the distinct sequences by the layers that they lack, and count those that lack none."""
        layers, distinct = sorted(set(layers)), dict(zip(sequence_keys(sequences), sequences, strict=True))
        missing = self._shards.missing(list(distinct), [_column(layer) for layer in layers])
        work: dict[tuple[int, ...], list[Sequence[int]]] = {}
        for tokens, absent in zip(distinct.values(), missing, strict=True):
            work.setdefault(tuple(compress(layers, absent)), []).append(
                tokens if isinstance(tokens, list) else list(tokens)
            )
        n_found = len(work.pop((), []))
        return work, n_found

    def read(self, keys: Iterable[str], layer: int) -> np.ndarray:
        """Read one layer's activations as float32, of shape (keys, hidden)."""
        keys = list(keys)
        self._know_dtype()
        try:
            return self._shards.read(keys, _column(layer))
        except KeyError:
            raise UserError(
                f"The cache lacks layer {layer} of {self.identity.name} for "
                f"{self.missing(keys, [layer]).sum():,} of {len(keys):,} rows. Run the extract chapter."
            ) from None

    def write(self, keys: Iterable[str], activations: Mapping[int, np.ndarray]) -> None:
        """Add one shard, in the model's own dtype."""
        keys, columns = list(keys), {}
        self._know_dtype()
        for layer, values in activations.items():
            with np.errstate(over="ignore"):
                stored = np.asarray(values).astype(self.identity.dtype, copy=False)
            if stored.ndim != 2 or len(stored) != len(keys):
                raise ValueError(f"Layer {layer} has shape {stored.shape} for {len(keys)} keys.")
            require_finite(stored, self.identity, f"activations at layer {layer}")
            columns[_column(layer)] = stored
        self.create()
        self._shards.write(keys, columns)

    def create(self) -> None:
        """Make the folder, with a note that says which model it belongs to."""
        if not (self.folder / "model.json").exists():
            self._write_note()

    def _know_dtype(self) -> None:
        """Teach numpy, and so safetensors, bfloat16. That takes most of a second, so it waits until it is needed."""
        if self.identity.dtype == "bfloat16":
            import ml_dtypes  # noqa: F401

    def _write_note(self, **more: object) -> None:
        write_json(
            self.folder / "model.json",
            {"format_version": FORMAT_VERSION, **self.identity.as_record(), **more},
        )

    def _note(self) -> dict[str, Any]:
        try:
            return json.loads((self.folder / "model.json").read_bytes())
        except (OSError, ValueError):
            return {}


def require_finite(values: np.ndarray, identity: ModelIdentity, what: str) -> None:
    if np.isfinite(values).all():
        return
    cause = (
        "float16 overflows beyond 65,504: use dtype bfloat16 or float32."
        if identity.dtype == "float16"
        else f"As {identity.dtype} hardly overflows, its weights are probably damaged."
    )
    raise UserError(f"{identity.name} gave infinite or NaN {what}, which were not kept. {cause}")


def _column(layer: int) -> str:
    return f"layer_{int(layer)}"
