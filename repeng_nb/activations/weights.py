"""Loads a model's weights, with its adapter if it has one. No weight is ever left random or unused."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from accelerate import dispatch_model, infer_auto_device_map
from safetensors import SafetensorError
from transformers import AutoModelForCausalLM
from transformers.utils import logging

from repeng_nb.activations import hardware
from repeng_nb.activations.source import Source, download_weights
from repeng_nb.activations.widening import widen
from repeng_nb.errors import UserError
from repeng_nb.lab import bring_into_view, is_watched


def load_network(source: Source, dtype: str, device: str, offload_folder: str) -> Any:
    base = source.base or source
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
            offload_folder=offload_folder,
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
            tuned = PeftModel(network, adapter)  # type: ignore[arg-type]
            found = tuned.load_adapter(source.folder, "default", torch_device="cpu")
        _require_fit(source, found.missing_keys, found.unexpected_keys)
        network = tuned.get_base_model()
    if spreads_later:
        with loading("weights", source):
            places = infer_auto_device_map(
                network, placement.get("max_memory"), list(network._no_split_modules)
            )
            network = dispatch_model(network, places, offload_dir=offload_folder)
    widen(network)
    return network.eval()


def require_in_the_weights(adapter: Any, name: str) -> None:
    """Some kinds of adapter work only through peft's own wrapper, and the network inside it is the untuned one."""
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
    """Keeps transformers' progress bars off pages, and turns unreadable files into a message."""
    bars_were_on = logging.is_progress_bar_enabled()
    if not is_watched():
        logging.disable_progress_bar()
    try:
        with hardware.needing_memory(f"load {source.name}"):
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
    require_in_the_weights(adapter, source.name)
    return adapter


def _require_fit(source: Source, absent: Iterable[str], unused: Iterable[str]) -> None:
    for keys, fault in [(sorted(absent), "lacks"), (sorted(unused), "has no place for")]:
        if keys:
            raise UserError(
                f"The adapter of {source.name} does not fit its base model: it {fault} {len(keys)} weights, "
                f"such as {keys[0]}."
            )
