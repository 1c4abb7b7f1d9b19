"""The exported probe: one safetensors file, with its directions as a tensor and a JSON card as metadata."""

import json
import os
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NegativeInt,
    NonNegativeFloat,
    NonNegativeInt,
    ValidationError,
)
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from scipy.special import expit

from repeng_nb.errors import UserError
from repeng_nb.paths import PUBLISHED, locate, published_folder
from repeng_nb.storage import digest, write_atomically

FORMAT = 4
FILE_NAME = "best.safetensors"  # in a study
BUILT_IN = "quiz"  # the family of the texts that the built-in monitor is made from
NO_CUTOFF = (
    "This probe has no cut-off, so it raises no alarms. Set one on true texts of your own: "
    "`repeng-nb recalibrate FILE NEW_FILE --input TABLE`."
)
GOOD_AUROC, GOOD_ACCURACY = 0.8, 0.7  # below either, a card lists a dataset as a weakness
_CARD, _DIRECTIONS = "repeng_nb.probe", "directions"


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class ModelCard(_Part):
    name: str  # a Hub id, or a local folder's base name
    revision: str
    dtype: str
    local: bool


class Prompt(_Part):
    chat_template: bool
    trained_on: list[str]  # families of datasets, each of which words its texts in its own way
    calibrated_on: list[str]
    position: Literal["last", "mean", "end"] | NegativeInt = "last"
    system: str = ""
    template_options: dict[str, Any] = {}
    control_tokens: bool = False
    conversations: bool = False  # whether any was among its training rows
    question: str = ""  # is put after each text

    @property
    def reading(self) -> dict[str, Any]:
        """The keywords of `extract`."""
        return self.model_dump(
            include={"position", "chat_template", "system", "template_options", "control_tokens"}
        )


class Calibration(_Part):
    """A map from a score to the probability of being true: sigmoid(slope * score + offset)."""

    slope: NonNegativeFloat
    offset: float
    datasets: list[str]
    n: int
    share_true: float

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return expit(self.slope * np.asarray(scores, dtype=float) + self.offset)


class Accuracy(_Part):
    """A probe's results on one dataset's test split."""

    dataset: str
    n: int  # questions
    accuracy: float  # under the strict protocol, with Wilson's interval
    low: float
    high: float
    auroc: float
    lone_accuracy: float  # of calling a row true when its probability is above one half
    majority: float  # what always giving the commoner label earns on lone rows


class FileResult(_Part):
    """A probe's results on the test rows of a user's file or a test-only set. An undefined AUROC is None."""

    dataset: str
    test_only: bool
    n: int  # rows
    lone_accuracy: float
    auroc: float | None
    bag_of_words_auroc: float | None


class AlarmResult(_Part):
    """The alarms on one dataset's test rows."""

    dataset: str
    n_true: int
    false_alarms: int
    n_false: int
    caught: int

    def __str__(self) -> str:
        return f"{self.dataset}: {_flagged([self])}"


class Alarm(_Part):
    """A cut-off, which was set on `n` true rows for a `rate` of false alarms."""

    cutoff: float
    rate: float
    n: int
    test: list[AlarmResult] = []

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(scores) < self.cutoff

    def __str__(self) -> str:
        return (
            f"A score below {self.cutoff:.3g} is an alarm: that cut-off was set on {self.n:,} true rows, "
            f"for {100 * self.rate:g}% false alarms."
        )


def _flagged(results: list[AlarmResult]) -> str:
    counts = {
        "false": (sum(each.caught for each in results), sum(each.n_false for each in results)),
        "true": (sum(each.false_alarms for each in results), sum(each.n_true for each in results)),
    }
    return " and ".join(
        f"{flagged / n:.0%} of {n:,} {kind} rows" for kind, (flagged, n) in counts.items() if n
    )


class Card(_Part):
    format: int = FORMAT
    model: ModelCard
    layers: list[NonNegativeInt] = Field(min_length=1)
    intercept: float
    algorithm: str
    train_datasets: list[str]
    prompt: Prompt
    calibration: Calibration
    alarm: Alarm | None = None
    test: list[Accuracy]
    files: list[FileResult] = []
    unseen: list[FileResult] = []  # in files of formats 1 to 3: sets of other kinds of text

    @property
    def quality(self) -> str:
        """One line on how well it did on rows that it was not trained on."""
        results: list[Accuracy | FileResult] = [*self.test, *self.files, *self.unseen]
        areas = {result.dataset: result.auroc for result in results if result.auroc is not None}
        if not areas:
            return "This probe has not been measured on rows that it was not trained on."
        found = ", ".join(f"{area:.2f} on {dataset}" for dataset, area in areas.items())
        if len(areas) > 4:
            least, median, most = np.quantile(list(areas.values()), [0, 0.5, 1])
            found = f"{median:.2f} at the median of {len(areas)} datasets, from {least:.2f} to {most:.2f}"
        flags = f" Its cut-off flagged {_flagged(self.alarm.test)}." if self.alarm and self.alarm.test else ""
        warning = " That is too poor to rely on." if np.median(list(areas.values())) < GOOD_AUROC else ""
        return f"On unseen rows this probe's AUROC was {found}; chance is 0.5.{warning}{flags}"

    @property
    def weaknesses(self) -> list[str]:
        """Each dataset on which it ranks poorly, or on which its probabilities misjudge lone texts."""
        results: list[Accuracy | FileResult] = [*self.test, *self.files, *self.unseen]
        found = {}
        for result in results:
            if result.auroc is not None and result.auroc < GOOD_AUROC:
                found[result.dataset] = f"it ranks poorly (AUROC {result.auroc:.2f})"
            elif result.lone_accuracy < GOOD_ACCURACY:
                found[result.dataset] = (
                    f"its probabilities judge {result.lone_accuracy:.0%} of lone texts right"
                )
        return [f"{dataset}: {weakness}" for dataset, weakness in found.items()]

    def as_json(self) -> str:
        fields = self.model_dump(mode="json", exclude_defaults=True, exclude={"format"})
        fields = {"format": FORMAT} | fields | {"weaknesses": self.weaknesses}
        return json.dumps(fields, separators=(",", ":"), ensure_ascii=False)


class ProbeFile:
    """A probe's card and its `directions`, of shape (the card's layers, hidden)."""

    def __init__(self, card: Card, directions: np.ndarray) -> None:
        self.card, self.directions = card, np.ascontiguousarray(directions, dtype=np.float32)

    @property
    def hash(self) -> str:
        """A digest of all that its scores, probabilities and alarms depend on. Measured results are left out."""
        card, calibration = self.card, self.card.calibration
        numbers = [card.intercept, calibration.slope, calibration.offset, self.directions.tolist()]
        numbers += [card.alarm.cutoff] if card.alarm else []
        return digest(card.model.revision, card.layers, card.prompt.reading, card.prompt.question, numbers)

    def write(self, path: Path) -> None:
        write_atomically(path, save({_DIRECTIONS: self.directions}, {_CARD: self.card.as_json()}))

    @classmethod
    def read(cls, place: str | os.PathLike[str]) -> Self:
        """Read a file, or a published study's probe, such as `published:smollm3-3b`."""
        path = locate(place)
        if isinstance(place, str) and place.startswith(PUBLISHED):
            path = published_folder(place.removeprefix(PUBLISHED)) / FILE_NAME
        if not path.is_file():
            raise UserError(f"There is no file {path}. `repeng-nb export --study DIR FILE` writes a probe.")
        try:
            with safe_open(path, "numpy") as file:
                fields = json.loads((file.metadata() or {})[_CARD])
                newer = fields["format"] > FORMAT
                directions = np.empty(0) if newer else file.get_tensor(_DIRECTIONS)
        except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
            raise UserError(f"{path} is damaged, or is not a probe that `repeng-nb export` wrote.") from error
        if newer:
            raise UserError(
                f"{path} is a probe of format {fields['format']}, and this repeng-nb reads up to format {FORMAT}. "
                "Upgrade repeng-nb."
            )
        try:
            card = Card(**fields)
        except ValidationError as error:
            first = error.errors()[0]
            raise UserError(
                f"{path} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}."
            ) from error
        if directions.shape[:-1] != (len(card.layers),) or not np.isfinite(directions).all():
            raise UserError(f"{path} is damaged: it does not hold one finite direction for each layer.")
        return cls(card, directions)
