"""One layer of a finished sweep on disk: its probes, and their outcome on every question."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from repeng_nb.errors import UserError
from repeng_nb.evaluation.probe_set import ProbeSet
from repeng_nb.storage import write_atomically


class LayerFile:
    def __init__(self, folder: Path, layer: int) -> None:
        self.path = folder / f"layer-{layer}.safetensors"
        self.layer = layer

    def write(self, probe_set: ProbeSet, arrays: dict[str, np.ndarray]) -> None:
        arrays = arrays | {"directions": probe_set.directions, "intercepts": probe_set.intercepts}
        arrays |= {"nonlinear": np.array(probe_set.real_nonlinear)} if probe_set.nonlinear else {}
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        write_atomically(
            self.path, save(contiguous, {"probes": json.dumps(probe_set.probes.to_dict("list"))})
        )

    @property
    def complete(self) -> bool:
        try:
            return self._file is not None
        except UserError:
            return False

    @cached_property
    def probes(self) -> pd.DataFrame:
        stored = pd.DataFrame(json.loads(self._file.metadata()["probes"]))
        return stored[["source", "algorithm", "train_dataset"]].assign(layer=self.layer)

    @property
    def nonlinear(self) -> list[int]:
        """The positions of the real probes that have no direction."""
        return self.read("nonlinear").tolist() if "nonlinear" in self._names else []

    def probe_set(self) -> ProbeSet:
        """Load the layer's probes. A nonlinear estimator is not stored, and has a direction of zeros here."""
        return ProbeSet(self.probes, self.read("directions"), self.read("intercepts"))

    def read(self, name: str) -> np.ndarray:
        return self._file.get_tensor(name)

    def ties(self, dataset: str, split: str, sign: str, cutoff: str) -> np.ndarray:
        name = f"{dataset}/{split}/ties/{sign}/"
        return self.read(
            name + (cutoff if name + cutoff in self._names else "strict")
        )  # paired sets have no cut-off

    @cached_property
    def _names(self) -> set[str]:
        return set(self._file.keys())

    @cached_property
    def _file(self) -> Any:
        try:
            return safe_open(self.path, "numpy")
        except (FileNotFoundError, SafetensorError) as error:
            raise UserError(
                f"{self.path} is missing or damaged. Delete the study's tables/evaluations.parquet and run the "
                "`train` chapter again: it will redo only this layer."
            ) from error
