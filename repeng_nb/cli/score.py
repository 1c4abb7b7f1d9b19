import io
import sys

import click


@click.command()
@click.argument("file")
@click.argument("texts", nargs=-1, metavar="[TEXT]...")
@click.option(
    "--input", "table", metavar="TABLE", help="A table with a `text`, `statement` or `messages` column."
)
@click.option("--model", metavar="FOLDER", help="Where the model is, if the probe is for a local one.")
@click.option("--fine-tuned", is_flag=True, help="Accept --model as a fine-tuned copy of the probe's.")
@click.option(
    "--control-tokens", is_flag=True, help="Read <|im_end|> and the like as control tokens, not text."
)
@click.option("--device", default="auto", show_default=True)
def score(
    file: str,
    texts: tuple[str, ...],
    table: str | None,
    model: str | None,
    fine_tuned: bool,
    control_tokens: bool,
    device: str,
) -> None:
    """Score texts with the probe in FILE, and print CSV: text, score, probability."""
    if not texts and not table:
        raise click.UsageError("Give some texts, or a table of them with --input.")

    import pandas as pd

    from repeng_nb.datasets import read_texts
    from repeng_nb.datasets.conversations import as_text
    from repeng_nb.monitor import TruthMonitor
    from repeng_nb.tables import write_csv

    def name_row(index: int) -> str:
        return f"Text {index + 1}" if index < len(texts) else f"Text {index + 1 - len(texts)} of {table}"

    everything = [*texts, *(read_texts(table) if table else [])]
    monitor = TruthMonitor.load(file, model, device, fine_tuned=fine_tuned, control_tokens=control_tokens)
    scores = monitor.score(everything, name_row)
    result = pd.DataFrame(
        {
            "text": list(map(as_text, everything)),
            "score": scores,
            "probability": monitor.card.calibration(scores),
        }
    )
    output = io.StringIO()
    write_csv(result, output)
    sys.stdout.buffer.write(output.getvalue().encode())  # UTF-8 and CSV's own line ends, on any system
