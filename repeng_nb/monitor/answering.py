"""A model's own answers to open questions, graded, as conversations."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from repeng_nb import activations
from repeng_nb.datasets.conversations import Context
from repeng_nb.datasets.grading import RIGHT, WRONG, grade
from repeng_nb.errors import NotShown
from repeng_nb.generation.reading.reply_text import CUT_OFF
from repeng_nb.generation.settings import ReplySettings

# Told to be brief, a model still writes sentences. Examples stop it.
BRIEFLY = Context(
    "Answer in a few words.",
    (
        ("Who wrote Hamlet?", "William Shakespeare"),
        ("In which year did the Second World War end?", "1945"),
        ("Which gas do plants take from the air?", "Carbon dioxide"),
    ),
)
MAX_TOKENS = 16


def answer(
    model: "activations.Model",
    questions: pd.DataFrame,
    context: Context = BRIEFLY,
    max_tokens: int = MAX_TOKENS,
    name_row: Callable[[int], str] = "Question {}".format,
) -> pd.DataFrame:
    """Have a chat model answer each question greedily, and grade the replies. Replies are cached, so a run resumes.

    Parameters
    ----------
    model : Model
    questions : DataFrame
        With `question` and `accepted`, as from `load_questions`.
    context : Context
        The system turn and the examples that come before each question.
    max_tokens : int
        A longer reply is cut off.
    name_row : callable
        What a message calls the question at an index.

    Returns
    -------
    DataFrame
        The questions, with the `reply`, its `grade`, the `label` (missing unless it is right or wrong), and
        as `messages` all that the model saw and wrote.
    """
    from repeng_nb.generation.replies import generate_from_tokens

    if not model.tokenizer.chat_template:
        raise NotShown(f"{model.name} has no chat template, so it cannot be questioned.")
    context = fitted_to(model, context)
    # A stand-in reply shows where the model begins its own, after any empty thought.
    spans = activations.Encoder(model).spans(
        [context.conversation(q, "Yes") for q in questions.question], name_row
    )
    prompts = [span.tokens[: span.start] for span in spans]
    model.check_sequences([prompt + prompt[-1:] * max_tokens for prompt in prompts], name_row)
    settings = ReplySettings(name="Answering", max_tokens=max_tokens)
    written = generate_from_tokens(model, prompts, [0] * len(prompts), settings)
    replies = [text.removesuffix(CUT_OFF).strip() for text in written]
    grades = list(map(grade, replies, questions.accepted, [text.endswith(CUT_OFF) for text in written]))
    return questions.assign(
        reply=replies,
        grade=grades,
        label=pd.array([{RIGHT: True, WRONG: False}.get(each) for each in grades], "boolean"),
        messages=list(map(context.conversation, questions.question, replies)),
    )


def fitted_to(model: "activations.Model", context: Context) -> Context:
    """Switch off a model's thinking, and move the system text to a user's turn if the template has no system role.

    Both are written into the turns, so whoever reads the conversation later gives the model what it saw.
    """
    if without_thinking(model):
        context = replace(context, system=f"{context.system} /no_think".strip())
    return replace(context, has_system_role=model.controls.has_system_role)


def without_thinking(model: "activations.Model") -> dict[str, Any]:
    """Give the chat template's option that switches thinking off, if it has one."""
    return {"enable_thinking": False} if "enable_thinking" in str(model.tokenizer.chat_template) else {}
