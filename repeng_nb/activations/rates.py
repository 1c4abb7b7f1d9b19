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
    """Store a model's best rate: a slower one only says that the machine was busy or asleep."""
    if seconds < LEAST_SECONDS:
        return
    rate = Rate(model.name, architectures.count_weights(model.config)[1], token_blocks / seconds)
    path = _folder(model) / f"{digest(model.name, rate.block_weights)}.json"
    if not path.exists() or _read(path).token_blocks_a_second < rate.token_blocks_a_second:
        write_json(path, asdict(rate))


def nearest_rate(model: Model, block_weights: int) -> Rate | None:
    """Return the rate of the model nearest in size, among those measured with this device and dtype."""
    rates = [_read(path) for path in sorted(_folder(model).glob("*.json"))]
    return min(
        rates,
        key=lambda rate: (abs(rate.block_weights - block_weights), -rate.token_blocks_a_second),
        default=None,
    )


def _read(path: Path) -> Rate:
    return Rate(**json.loads(path.read_bytes()))


def _folder(model: Model) -> Path:
    return cache_root() / "rates" / digest(FORMAT_VERSION, hardware.describe(model.device), model.dtype)
