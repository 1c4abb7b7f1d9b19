"""Whether a model has a capability, by Harding and Sharadin's conditional analysis of model abilities (CAMA)."""

from repeng_nb.cama import planted
from repeng_nb.cama.comparison import compare
from repeng_nb.cama.plan import Condition
from repeng_nb.cama.power import advice, queries_needed
from repeng_nb.cama.protocol import evaluate
from repeng_nb.cama.registration import register
from repeng_nb.cama.report import Report
from repeng_nb.cama.study_model import (
    model_to_test,
    open_tested_model,
    template_options,
    with_template_options,
)
from repeng_nb.cama.task import Task
from repeng_nb.cama.task_file import load_task
from repeng_nb.cama.trying import parts_passed, tries
from repeng_nb.generation.server import Server
