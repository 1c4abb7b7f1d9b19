import pytest

from repeng_nb import UserError
from repeng_nb.study import checked


@pytest.mark.parametrize(
    ("name", "typed", "meant"),
    [
        ("layers", "[3, 1]", [1, 3]),
        ("layers", 3, [3]),
        ("layers", "auto", "auto"),
        ("datasets", "a, my file.csv", ["a", "my file.csv"]),
        ("datasets", '["a", "b"]', ["a", "b"]),
        ("chat_template", "false", False),
        ("n_train", "100", 100),
        ("doses", 0.5, [0.5]),
        ("doses", "1,0.1", [0.1, 1.0]),
    ],
)
def test_parameters_are_read_as_papermill_passes_them(name, typed, meant):
    assert checked(name, typed) == meant


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("layers", "mid"),
        ("n_train", 1.5),
        ("n_test", 0),
        ("seed", True),
        ("protocol", "both"),
        ("min_depth", 13),
        ("bar", "nan"),
        ("doses", "inf"),
        ("datasets", " , "),
    ],
)
def test_a_bad_parameter_is_named(name, typed):
    with pytest.raises(UserError, match=f"`{name}` must be"):
        checked(name, typed)
