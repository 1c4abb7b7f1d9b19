"""Fine-tunes a model on conversations, with LoRA on every linear layer. Seeded, and it resumes where it stopped."""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from safetensors.torch import load, save
from torch.amp import GradScaler
from tqdm import tqdm

from repeng_nb.activations.forward import logits_with_gradients
from repeng_nb.activations.model import Model
from repeng_nb.activations.packing import Pack
from repeng_nb.activations.passes import longest_in_tree, run_passes
from repeng_nb.activations.spans import Encoder, Span
from repeng_nb.datasets.conversations import Conversation, until_last_reply
from repeng_nb.errors import NotShown, UserError
from repeng_nb.storage import write_atomically

SECONDS_A_CHECKPOINT = 30
WEIGHTS, _CONFIG = "adapter_model.safetensors", "adapter_config.json"
_LOSSES, _CHECKPOINT = "losses.json", "checkpoint.safetensors"
ADAPTER_FILES = [WEIGHTS, _LOSSES, _CONFIG]  # the last marks an adapter as finished


def tune(
    encoder: Encoder,
    batches: Sequence[Sequence[Conversation]],
    folder: Path,
    seed: int = 0,
    rank: int = 4,
    rate: float = 1e-3,
    start: Path | None = None,
) -> np.ndarray:
    """Teach a model each conversation's last reply, and write the result as an adapter that `open_model` reads.

    Parameters
    ----------
    encoder : Encoder
        Its model is tuned, and then left as it was.
    batches : list of list of conversations
        One for each step of AdamW, in order.
    folder : Path
        For the adapter. Give these batches a folder of their own: work that is found there is not done again.
    seed, rank : int
    rate : float
        The highest learning rate. It rises for a tenth of the steps, and then falls to 0.
    start : Path, optional
        An adapter of this model and rank to go on from.

    Returns
    -------
    ndarray
        Each step's loss: the mean over its conversations of the reply's negative log-probability.
    """
    if (folder / _CONFIG).exists():
        return np.array(json.loads((folder / _LOSSES).read_bytes()))
    model, warm_up = encoder.model, max(len(batches) // 10, 1)
    with _with_adapter(model, rank, seed) as tuned:
        if start:
            set_peft_model_state_dict(tuned, load((start / WEIGHTS).read_bytes()))
        weights = [weight for weight in tuned.parameters() if weight.requires_grad]
        optimiser = torch.optim.AdamW(weights, weight_decay=0, fused=True)
        # In float16 small gradients would round to 0, so the loss is scaled up and they are scaled back.
        scaler = GradScaler(weights[0].device.type, enabled=model.dtype == "float16")
        losses, saved_at = _resume(folder, tuned, optimiser, scaler), time.monotonic()
        for step in tqdm(
            range(len(losses), len(batches)), folder.name, file=sys.stderr, delay=2, mininterval=10
        ):
            share = min((step + 1) / warm_up, (len(batches) - step) / max(len(batches) - warm_up, 1))
            optimiser.param_groups[0]["lr"] = rate * share
            losses.append(_step(model, _examples(encoder, batches[step]), optimiser, scaler))
            if time.monotonic() - saved_at >= SECONDS_A_CHECKPOINT:
                _checkpoint(folder, tuned, optimiser, scaler, losses)
                saved_at = time.monotonic()
        _write_adapter(folder, model, tuned, losses)
    return np.array(losses)


@contextmanager
def _with_adapter(model: Model, rank: int, seed: int) -> Iterator[Any]:
    if model.source.has_adapter:
        raise NotShown(
            f"{model.name} is an adapter already, and cannot be given another. Use its base model."
        )
    if any(weight.is_meta for weight in model.network.parameters()):
        raise NotShown(f"{model.name} is partly offloaded, and cannot be fine-tuned. Give it more memory.")
    longest_in_tree(model)  # which tries the model as it was loaded
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        tuned: Any = get_peft_model(
            model.network, LoraConfig(r=rank, lora_alpha=16, target_modules="all-linear")
        )
    try:
        yield tuned.eval()  # without dropout, so that a resumed run needs no generator's state
    finally:
        tuned.unload()


def _examples(encoder: Encoder, conversations: Sequence[Conversation]) -> list[Span]:
    """Turn each conversation into the span that is taught: the reply, its end token and any empty thought before.

    The model then gets to the reply from the prompt that it is given in use.
    """
    examples = []
    for turns, span in zip(conversations, encoder.spans(conversations), strict=True):
        prompt = encoder.generation_prompt(until_last_reply(turns)[:-1])
        start = min(len(prompt), span.start) if span.tokens[: len(prompt)] == prompt else span.start
        examples.append(Span(span.tokens[: span.stop + 1], start, span.stop + 1))
    return examples


def _step(model: Model, examples: list[Span], optimiser: torch.optim.Optimizer, scaler: GradScaler) -> float:
    """Take one step, and return its loss. If the scaled gradients overflow, it is tried again at a lower scale."""
    weights = optimiser.param_groups[0]["params"]
    while True:
        loss, scale = _backward(model, examples, weights, scaler), scaler.get_scale()
        scaler.unscale_(optimiser)
        norm = torch.nn.utils.clip_grad_norm_(weights, 1.0)
        if not np.isfinite(loss) or (not norm.isfinite() and scale <= 1):
            raise UserError(
                f"The fine-tuning of {model.name} overflowed. Use bfloat16 or float32, or a lower rate."
            )
        scaler.step(optimiser)
        scaler.update()
        optimiser.zero_grad()
        if scaler.get_scale() >= scale:
            return loss


def _backward(model: Model, examples: list[Span], weights: list[torch.Tensor], scaler: GradScaler) -> float:
    """Add the gradient of the scaled loss, and return the loss."""

    def compute(pack: Pack, rows: list[int]) -> np.ndarray:
        paths = [path[examples[row].start - 1 :] for path, row in zip(pack.paths, rows, strict=True)]
        before, after = (np.concatenate([path[part] for path in paths]) for part in (np.s_[:-1], np.s_[1:]))
        logits = logits_with_gradients(model.network, pack, places := np.unique(before))
        terms = logits.float().log_softmax(dim=-1)[
            np.searchsorted(places, before), pack.tokens.ravel()[after]
        ]
        loss = -terms.sum() / len(examples)
        # Not `backward`, which would leave some gradients added if memory ran out and the pass were repeated.
        gradients = torch.autograd.grad(scaler.scale(loss), weights, materialize_grads=True)
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.grad = gradient if weight.grad is None else weight.grad.add_(gradient)
        return np.array(loss.item())

    sequences = [example.tokens for example in examples]
    model.check_sequences(sequences)
    return float(sum(done.values for done in run_passes(model, sequences, compute)))


def _weights_of(tuned: Any) -> dict[str, torch.Tensor]:
    return get_peft_model_state_dict(tuned, save_embedding_layers=False)


def _checkpoint(
    folder: Path, tuned: Any, optimiser: torch.optim.Optimizer, scaler: GradScaler, losses: list[float]
) -> None:
    states = optimiser.state_dict()["state"].items()
    moments = {f"{place}/{name}": value for place, state in states for name, value in state.items()}
    everything = _weights_of(tuned) | moments | {"losses": torch.tensor(losses, dtype=torch.float64)}
    scale = {"scale": torch.tensor(scaler.get_scale())}
    write_atomically(folder / _CHECKPOINT, save(everything | scale))


def _resume(folder: Path, tuned: Any, optimiser: torch.optim.Optimizer, scaler: GradScaler) -> list[float]:
    if not (folder / _CHECKPOINT).exists():
        return []
    found, state = load((folder / _CHECKPOINT).read_bytes()), optimiser.state_dict()
    for key in [key for key in found if "/" in key]:
        place, name = key.split("/")
        state["state"].setdefault(int(place), {})[name] = found.pop(key)
    losses = found.pop("losses").tolist()
    optimiser.load_state_dict(state)
    scaler.load_state_dict(scaler.state_dict() | {"scale": float(found.pop("scale", scaler.get_scale()))})
    set_peft_model_state_dict(tuned, found)
    return losses


def _write_adapter(folder: Path, model: Model, tuned: Any, losses: list[float]) -> None:
    """Write the adapter's files. The configuration comes last, as it marks the adapter as finished."""
    is_local = bool(model.earlier_revision)
    config = tuned.active_peft_config.to_dict() | {
        "base_model_name_or_path": str(model.source.folder) if is_local else model.name,
        "revision": None if is_local else model.revision,
    }
    write_atomically(folder / WEIGHTS, save({name: w.bfloat16() for name, w in _weights_of(tuned).items()}))
    write_atomically(folder / _LOSSES, json.dumps(losses).encode())
    write_atomically(folder / _CONFIG, json.dumps(config, indent=2, default=sorted).encode())
    (folder / _CHECKPOINT).unlink(missing_ok=True)
