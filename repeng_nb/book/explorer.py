"""The explorer's data: a script for each study, since a page that is opened from disk may not fetch."""

import json
from pathlib import Path

import pandas as pd

from repeng_nb.paths import published_folders
from repeng_nb.study import Study


def write_explorer_data(study: Study, static: Path) -> None:
    """Write the data of the book's own study, and of the published ones, with a list of their names."""
    published = [Study(folder) for folder in published_folders().values()]
    published.sort(key=lambda each: each.manifest["model"]["hidden_size"])
    studies = {each.path.name: each for each in published}
    own = study.path.name if study.published else "this study"
    studies = {name: each for name, each in (studies | {own: study}).items() if _has_matrices(each)}
    (static / "explorer").mkdir(parents=True, exist_ok=True)
    for place, (name, each) in enumerate(studies.items()):
        data = json.dumps(_matrices(each), separators=(",", ":"))
        (static / "explorer" / f"{place}.js").write_text(f"STUDIES.loaded[{json.dumps(name)}] = {data};\n")
    index = {"names": list(studies), "own": own, "loaded": {}}
    (static / "explorer" / "index.js").write_text(f"const STUDIES = {json.dumps(index)};\n")


def _has_matrices(study: Study) -> bool:
    return study.has("evaluations") and study.has("chance")


def _matrices(study: Study) -> dict[str, object]:
    """Give, by "algorithm/layer/protocol", rows of (accuracy, low, high) in thousandths."""
    test = study.table("evaluations").query("split == 'test'")
    trained, tested = list(study.datasets().index), list(test.eval_dataset.unique())
    cells = pd.MultiIndex.from_product([trained, tested])
    matrices = {}
    for choice, table in test.groupby(["algorithm", "layer", "protocol"], sort=False):
        values = table.set_index(["train_dataset", "eval_dataset"])[["accuracy", "low", "high"]].reindex(
            cells
        )
        whole = (values * 1000).round().fillna(-1).to_numpy(int).reshape(len(trained), len(tested), 3)
        matrices["/".join(map(str, choice))] = [row.tolist() if row.max() >= 0 else None for row in whole]
    return {
        "model": study.manifest["model"]["name"],
        "choices": {name: test[name].unique().tolist() for name in ("algorithm", "layer", "protocol")},
        "trained": trained,
        "tested": tested,
        "n": test.groupby("eval_dataset").n.first().to_dict(),
        "chance": study.table("chance").set_index("eval_dataset").estimate.to_dict(),
        "matrices": matrices,
    }
