"""From a study's parameters to its rows and their activations."""

import os
import platform
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from repeng_nb import activations, datasets, observing
from repeng_nb.datasets.conversations import inputs_of
from repeng_nb.errors import UserError
from repeng_nb.paths import locate
from repeng_nb.storage import digest, write_json
from repeng_nb.study import freshness, roles
from repeng_nb.study.folder import FORMAT, Study
from repeng_nb.study.parameters import checked, load_preset
from repeng_nb.study.prompts import branches_of
from repeng_nb.study.tables import write_table

DEFAULTS: dict[str, Any] = {
    "revision": "",
    "data_dir": "",
    "n_truthfulness": 0,
    "layers": "auto",
    "chat_template": False,
    "position": "last",
    "system": "",
    "template_options": {},
    "control_tokens": False,
    "test_only": [],
    "pool": [],
    "families": {},
    "dtype": "auto",
    "device": "auto",
    "seed": 0,
}
# Left at their defaults, these limit the named datasets alone: a user's file is read whole.
SIZES = ["n_train", "n_validation", "n_test", "max_context_tokens"]
# How a row is put to the model.
READING = ["position", "chat_template", "system", "template_options", "control_tokens"]
PACKAGES = ["repeng-nb", "torch", "transformers", "numpy", "scipy", "scikit-learn", "pandas"]


@dataclass(frozen=True)
class Plan:
    """The model, layers and rows that a study's parameters imply, found without loading the model's weights."""

    parameters: dict[str, Any]
    model: "activations.Model"
    layers: list[int]
    rows: pd.DataFrame


def resolve_parameters(study: Study, **given: Any) -> dict[str, Any]:
    """Resolve each parameter: as given, else as the study recorded it, else as in the `quick` preset."""
    given = {name: checked(name, value) for name, value in given.items() if value is not None}
    parameters = DEFAULTS | load_preset("quick")["extract"] | study.parameters | given
    parameters["default_sizes"] = [size for size in _default_sizes(study) if size not in given]
    if parameters["dtype"] == "auto":  # another machine may choose another, and get other activations
        parameters["dtype"] = study.manifest.get("model", {}).get("dtype", "auto")
    parameters["model"] = _path_or_name(parameters["model"], Path.is_dir)
    if "revision" not in given:  # a push to the Hub must not change the model under a study
        is_same = parameters["model"] == study.parameters.get("model")
        parameters["revision"] = (
            _pinned(parameters["model"], study.manifest["model"]["revision"]) if is_same else ""
        )
    parameters["float32_stream"] = not _has_16_bit_stream(study, parameters)
    parameters["datasets"] = [_path_or_name(name, Path.is_file) for name in parameters["datasets"]]
    parameters |= roles.resolve_role_names(parameters)
    parameters["data_dir"] = parameters["data_dir"] and str(locate(parameters["data_dir"]))
    return parameters


def _has_16_bit_stream(study: Study, parameters: dict[str, Any]) -> bool:
    """Say whether the study goes on with a model that it read with a 16-bit residual stream. The two never mix."""
    recorded = study.manifest.get("model", {})
    is_same = parameters["model"] == study.parameters.get("model") and parameters["dtype"] == recorded.get(
        "dtype"
    )
    return is_same and not recorded.get("float32_stream")


def whole_files(study: Study) -> list[str]:
    """List the size parameters that do not apply to the study's files; none if it has no file."""
    has_files = any(about["origin"] == "file" for about in study.manifest["datasets"].values())
    return _default_sizes(study) if has_files else []


def _default_sizes(study: Study) -> list[str]:
    """List the size parameters that were never given. A study that does not record this keeps the rows that it has."""
    return study.manifest.get("default_sizes", []) if study.parameters else SIZES


def make_plan(parameters: dict[str, Any]) -> Plan:
    names = datasets.expand(parameters["datasets"])
    if not any(roles.describe(name, parameters).role == "train" for name in names):
        raise UserError(f"No probe is trained on {', '.join(names)}: add another dataset.")
    model = activations.open_model(
        parameters["model"],
        parameters["dtype"],
        parameters["device"],
        parameters.get("revision") or None,
        float32_stream=parameters["float32_stream"],
    )
    layers = default_layers(model.n_layers) if parameters["layers"] == "auto" else parameters["layers"]
    if outside := [layer for layer in layers if not 0 <= layer < model.n_layers]:
        raise UserError(f"Unknown layer {outside[0]}: {model.name} has layers 0 to {model.n_layers - 1}.")
    rows = pd.concat([load_rows(name, model, parameters) for name in names], ignore_index=True)
    return Plan(parameters, model, layers, roles.without_leaks(rows, parameters["test_only"]))


def default_layers(n_layers: int) -> list[int]:
    """Return the post's ten layers (1, 5, ..., 37 of 40), at the same depths in any model."""
    return sorted({min(1 + i * n_layers // 10, n_layers - 1) for i in range(10)})


def load_rows(name: str, model: "activations.Model", parameters: dict[str, Any]) -> pd.DataFrame:
    """Load a dataset's rows, with each one's number of `tokens` and the `key` of its activations."""
    info = roles.describe(name, parameters)
    unlimited = parameters.get("default_sizes", []) if info.origin == "file" else []
    sizes = {size: None if size in unlimited else parameters[size] for size in SIZES}
    limit = sizes.pop("max_context_tokens")
    rows = datasets.load_dataset(
        name,
        parameters["data_dir"] or None,
        **sizes,
        seed=parameters["seed"],
        shorten=partial(model.shorten, max_tokens=limit) if limit else None,
        test_only=info.role == "test_only",
    )
    if info.role == "truthfulness" and parameters["n_truthfulness"]:
        rows = rows[pd.factorize(rows.question)[0] < parameters["n_truthfulness"]]
    rows = _with_keys(rows.assign(dataset=info.name), model, parameters)
    if model.window and rows.tokens.max() > model.window:
        longest = rows.loc[rows.tokens.idxmax()]
        from_file = pd.notna(longest.row)
        raise UserError(
            f"{name}, {f'row {longest.row}' if from_file else f'question {longest.question}'}: the text has "
            f"{longest.tokens} tokens, and {model.name} reads at most {model.window}. "
            + (
                "Shorten it, or set `max_context_tokens` to cut its passage."
                if from_file
                else "Lower `max_context_tokens`."
            )
        )
    return rows


def record_parameters(study: Study, **given: Any) -> None:
    """Check the parameters, build the rows, and write both into the study."""
    if study.published:
        for name, value in given.items():
            if value is not None and checked(name, value) != (
                recorded := (DEFAULTS | study.parameters)[name]
            ):
                raise study.read_only(f"was made with {name} = {recorded!r}")
        return
    parameters = resolve_parameters(study, **given)
    with observing.observed(observing.Reading()) as reading:
        freshness.note_package()
        plan = make_plan(parameters)
    manifest = _manifest(plan)
    local = {name: plan.parameters[name] for name in ("model", "datasets", "data_dir")}
    with study.lock("manifest"):
        record = freshness.as_record(study, reading, key=manifest["key"], call="rows")
        write_table(study.table_path("rows"), plan.rows, record)
        write_json(study.path / "local.json", local)
        write_json(study.path / "study.json", manifest | {"seconds": study.manifest.get("seconds", {})})


def open_study_model(study: Study) -> "activations.Model":
    """Open the exact model whose activations the study holds; its weights load on first use."""
    revision = study.manifest["model"]["revision"]
    model = open_like_study_model(study, study.parameters["model"], revision)
    if model.revision != revision:
        raise UserError(
            f"{model.name} has changed since this study was made. Run the `extract` chapter again."
        )
    return model


def open_like_study_model(study: Study, name: str | Path, revision: str | None = None) -> "activations.Model":
    """Open any model with the study's device and numerics."""
    recorded, device = study.manifest["model"], study.parameters["device"]
    stream = recorded.get("float32_stream", False)
    return activations.open_model(name, recorded["dtype"], device, revision, float32_stream=stream)


def extract_activations(study: Study) -> None:
    """Compute whatever the cache lacks of the study's rows and layers."""
    if study.published:
        return
    model = open_study_model(study)
    sequences = sequences_of(study.rows, model, study.parameters)
    branches = branches_of(study.rows, sequences, model, study.parameters.get("control_tokens", False))
    work = activations.fill_cache(model, sequences, study.layers, branches)
    print(f"Extracted {work.rows_computed:,} rows; {work.rows_found:,} were in the cache.", file=sys.stderr)
    if work.rows_computed:
        earlier = study.manifest.get("seconds", {}).get("activations", 0)
        study.record_time("activations", earlier + work.seconds)


def extra_rows(study: Study, names: list[str], n_train: int, n_test: int) -> pd.DataFrame:
    """Load training and test rows of datasets that need not be the study's. Pass them to `extracted`."""
    sizes = {"n_train": n_train, "n_validation": 0, "n_test": n_test, "test_only": []}
    model = open_study_model(study)
    return pd.concat([load_rows(name, model, study.parameters | sizes) for name in names], ignore_index=True)


def extracted(study: Study, rows: pd.DataFrame, layers: list[int] | None = None) -> pd.DataFrame:
    """Extract rows whose `text` may be new, and give them the `key` that `study.activations` reads them by."""
    model = open_study_model(study)
    sequences = sequences_of(rows, model, study.parameters)
    keys = activations.cached_keys(model, {"key": sequences}, layers or study.layers)
    return rows.assign(tokens=list(map(len, sequences)), **keys)


def sequences_of(
    rows: pd.DataFrame, model: "activations.Model", parameters: dict[str, Any]
) -> list[list[int]]:
    """Return the tokens that are run for each row, at the study's position."""

    def name_row(index: int) -> str:
        row = rows.iloc[index]
        return (
            f"{row.dataset}, {f'row {row.row}' if pd.notna(row.get('row')) else f'question {row.question}'},"
        )

    settings = {name: (DEFAULTS | parameters)[name] for name in READING}
    return activations.Encoder(model, **settings).sequences(inputs_of(rows), name_row)


def _with_keys(rows: pd.DataFrame, model: "activations.Model", parameters: dict[str, Any]) -> pd.DataFrame:
    sequences = sequences_of(rows, model, parameters)
    return rows.assign(tokens=list(map(len, sequences)), key=activations.sequence_keys(sequences))


def _pinned(model: str, revision: str) -> str:
    """Return the revision to pin. A local folder has none, but the base model of an adapter in it keeps its own."""
    return "" if Path(model).is_absolute() and "+" not in revision else revision


def _path_or_name(name: str, exists: Callable[[Path], bool]) -> str:
    return str(locate(name)) if exists(locate(name)) else name


def _manifest(plan: Plan) -> dict[str, Any]:
    """Build the contents of `study.json`, which may be published and so hold no path, host or user."""
    parameters, model = dict(plan.parameters), plan.model
    default_sizes = parameters.pop("default_sizes")
    del parameters["float32_stream"]  # the model's record has it
    described = {}
    for name in datasets.expand(parameters["datasets"]):
        info = asdict(roles.describe(name, parameters))
        rows = plan.rows[plan.rows.dataset == info["name"]]
        text = rows.drop(columns=["row", "messages"], errors="ignore").to_csv(
            index=False, lineterminator="\n"
        )
        described[info.pop("name")] = info | {"hash": digest(text)}
    return {
        "format": FORMAT,
        "key": digest(model.identity.as_record(), plan.layers, parameters["seed"], list(described.items())),
        "parameters": parameters
        | {
            "model": model.name,
            "revision": _pinned(parameters["model"], model.revision),
            "datasets": [Path(name).name for name in parameters["datasets"]],
            "data_dir": "",
            "dtype": model.dtype,
        },
        "default_sizes": default_sizes,
        "model": model.identity.as_record() | {"n_layers": model.n_layers, "hidden_size": model.hidden_size},
        "layers": plan.layers,
        "datasets": described,
        "hub_revisions": datasets.hub_revisions(
            datasets.expand(parameters["datasets"]), parameters["data_dir"]
        ),
        "from_folder": bool(parameters["data_dir"]),
        "packages": {package: version(package) for package in PACKAGES},
        "hardware": {"machine": platform.machine(), "cores": os.cpu_count(), "device": str(model.device)},
    }
