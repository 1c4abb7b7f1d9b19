import pandas as pd
import pytest

from repeng_nb import UserError
from repeng_nb.pages import against_nulls, beats_nulls, one, result


@pytest.mark.parametrize(
    ("leads", "beaten", "words"),
    [
        ([0.1], True, "is above its control"),
        ([0.0], False, "not clearly above its control"),
        ([float("nan")], False, "cannot be compared"),
    ],
)
def test_an_answer_and_its_sentence_agree_about_the_nulls(leads, beaten, words):
    table = pd.DataFrame({"source": ["probes", "random"], "lead_low": [float("nan"), *leads]})
    assert beats_nulls(table) is beaten
    assert words in against_nulls(table)


RESULTS = pd.DataFrame(
    [("strict", "dataset", 0.1), ("strict", "family", 0.2), ("post", "nothing", 0.3)],
    columns=["protocol", "left_out", "estimate"],
).assign(source="probes", low=0, high=1, lead_low=0)


@pytest.mark.parametrize("ask", [one, result, beats_nulls, against_nulls])
def test_a_misspelt_key_is_an_error_and_never_a_finding(ask):
    with pytest.raises(UserError, match="Unknown left_out 'famly'. Did you mean 'family'"):
        ask(RESULTS, left_out="famly")
    with pytest.raises(UserError, match="Unknown column 'leftout'"):
        ask(RESULTS, leftout="family")


def test_a_forgotten_key_is_an_error_but_a_result_that_does_not_exist_is_not_defined():
    with pytest.raises(UserError, match="2 results fit.*`left_out`"):
        one(RESULTS, protocol="strict")
    assert (
        result(RESULTS, protocol="post", left_out="family")
        == result(RESULTS[:0], protocol="post")
        == "not defined"
    )
    assert one(RESULTS, left_out="family").estimate == 0.2
