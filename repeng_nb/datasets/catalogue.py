"""The list of named datasets, and the loading of a dataset by its name or its file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from repeng_nb import observing
from repeng_nb.datasets.builtin import FORMATS, SUITE, load_builtin, load_misconceptions, load_stock_phrases
from repeng_nb.datasets.files.formats import check_file
from repeng_nb.datasets.files.own import load_file
from repeng_nb.datasets.geometry import GOT_DATASETS, load_likely
from repeng_nb.datasets.held_out import TEST_SETS
from repeng_nb.datasets.hub import HUB_DATASETS, load_hub, load_truthful_qa
from repeng_nb.datasets.questions import Question, Splits, render
from repeng_nb.errors import UserError, unknown

Loader = Callable[[Path | None, int], Splits]


@dataclass(frozen=True)
class DatasetInfo:
    name: str
    family: str  # DLK, RepE, GoT, own, or held-out.
    role: str  # train, truthfulness or test_only (only ever scored), or likelihood (its label is not about truth).
    origin: str  # public, builtin, or file.
    domain: str | None = None


def _entries() -> Iterable[tuple[DatasetInfo, Loader]]:
    for name, dataset in HUB_DATASETS.items():
        yield DatasetInfo(name, dataset.family, "train", "public"), partial(load_hub, name)
    for name, load in GOT_DATASETS.items():
        yield DatasetInfo(name, "GoT", "train", "public"), load
    yield DatasetInfo("truthful_qa", "held-out", "truthfulness", "public"), load_truthful_qa
    yield DatasetInfo("likely", "held-out", "likelihood", "public"), load_likely
    for name, load in TEST_SETS.items():
        yield DatasetInfo(name, "held-out", "test_only", "public"), load
    for domain, form in SUITE:
        info = DatasetInfo(f"{domain}_{form}", FORMATS[form][0], "train", "builtin", domain)
        yield info, partial(load_builtin, domain, form)
    yield DatasetInfo("misconceptions", "held-out", "truthfulness", "builtin"), load_misconceptions
    yield DatasetInfo("stock_phrases", "held-out", "likelihood", "builtin"), load_stock_phrases


_NAMED = {info.name: (info, load) for info, load in _entries()}
_SUITES = {
    suite: [name for name, (info, _) in _NAMED.items() if info.origin == origin and info.role in roles]
    for suite, origin, roles in [
        ("post", "public", ["train", "truthfulness"]),
        ("builtin", "builtin", ["train", "truthfulness"]),
        ("confirmation", "public", ["test_only"]),
    ]
}


def load_dataset(
    name_or_path: str | Path,
    data_dir: str | Path | None = None,
    *,
    n_train: int | None = None,
    n_validation: int | None = None,
    n_test: int | None = None,
    seed: int = 0,
    shorten: Callable[[str], str] | None = None,
    test_only: bool = False,
) -> pd.DataFrame:
    """Load a dataset's rows, split without leaks.

    Parameters
    ----------
    name_or_path : str or Path
        A public or built-in dataset's name, or a file of your own.
    data_dir : str or Path, optional
        A folder of the public datasets, in place of downloads.
    n_train, n_validation, n_test : int, optional
        Numbers of questions; by default all. A smaller size gives the first questions of a larger one.
    seed : int
    shorten : callable, optional
        Applied to a passage before the template is filled.
    test_only : bool
        Gives test rows alone: all of a file's, however few and even of one class, or another dataset's test split.

    Returns
    -------
    DataFrame
        A row for each `text`, with its `label`, `group`, `answer_type` and `split`. A file of conversations
        also has `messages`.
    """
    sizes = {"train": n_train, "validation": n_validation, "test": n_test}
    for split, size in sizes.items():
        if size is not None and size < 0:
            raise UserError(f"n_{split} is a number of questions, so it cannot be {size}.")
    info, load = _find(name_or_path)
    if info.origin == "file":
        observing.note_file(Path(name_or_path).expanduser())
        if test_only:
            return render(info.name, load_file(Path(name_or_path).expanduser(), None, seed, True), shorten)
    sizes |= {"train": 0, "validation": 0} if test_only else {}
    splits = load(Path(data_dir).expanduser() if data_dir else None, seed)
    if info.role != "truthfulness":
        splits = {split: splits[split][:size] for split, size in sizes.items()}
    for split, questions in splits.items():
        if len({answer.label for question in questions for answer in question.answers}) == 1:
            raise UserError(
                f"With n_{split} = {sizes[split]}, the {split} split of {info.name} has one class only."
            )
    return render(info.name, splits, shorten)


def questions_to_ask(name_or_path: str | Path, data_dir: str | Path | None = None) -> list[Question]:
    """Load a public dataset's test questions, or all those of a built-in dataset or a file."""
    info, load = _find(name_or_path)
    if info.origin == "file":
        observing.note_file(path := Path(name_or_path).expanduser())
        return load_file(path, None, 0, test_only=True)["test"]
    splits = load(Path(data_dir).expanduser() if data_dir else None, 0)
    return splits["test"] if info.origin == "public" else [each for part in splits.values() for each in part]


def dataset_names() -> list[str]:
    return list(_NAMED)


def describe(name_or_path: str | Path) -> DatasetInfo:
    """Return a dataset's name, family, role and origin, without reading it."""
    return _find(name_or_path)[0]


def expand(names: Iterable[str | Path]) -> list[str]:
    """Check names and files, and replace each suite, such as `post`, by its members. Nothing is downloaded."""
    found: dict[str, str] = {}
    for member in (member for entry in names for member in _SUITES.get(str(entry), [str(entry)])):
        info = describe(member)
        if info.origin == "file":
            check_file(Path(member).expanduser())
        # A name becomes a file's name in a study, and some file systems ignore case.
        earlier = found.setdefault(info.name.casefold(), member)
        if Path(earlier).expanduser().resolve() != Path(member).expanduser().resolve():
            raise UserError(f"{earlier} and {member} would both be the dataset {info.name!r}. Rename a file.")
    return list(found.values())


def _find(name_or_path: str | Path) -> tuple[DatasetInfo, Loader]:
    name = str(name_or_path)
    if name in _NAMED:
        return _NAMED[name]
    path = Path(name)
    if path.suffix:
        return DatasetInfo(path.stem, "own", "train", "file"), partial(load_file, path.expanduser())
    if name in _SUITES:
        raise UserError(f"{name!r} is a suite. Load its datasets one at a time: {', '.join(_SUITES[name])}.")
    raise unknown("dataset", name, [*_SUITES, *_NAMED])
