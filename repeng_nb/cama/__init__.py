"""Whether a model has a capability, by Harding and Sharadin's conditional analysis of model abilities (CAMA)."""

from repeng_nb.cama.plan import Condition
from repeng_nb.cama.power import queries_needed
from repeng_nb.cama.protocol import evaluate
from repeng_nb.cama.report import Report
from repeng_nb.cama.task import Task
from repeng_nb.cama.task_file import load_task
from repeng_nb.generation.server import Server

__all__ = ["Condition", "Report", "Server", "Task", "evaluate", "load_task", "queries_needed"]
