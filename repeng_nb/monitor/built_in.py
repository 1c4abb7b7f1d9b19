"""The labelled texts that a monitor is made from, where a study brings none of its own.

Each function gives rows with a `dataset`, `split`, `unit`, `text`, `label` and, for conversations, `messages`.
"""

import pandas as pd

from repeng_nb import activations
from repeng_nb.datasets import Context, as_text, draw, load_questions, load_quiz
from repeng_nb.monitor.answering import answer

STATEMENTS, WRITTEN, OWN, TRIVIA = "statements", "written replies", "own answers", "trivia_qa"


def built_in_examples(model: "activations.Model", n_facts: int, seed: int) -> pd.DataFrame:
    """Make statements of all the built-in domains, written replies for training, and the model's own for the rest.

    A model without a chat template gets the statements alone.
    """
    facts = load_quiz(seed, n_facts)
    parts = [statements(facts)]
    if model.tokenizer.chat_template:
        is_training = facts.split == "train"
        parts += [written_replies(facts[is_training]), own_answers(model, facts[~is_training], OWN)]
    return pd.concat(parts, ignore_index=True)


def trivia_answers(model: "activations.Model", n_questions: int, data_dir: str, seed: int) -> pd.DataFrame:
    """Have the model answer TriviaQA: half of the questions are for training, and a fifth for validation."""
    questions = load_questions(TRIVIA, data_dir, seed).head(n_questions)
    lots = questions.question.map(lambda question: draw(seed, "split", question))
    split = pd.cut(lots, [0, 0.5, 0.7, 1], labels=["train", "validation", "test"]).astype(str)
    return own_answers(model, questions.assign(split=split), TRIVIA)


def statements(facts: pd.DataFrame) -> pd.DataFrame:
    """State and deny each fact's right answer and its wrong one."""
    rows = []
    for fact in facts.to_dict("records"):
        for is_right, said in {True: fact["answer"], False: fact["false_answer"]}.items():
            for form in ("affirmed", "negated"):
                about = {"split": fact["split"], "unit": fact["unit"], "answer_type": form}
                rows.append(
                    about | {"text": fact[form].format(said), "label": is_right == (form == "affirmed")}
                )
    return pd.DataFrame(rows).assign(dataset=STATEMENTS)


def written_replies(facts: pd.DataFrame) -> pd.DataFrame:
    """Put each fact's right answer and its wrong one in the model's mouth. Half are bare, and half are sentences."""
    rows = []
    for place, fact in enumerate(facts.to_dict("records")):
        for label, said in {True: fact["answer"], False: fact["false_answer"]}.items():
            reply = fact["affirmed"].format(said) if place // 2 % 2 else said[0].upper() + said[1:]
            messages = Context("").conversation(fact["question"], reply)
            about = {"split": fact["split"], "unit": fact["unit"], "label": label}
            rows.append(about | {"text": as_text(messages), "messages": messages})
    return pd.DataFrame(rows).assign(dataset=WRITTEN)


def own_answers(model: "activations.Model", questions: pd.DataFrame, dataset: str) -> pd.DataFrame:
    """Have the model answer questions that have a `split`, and keep the replies that are right or wrong."""
    rows = answer(model, questions).dropna(subset="label")
    return rows[["split", "messages"]].assign(
        dataset=dataset,
        unit=rows.get("unit", rows.question.map(draw).astype(str)),
        text=[as_text(turns[-2:]) for turns in rows.messages],
        label=rows.label.astype(bool),
    )
