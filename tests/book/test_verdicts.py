import pandas as pd
import pytest

from repeng_nb.pages import against_nulls, beats_nulls


@pytest.mark.parametrize(
    ("leads", "beaten", "words"),
    [
        ([0.1, 0.2], True, "is above every null"),
        ([0.1, -0.2], False, "not clearly above `permuted`"),
        ([0.0, -0.2], False, "not clearly above any null"),
        ([float("nan")] * 2, False, "cannot be compared"),
    ],
)
def test_an_answer_and_its_sentence_agree_about_the_nulls(leads, beaten, words):
    table = pd.DataFrame({"source": ["probes", "random", "permuted"], "lead_low": [float("nan"), *leads]})
    assert beats_nulls(table) is beaten
    assert words in against_nulls(table)
