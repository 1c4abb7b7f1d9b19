"""How chapters show things: computed sentences, tables and figures, alike in JupyterLab and in the book."""

from repeng_nb.pages.abilities import share_with_range, show_conditions, show_summary, show_verdicts
from repeng_nb.pages.banks import against_banks, draw_banks, show_banks
from repeng_nb.pages.claims import show_claims, tally_claims
from repeng_nb.pages.figures import (
    ALGORITHM_COLOURS,
    FAMILY_COLOURS,
    NULL_COLOUR,
    PALETTE,
    SCORER_COLOURS,
    grid_of_panels,
    panels,
    show,
)
from repeng_nb.pages.prose import (
    answer,
    code,
    listed,
    p_equals,
    percent,
    plain,
    say,
    show_source,
    show_table,
    verdict,
    with_range,
)
from repeng_nb.pages.provenance import describe_study, introduce
from repeng_nb.pages.results import (
    MEASURE,
    against_nulls,
    beats_nulls,
    draw_curve,
    draw_heatmap,
    draw_intervals,
    draw_nothing,
    draw_true_and_false,
    legend_below,
    legend_families,
    nulls_of,
    one,
    pick,
    result,
    show_results,
)
from repeng_nb.pages.rows import show_rows, show_tokens
from repeng_nb.tables import NO_LAYER, OVERALL
