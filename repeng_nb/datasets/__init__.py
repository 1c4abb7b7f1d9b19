"""Labelled texts in leak-free splits: the post's datasets, the built-in suite, and users' files."""

from repeng_nb.datasets.catalogue import DatasetInfo, describe, expand, load_dataset
from repeng_nb.datasets.files.logs import read_texts
from repeng_nb.datasets.hub import hub_revisions

__all__ = ["DatasetInfo", "describe", "expand", "hub_revisions", "load_dataset", "read_texts"]
