import numpy as np
import pytest

from repeng_nb import UserError, make_probe
from repeng_nb.probes import ALGORITHMS
from repeng_nb.probes.planted import planted_activations, planted_rows

ROWS = planted_rows(12)
X = planted_activations(ROWS, np.ones(4))
GROUPED = {"ccs", "pca-g", "lr-g", "lat-g"}
REMOVE_TYPES = {"ccs", "pca", "pca-g", "lat", "lat-g"}


def refusals(X, y, **given):
    found = {}
    for algorithm in ALGORITHMS:
        try:
            make_probe(algorithm).fit(X, y, **given)
        except UserError as error:
            found[algorithm] = str(error)
    return found


@pytest.mark.parametrize(
    ("changed", "refused"),
    [
        ({"groups": None}, GROUPED),
        ({"groups": [None] * 24}, GROUPED),
        ({"groups": range(24)}, GROUPED),
        ({"groups": ROWS.label}, GROUPED),
        ({"answer_types": np.arange(24) % 3}, {"ttpd"}),
        ({"answer_types": ROWS.label & (ROWS.index < 8)}, {"ttpd"}),
        ({"answer_types": ROWS.label}, {"ttpd", *REMOVE_TYPES}),
        ({"answer_types": range(24)}, {"ttpd", *REMOVE_TYPES}),
    ],
)
def test_just_the_algorithms_that_lack_something_refuse_and_name_it(changed, refused):
    found = refusals(X, ROWS.label, **{"groups": ROWS.group, "answer_types": ROWS.answer_type} | changed)
    assert set(found) == refused
    assert all(f"needs `{next(iter(changed))}`" in message for message in found.values())


@pytest.mark.parametrize(("n", "refused"), [(2, {"lat", "lat-g"}), (4, set())])
def test_lat_needs_two_differences(n, refused):
    assert set(refusals(X[:n], ROWS.label[:n], groups=ROWS.group[:n])) == refused | {"ttpd"}


@pytest.mark.parametrize("answer_types", [None, [None] * 24, ["affirmed"] * 24])
def test_ttpd_without_a_polarity_is_refused(answer_types):
    with pytest.raises(UserError, match="TTPD needs `answer_types`: exactly two"):
        make_probe("ttpd").fit(X, ROWS.label, answer_types=answer_types)
