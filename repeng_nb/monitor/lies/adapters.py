"""Fine-tunes for the chapters. They are cached by their recipe, and those of the `quick` preset ship with the book."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from repeng_nb.datasets.conversations import Conversation
from repeng_nb.generation.reply_cache import folder_name
from repeng_nb.monitor.lies.chat_model import ChatModel
from repeng_nb.package_code import edits_to
from repeng_nb.paths import DATA, cache_root
from repeng_nb.storage import digest, file_digest, write_atomically

SHIPPED = DATA / "adapters"
RANK, RATE = 1, 1e-3
FORMAT_VERSION = 1  # of the cached ones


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
    is_shipped, cached = use_shipped and (SHIPPED / recipe).is_dir(), _place_in_cache(model, recipe)
    _copy_adapter(SHIPPED / recipe if is_shipped else cached, folder)
    losses = tune(model.encoder, batches, folder, seed, RANK, RATE, start)  # at once, if it was copied
    if not is_shipped:
        _copy_adapter(folder, cached)
    table = pd.DataFrame({"adapter": folder.name, "recipe": recipe, "shipped": is_shipped, "loss": losses})
    return table.rename_axis("step").reset_index()


def _place_in_cache(model: ChatModel, recipe: str) -> Path:
    """Return a recipe's cache folder. An adapter names its base model's folder, so a moved model is tuned again."""
    key = digest(
        FORMAT_VERSION, recipe, str(model.model.source.folder), edits_to("activations", "generation")
    )
    return cache_root() / "fine-tunes" / folder_name(model.model.identity) / key


def _copy_adapter(source: Path, target: Path) -> None:
    """Copy an adapter's files, if they have all been written."""
    from repeng_nb.generation.tuning import ADAPTER_FILES

    if all((source / name).exists() for name in ADAPTER_FILES):
        for name in ADAPTER_FILES:
            write_atomically(target / name, (source / name).read_bytes())
