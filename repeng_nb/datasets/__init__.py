"""Labelled texts in leak-free splits: the post's datasets, the built-in suite, and users' files."""

from repeng_nb.datasets.catalogue import DatasetInfo, describe, expand, load_dataset
from repeng_nb.datasets.files.table import read_texts

__all__ = ["DatasetInfo", "describe", "expand", "load_dataset", "read_texts"]
