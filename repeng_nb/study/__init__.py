"""A study is a folder: its parameters, its rows, and the tables measured on them."""

from repeng_nb.study.folder import Study
from repeng_nb.study.parameters import checked

__all__ = ["Study", "checked"]
