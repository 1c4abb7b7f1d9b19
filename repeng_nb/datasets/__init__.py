"""Labelled texts in leak-free splits: the post's datasets, the built-in suite, and users' files and conversations."""

from repeng_nb.datasets.catalogue import DatasetInfo, describe, expand, load_dataset
from repeng_nb.datasets.conversations import Context, as_text, inputs_of, until_last_reply
from repeng_nb.datasets.facts import DOMAINS
from repeng_nb.datasets.grading import grade
from repeng_nb.datasets.hub import hub_revisions
from repeng_nb.datasets.open_questions import load_questions
from repeng_nb.datasets.quiz import load_quiz, records_of
from repeng_nb.datasets.splits import draw
