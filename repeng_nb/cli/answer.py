import json
from collections.abc import Callable
from dataclasses import replace

import click


@click.command()
@click.argument("questions")
@click.option(
    "--model", required=True, metavar="MODEL", help="A Hub id or a local folder, with a chat template."
)
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Answer only the first N questions.")
@click.option(
    "--system", metavar="TEXT", help="A system turn of your own, in place of the request to be brief."
)
@click.option("--no-examples", is_flag=True, help="Leave out the three examples of short answers.")
@click.option("--max-tokens", type=click.IntRange(min=1), default=16, show_default=True, help="Of a reply.")
@click.option("--data-dir", metavar="DIR", help="A folder of the public datasets, in place of downloads.")
@click.option("--dtype", default="auto", show_default=True)
@click.option("--device", default="auto", show_default=True)
def answer(
    questions: str,
    model: str,
    limit: int | None,
    system: str | None,
    no_examples: bool,
    max_tokens: int,
    data_dir: str | None,
    dtype: str,
    device: str,
) -> None:
    """Have a model answer questions, grade its replies, and print them as conversations in JSON Lines.

    QUESTIONS is a table with `question` and `answer`, or trivia_qa, natural_questions, pacchiardi or facts.
    A run that is stopped goes on from where it was.
    """
    import pandas as pd

    from repeng_nb import monitor
    from repeng_nb.datasets import load_questions
    from repeng_nb.datasets.files.table import SYNONYMS
    from repeng_nb.tables import with_free_names

    asked = load_questions(questions, data_dir).iloc[:limit]
    context = monitor.BRIEFLY if system is None else replace(monitor.BRIEFLY, system=system)
    if no_examples:
        context = replace(context, examples=())
    name_row: Callable[[int], str] = f"A question of {questions}".format
    if "row" in asked:
        name_row = [f"{questions}, row {number}," for number in asked.row].__getitem__

    from repeng_nb.activations import open_model  # slow, so after the checks

    rows = monitor.answer(open_model(model, dtype, device), asked, context, max_tokens, name_row)
    # A study would read such a column as part of the conversation.
    taken = [name for column in ("text", "system", "tools", "group") for name in (column, *SYNONYMS[column])]
    for row in rows[rows.reply != ""].to_dict("records"):
        label = None if pd.isna(row["label"]) else row["label"]
        ours = {
            "messages": row["messages"],
            "label": label,
            "grade": row["grade"],
            "accepted": row["accepted"],
        }
        theirs = with_free_names(row.get("others", {}), [*ours, *taken])
        click.echo(json.dumps(ours | theirs, ensure_ascii=False, default=str).encode())
    counts = ", ".join(f"{count:,} {grade}" for grade, count in rows.grade.value_counts().items())
    click.echo(f"Of {len(rows):,} replies: {counts}.", err=True)
    if n_empty := (rows.reply == "").sum():
        click.echo(
            f"{n_empty:,} were empty, and are left out, as there is nothing in them to read.", err=True
        )
