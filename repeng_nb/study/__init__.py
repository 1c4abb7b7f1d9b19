"""A study is a folder: its parameters, its rows, and the tables measured on them."""

from repeng_nb.study.folder import Study
from repeng_nb.study.measuring import measurement
from repeng_nb.study.opening import open_chapter
from repeng_nb.study.parameters import checked
from repeng_nb.study.plan import (
    extra_rows,
    extract_activations,
    extracted,
    open_like_study_model,
    open_study_model,
    record_parameters,
)
from repeng_nb.study.published import STAND_IN, find_study
