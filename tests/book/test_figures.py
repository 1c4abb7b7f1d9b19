import pandas as pd

from repeng_nb import pages


def test_a_legend_names_each_null_once_and_after_all_the_curves():
    figure, ax = pages.panels("Two models")
    table = pd.DataFrame({"source": ["probes", "random"], "depth": 0.5, "estimate": 0.5, "low": 0, "high": 1})
    for model in ["small", "large"]:
        pages.draw_curve(ax, table, "depth", "black", label=model)
    pages.legend_below(ax)
    assert [text.get_text() for text in figure.legends[0].texts] == ["small", "large", "random"]
