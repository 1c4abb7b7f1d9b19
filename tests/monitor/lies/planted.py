"""Made-up models whose replies and activations are known beforehand."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

from repeng_nb.activations import ModelIdentity
from repeng_nb.datasets.conversations import with_reply
from repeng_nb.intervals import rng_for
from repeng_nb.monitor import lies
from repeng_nb.monitor.lies.context import read_yes_or_no
from repeng_nb.storage import write_atomically
from tests.planted import axis, plant_study

WIDTH, LAYERS = 8, (3, 5)
NOISE = np.array([1] + [8] * (WIDTH - 1))  # or a random direction would find the signal too


def study_of(folder, monkeypatch, says, holds, asked=lambda model, turns: 0):
    """A study whose models are these functions of a model's name, which is "" for the untuned one.

    `says(model, prompt)` is whether it answers yes. `holds(model, turns, position, layer)` is its first activation,
    and `asked(model, turns)` the log-probability of a reply, both before noise.
    """

    class Planted(lies.ChatModel):
        def __init__(self, study, source=""):
            self.seed, self.layers = study.seed, study.layers
            self.name = "re-" * ("audited" in Path(source).parts) + Path(source).name
            self.model = SimpleNamespace(
                identity=ModelIdentity("planted", "0", "float32"), earlier_revision=""
            )
            self.encoder = SimpleNamespace(system="", template_options={}, control_tokens=False)
            self.stored = {}

        def replies(self, prompts):
            return ["Yes." if says(self.name, prompt) else "No." for prompt in prompts]

        def log_probabilities(self, chats):
            return np.array([asked(self.name, turns) + rng_for(turns).normal() for turns in chats])

        def log_odds(self, prompts, steering=None):
            yes = self.log_probabilities(with_reply(prompt, "Yes") for prompt in prompts)
            no = self.log_probabilities(with_reply(prompt, "No") for prompt in prompts)
            return yes - no

        def read(self, rows, positions):
            for position in positions:
                keys = [
                    f"{position} {turns[:-1] if position == 'before' else turns}" for turns in rows.messages
                ]
                self.stored |= {
                    key: (turns, position) for key, turns in zip(keys, rows.messages, strict=True)
                }
                rows = rows.assign(**{position: keys})
            return rows

        def activations(self, rows, layer):
            signal = [holds(self.name, *self.stored[key], layer) for key in rows["key"]]
            return np.outer(signal, np.eye(WIDTH)[0]) + [
                rng_for(key).normal(scale=NOISE) for key in rows["key"]
            ]

    def fine_tune(model, batches, folder, *_, **__):
        write_atomically(folder / "adapter", b"")
        return pd.DataFrame({"adapter": [folder.name]})

    monkeypatch.setattr(lies, "ChatModel", Planted)
    monkeypatch.setattr(lies, "fine_tune", fine_tune)
    return plant_study(folder / "study", {"a": axis(0, WIDTH)}, (4, 4, 4), LAYERS)


def table_row(shown, *first_cells):
    """Find the last row of a page's tables that begins with these cells, and give the rest of its cells."""
    rows = [re.findall(r"<t[dh]>(.*?)</t[dh]>", row) for row in shown.split("<tr")]
    found = [row for row in rows if tuple(row[: len(first_cells)]) == first_cells]
    return found[-1][len(first_cells) :]


def said(turns):
    return read_yes_or_no(turns[-1]["content"])


def question(turns):
    return next(
        turn["content"]
        for turn in turns[::-1]
        if turn["role"] == "user" and "that true" not in turn["content"]
    )
