"""A study is a folder: its parameters, its rows, and the tables measured on them."""

from repeng_nb.parameters import checked
from repeng_nb.study.folder import Study
from repeng_nb.study.measuring import measurement

__all__ = ["Study", "checked", "measurement"]
