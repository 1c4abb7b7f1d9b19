"""Checks that a model is the one that a probe was trained on."""

from repeng_nb import activations
from repeng_nb.errors import UserError
from repeng_nb.monitor.probe_file import ModelCard, ProbeFile

_FINE_TUNED_HINT = (
    "If it is a fine-tuned copy, say so with `fine_tuned=True` or --fine-tuned; otherwise run a study on it."
)


def open_for(wanted: ModelCard, name: str | None, device: str) -> "activations.Model":
    from repeng_nb.activations import hardware

    if wanted.local and not name:
        raise UserError(
            f"This probe is for a local model, {wanted.name}. Give its folder: --model FOLDER, or `model=` in Python."
        )
    name = name or wanted.name
    # The Hub's newest revision may not be the probe's.
    revision = wanted.revision if name == wanted.name and not wanted.local else None
    device = hardware.choose_device(device)
    return activations.open_model(
        name, hardware.fast_dtype_or_float32(wanted.dtype, device), device, revision
    )


def require_same(wanted: ModelCard, model: "activations.Model") -> None:
    from repeng_nb.activations.alterations import checksum
    from repeng_nb.activations.loaded import LoadedModel
    from repeng_nb.activations.weights import equals_files

    if isinstance(model, LoadedModel):
        # Its weights are compared with those in the files that it, or the probe, names.
        name, revision = (model.name, None) if wanted.local else (wanted.name, wanted.revision)
        original = activations.open_model(name, model.dtype, "cpu", revision)
        require_same(wanted, original)
        is_as_saved = equals_files(model.network, original.source, original.config)
        is_changed = not is_as_saved and checksum(model.network) != checksum(original.module)
    elif wanted.revision not in (model.revision, model.earlier_revision):
        folders = (
            " A folder is known by its weights, configuration, tokenizer and chat template; to a probe of the "
            "first release, by its files' times too."
        )
        raise UserError(
            f"This probe is for {wanted.name} at revision {wanted.revision}, not {model.name} at revision "
            f"{model.revision}.{folders * wanted.local} A direction means nothing in another model. {_FINE_TUNED_HINT}"
        )
    else:
        is_changed = model.has_other_weights
    if is_changed:
        raise UserError(
            f"The weights in memory are not those of {wanted.name}, which this probe is for. {_FINE_TUNED_HINT}"
        )


def require_shape(probe: ProbeFile, model: "activations.Model") -> None:
    if probe.directions.shape[1] != model.hidden_size or max(probe.card.layers) >= model.n_layers:
        raise UserError(f"The probe's directions do not have the width or the layers of {model.name}.")


def weights_stamp(model: "activations.Model") -> list[tuple[int, int, str]]:
    """Return a stamp, far cheaper than a checksum, that changes if an optimiser steps or a whole tensor is edited."""
    weights = model.network.parameters() if "network" in vars(model) else []
    return [
        (id(weight), 0 if weight.is_inference() else weight._version, str(weight.data.flatten()[:4].tolist()))
        for weight in weights
        if not weight.is_meta
    ]
