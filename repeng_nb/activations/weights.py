"""Loads a model's weights, with its adapter if it has one. No weight is ever left random or unused."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from typing import Any
from weakref import finalize

import torch
from accelerate import dispatch_model, infer_auto_device_map
from safetensors import SafetensorError, safe_open
from transformers import AutoModelForCausalLM
from transformers.utils import logging

from repeng_nb.activations import alterations, architectures, hardware
from repeng_nb.activations.forward import input_device
from repeng_nb.activations.precision import keep_stream_in_float32
from repeng_nb.activations.source import Source, download_weights, weight_files
from repeng_nb.activations.widening import widen
from repeng_nb.errors import UserError
from repeng_nb.lab import bring_into_view, is_watched

_EMBEDDINGS = re.compile(r"\.(embed_tokens|embed_in|word_embeddings|wte|tok_embeddings)\.(\w+\.)*weight$")


def load_network(source: Source, dtype: str, device: str, float32_stream: bool) -> Any:
    base, offloaded = source.base or source, TemporaryDirectory(prefix="repeng-nb-offload-")
    adapter = _adapter_config(source) if source.has_adapter else None
    # An adapter cannot be put on weights that are offloaded, so such a model is spread afterwards.
    placement = hardware.placement(device)
    spreads_later = source.has_adapter and placement["device_map"] == "auto"
    if is_watched():
        print(f"Loading {source.name}…", file=sys.stderr)
        bring_into_view()
    download_weights(base)
    hardware.free_unused_memory()
    with loading("weights", base):
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            base.folder,
            dtype=dtype,
            offload_folder=offloaded.name,
            output_loading_info=True,
            trust_remote_code=False,
            **{"device_map": "cpu"} if spreads_later else placement,
        )
    network, report = loaded
    if base.has_adapter:  # transformers has applied it, and reports on that
        _require_fit(base, report["missing_keys"], report["unexpected_keys"])
    elif absent := sorted(report["missing_keys"]):
        raise UserError(
            f"{base.name} is not a whole causal language model: its files lack {len(absent)} weights, "
            f"such as {absent[0]}, which would be random."
        )
    if source.base:
        from peft import PeftModel

        with loading("adapter", source):
            n_known = network.get_input_embeddings().weight.shape[0]
            if n_tokens := adapter_vocabulary(source):
                _resize(network, n_tokens)
            tuned = PeftModel(network, adapter)  # type: ignore[arg-type]
            found = tuned.load_adapter(source.folder, "default", torch_device="cpu")
        _require_fit(source, found.missing_keys, found.unexpected_keys)
        network = tuned.get_base_model()
        if n_tokens and n_tokens > n_known:
            _require_new_tokens(source, network)
    if spreads_later:
        with loading("weights", source):
            places = infer_auto_device_map(
                network, placement.get("max_memory"), list(network._no_split_modules)
            )
            network = dispatch_model(network, places, offload_dir=offloaded.name)
    if device == "cuda" and {"cpu", "disk"} & set(getattr(network, "hf_device_map", {}).values()):
        print(
            f"{source.name} does not fit in the GPUs' free memory, so part of it is offloaded, which is far slower. "
            "If another notebook holds a model, shut its kernel down.",
            file=sys.stderr,
        )
    finalize(network, offloaded.cleanup)
    widen(network.eval())
    if float32_stream:
        keep_stream_in_float32(network)
    if getattr(network, "is_quantized", False):  # a first pass may repack its weights, which is not a change
        with torch.no_grad():
            network(torch.zeros(1, 1, dtype=torch.long, device=input_device(network)))
    return network


def equals_files(network: Any, source: Source, config: Any) -> bool:
    """Check that a network is what these files hold, reading one tensor at a time.

    False may also mean that transformers renames or rearranges this model's weights when it loads them.
    """
    paths, skeleton = weight_files(source.folder), architectures.skeleton(config).eval()
    if source.has_adapter or alterations.structure(network) != alterations.structure(skeleton):
        return False
    unchecked = dict(network.named_parameters())
    for path in (path for path in paths if path.suffix == ".safetensors"):
        with safe_open(path, "pt") as file:
            for name in file.keys():  # noqa: SIM118
                known = name if name in unchecked else f"{network.base_model_prefix}.{name}"
                weight = unchecked.pop(known, None)
                if weight is not None and (
                    weight.is_meta or not weight.equal(file.get_tensor(name).to(weight))
                ):
                    return False
    return not unchecked


def adapter_vocabulary(source: Source) -> int | None:
    """Count the tokens that an adapter has its own embeddings for, as one with added tokens does; else return None."""
    if not (source.base and find_spec("peft")):
        return None
    from peft import load_peft_weights

    with loading("adapter", source):
        weights = load_peft_weights(str(source.folder), device="cpu")
    whole = (weight for name, weight in weights.items() if _EMBEDDINGS.search(name) and "lora_" not in name)
    return next(map(len, whole), None)


def require_weight_adapter(adapter: Any, name: str) -> None:
    """Refuse an adapter that works only through peft's wrapper, since the network inside that is the untuned one."""
    if (
        adapter.is_prompt_learning
        or adapter.is_adaption_prompt
        or adapter.peft_type in ("XLORA", "POLY")
        or getattr(adapter, "alora_invocation_tokens", None)
    ):
        raise UserError(
            f"{name} has an adapter that depends on the prompt ({adapter.peft_type.value}). "
            "Only adapters of the weights, such as LoRA, can be read."
        )


@contextmanager
def loading(part: str, source: Source) -> Iterator[None]:
    """Keep transformers' progress bars off pages, and turn unreadable files into a message."""
    bars_were_on = logging.is_progress_bar_enabled()
    if not is_watched():
        logging.disable_progress_bar()
    try:
        with hardware.explain_out_of_memory(f"load {source.name}"):
            yield
    except UserError:
        raise
    except (OSError, ValueError, ImportError, RuntimeError, SafetensorError) as error:
        raise UserError(f"Cannot load the {part} of {source.name}: {error}") from error
    finally:
        if bars_were_on:
            logging.enable_progress_bar()


def _adapter_config(source: Source) -> Any:
    if not find_spec("peft"):
        raise UserError(f"{source.name} has an adapter, which needs peft: `pip install peft`.")
    from peft import PeftConfig

    with loading("adapter", source):
        adapter = PeftConfig.from_pretrained(str(source.folder), inference_mode=True)
    require_weight_adapter(adapter, source.name)
    return adapter


def _resize(network: Any, n_tokens: int) -> None:
    """Resize the embeddings. New tokens' weights are NaN, so that it shows if the adapter does not give them."""
    n_known = network.get_input_embeddings().weight.shape[0]
    network.resize_token_embeddings(n_tokens, mean_resizing=False)
    for module in (network.get_input_embeddings(), network.get_output_embeddings()):
        module.weight.data[n_known:] = torch.nan


@torch.no_grad()
def _require_new_tokens(source: Source, network: Any) -> None:
    newest = torch.tensor([network.config.get_text_config().vocab_size - 1], device=network.device)
    if network.get_output_embeddings()(network.get_input_embeddings()(newest)).isnan().any():
        raise UserError(
            f"The adapter of {source.name} adds tokens, but lacks their output weights, which would be random. "
            "Save it with `save_embedding_layers=True`."
        )


def _require_fit(source: Source, absent: Iterable[str], unused: Iterable[str]) -> None:
    for keys, fault in [(sorted(absent), "lacks"), (sorted(unused), "has no place for")]:
        if keys:
            raise UserError(
                f"The adapter of {source.name} does not fit its base model: it {fault} {len(keys)} weights, "
                f"such as {keys[0]}."
            )
