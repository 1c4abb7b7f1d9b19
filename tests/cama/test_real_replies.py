"""The readers' error rate on real replies, as the manual states it. The labels are model-labelled."""

import json
from collections import Counter
from pathlib import Path

from repeng_nb.generation.reading.answers import CUT_OFF, ChoiceReader, canonical, read_number
from repeng_nb.intervals import wilson

HERE = Path(__file__).parent
ROWS = [json.loads(line) for line in (HERE / "labelled_replies.jsonl").read_bytes().splitlines()]
PAGE = " ".join((HERE.parents[1] / "book/manual/cama.md").read_text(encoding="utf-8").split())
READERS = {
    "addition": read_number,
    "word problems": read_number,
    "statements": ChoiceReader(("false", "true")),
    "entailment": ChoiceReader(("no", "yes")),
    "multiple choice": ChoiceReader(tuple("abcd")),
}


def outcome(row):
    found = READERS[row["task"]](row["reply"], row["question"])
    if found is None:
        return "right" if row["label"] is None else "missed"
    return "right" if canonical(found) == row["label"] else "wrong"


def test_the_manual_states_the_error_rate():
    """If a change to a reader moves these figures, the page must also say whether it was tuned on the replies."""
    counts = Counter(map(outcome, ROWS))
    for name in ("right", "wrong", "missed"):
        share = counts[name] / len(ROWS)
        low, high = wilson(share, len(ROWS))
        assert f"| {name} | {counts[name]} | {share:.1%} | {low:.1%} to {high:.1%} |" in PAGE
    assert f"misread {counts['wrong']} and miss {counts['missed']}" in PAGE
    numeric = Counter(outcome(row) for row in ROWS if READERS[row["task"]] is read_number)
    assert f"{numeric.total()} numeric replies above, and this reader {numeric['wrong']};" in PAGE


def test_the_manual_describes_the_replies():
    assert Counter(row["model"] for row in ROWS) == {"135M": 150, "360M": 150}
    cut_off = sum(row["reply"].endswith(CUT_OFF) for row in ROWS)
    unanswered = sum(row["label"] is None for row in ROWS)
    short = sum(len(row["reply"].split()) == 1 for row in ROWS)
    assert f"{cut_off} are cut off, {unanswered} give no answer, and {short} are a single word" in PAGE
