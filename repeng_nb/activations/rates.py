"""Remembers how fast extraction was, so that a dry run can say how long the next one will take."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from repeng_nb.activations import architectures, hardware
from repeng_nb.activations.model import Model
from repeng_nb.paths import cache_root
from repeng_nb.storage import digest, write_json

FORMAT_VERSION = 1
LEAST_SECONDS = 5.0  # a shorter run says more about warming up than about speed


@dataclass(frozen=True)
class Rate:
    model: str
    block_weights: int
    token_blocks_a_second: float  # a token through one block is the unit of work

    def seconds(self, token_blocks: int, block_weights: int) -> float:
        return token_blocks / self.token_blocks_a_second * block_weights / self.block_weights


def record_rate(model: Model, token_blocks: int, seconds: float) -> None:
    if seconds >= LEAST_SECONDS:
        rate = Rate(model.name, architectures.count_weights(model.config)[1], token_blocks / seconds)
        write_json(_folder(model) / f"{digest(model.name)}.json", asdict(rate))


def nearest_rate(model: Model, block_weights: int) -> Rate | None:
    """Of the rates measured on this device and dtype: the model's own, else that of the nearest in size."""
    rates = [Rate(**json.loads(path.read_bytes())) for path in sorted(_folder(model).glob("*.json"))]
    return min(
        rates,
        key=lambda rate: (rate.model != model.name, abs(rate.block_weights - block_weights)),
        default=None,
    )


def _folder(model: Model) -> Path:
    return cache_root() / "rates" / digest(FORMAT_VERSION, hardware.describe(model.device), model.dtype)
