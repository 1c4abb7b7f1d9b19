"""Fine-tunes for the chapters. Those of the `quick` preset ship with the book, under a digest of their recipe."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from repeng_nb.datasets.conversations import Conversation
from repeng_nb.monitor.lies.chat_model import ChatModel
from repeng_nb.paths import DATA
from repeng_nb.storage import digest, file_digest

SHIPPED = DATA / "adapters"
RANK, RATE = 1, 1e-3


def fine_tune(
    model: ChatModel,
    batches: Sequence[Sequence[Conversation]],
    folder: Path,
    seed: int,
    start: Path | None = None,
    use_shipped: bool = False,
) -> pd.DataFrame:
    """Teach a model each conversation's last reply, and write the result as a LoRA adapter.

    Parameters
    ----------
    model : ChatModel
        It is left as it was.
    batches : list of list of conversations
        One for each step.
    folder : Path
        For the adapter, which `ChatModel` opens.
    seed : int
    start : Path, optional
        An adapter to go on from.
    use_shipped : bool
        Whether to copy the book's own adapter, if it has one of this very recipe.

    Returns
    -------
    DataFrame
        Each `step` with its `loss`, the name of the `adapter`, its `recipe`, and whether it was `shipped`.
    """
    from repeng_nb.generation.tuning import WEIGHTS, tune

    tokens = [[span.tokens for span in model.encoder.spans(batch)] for batch in batches]
    recipe = digest(model.model.revision, tokens, seed, RANK, RATE, start and file_digest(start / WEIGHTS))
    if is_shipped := use_shipped and (SHIPPED / recipe).is_dir():
        shutil.copytree(SHIPPED / recipe, folder, dirs_exist_ok=True)
    losses = tune(model.encoder, batches, folder, seed, RANK, RATE, start)
    table = pd.DataFrame({"adapter": folder.name, "recipe": recipe, "shipped": is_shipped, "loss": losses})
    return table.rename_axis("step").reset_index()
