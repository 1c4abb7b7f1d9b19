"""Each open question's chapter, on studies where the answer was planted."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

from repeng_nb import Study, load_dataset, load_model, make_probe, measurement
from repeng_nb.datasets.facts import DOMAINS
from repeng_nb.evaluation.resampling import rng_for
from repeng_nb.pages import one, pick
from repeng_nb.study.plan import record_parameters
from tests.chapters.support import run_here
from tests.planted import axis, plant_study, swept
from tests.support import ROOT
from tests.tiny_models import save_tiny_model

FEW = {"n_resamples": 60}


def planted(folder, directions, algorithms=("dim", "lr"), **options):
    study = plant_study(folder / "study", directions, **options)
    swept(study, {name: make_probe(name) for name in algorithms})
    return study


def shared_and_private(shared, private, n=6):
    return {name: axis(0, 32, shared) + axis(1 + i, 32, private) for i, name in enumerate("abcdefgh"[:n])}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("models") / "tiny", n_layers=4)


@pytest.fixture(scope="module")
def partly_shared(tmp_path_factory):
    """Each dataset has a long direction of its own beside a short common one, which only pooling can find."""
    families = dict.fromkeys("abc", "DLK") | dict.fromkeys("def", "GoT")

    def negate(rows):
        return rows.assign(answer_type=rows.answer_type.map({"0": "affirmed", "1": "negated"}))

    return planted(
        tmp_path_factory.mktemp("shared"),
        shared_and_private(0.8, 1.6),
        ("dim", "lr", "ttpd"),
        sizes=(120, 80, 200),
        layers=(2, 3),
        families=families,
        edit=negate,
    )


def test_pooling_finds_the_common_direction_even_at_a_fixed_total(partly_shared):
    assert "datasets help?** On a new dataset, yes." in run_here("pooling", partly_shared, shrinkage=1, **FEW)
    table = pick(partly_shared.table("pooling_gain"), uses="nothing", left_out="dataset")
    # Pooling k datasets gives a pair's margin 2 * 0.64 / sqrt(2 * (0.64 + 2.56 / k)) standard deviations.
    assert one(table, trained_on="one").estimate == pytest.approx(0.39, abs=0.07)
    assert one(table, trained_on="all the others").estimate == pytest.approx(0.60, abs=0.07)
    curves = pick(partly_shared.table("pooling_curves"), uses="nothing", statistic="gain", k=5)
    assert one(curves, total="fixed").low > 0.1


def test_pooling_gains_nothing_without_a_common_direction_and_uses_nothing_of_the_target(
    tmp_path, monkeypatch
):
    study = planted(tmp_path, shared_and_private(0, 2, 4), sizes=(100, 60, 300))
    assert "datasets help?** On a new dataset, yes." not in run_here("pooling", study, **FEW)

    # A dataset that lies far along the common direction defeats the probe's own cut-off, and not strict's.
    read = Study.activations
    monkeypatch.setattr(
        Study,
        "activations",
        lambda self, rows, k: read(self, rows, k) + np.outer(rows.dataset == "a", axis(0, 32, 50)),
    )
    study = planted(tmp_path / "far", shared_and_private(3, 0, 3), choices=dict.fromkeys("abc", 1))
    run_here("pooling", study, **FEW)
    table = pick(study.table("pooling_gain"), left_out="dataset", trained_on="all the others")
    assert one(table, uses="nothing").estimate < 0.1 and one(table, uses="strict").estimate > 0.9


@pytest.mark.parametrize(("shared", "private", "dimensions"), [(0.7, 0, 1), (0.7, 0.7, 36 / 13.5), (0, 1, 6)])
def test_the_span_is_the_planted_one_however_noisy(tmp_path, shared, private, dimensions):
    study = planted(tmp_path, shared_and_private(shared, private), sizes=(60, 100, 60))
    said = run_here("geometry", study, **FEW)
    span = study.table("span")
    assert one(span, statistic="dimensions").estimate == pytest.approx(dimensions, rel=0.15)
    assert one(span, statistic="dimensions", source="one direction").estimate == pytest.approx(1, abs=0.15)
    assert f"more than one direction?** {'Yes' if private else 'Not shown'}." in said


@pytest.mark.parametrize("loud", [1, 12])
def test_interference_is_found_where_only_the_noise_differs(tmp_path, loud):
    """All the directions are equally far apart, but each dataset is loud along every second other one's."""
    directions = shared_and_private(1, 1, 8)
    noise = {name: np.r_[1, np.where((np.arange(31) + i) % 2, loud, 1)] for i, name in enumerate(directions)}
    study = planted(tmp_path, directions, sizes=(200, 100, 200), noise=noise)
    assert f"interference?** {'It fits' if loud > 1 else 'Not shown'}." in run_here("geometry", study, **FEW)


def test_a_surface_feature_and_a_grid_with_planted_answers(tmp_path, model, monkeypatch):
    read = Study.activations

    def activations(self, rows, layer):
        if rows.dataset.isin(list("abc")).all():  # length is loud, and lies partly along truth
            return read(self, rows, layer) + np.outer(rows.tokens, axis(0, 32, 1))
        # In the grid, truth depends on the format alone.
        truth = np.stack(
            [axis(["dlk", "repe", "got"].index(name.split("_")[-1]), 32, 3) for name in rows.dataset]
        )
        noise = np.stack([rng_for(key, layer).normal(size=32) for key in rows["key"]])
        return noise + truth * np.where(rows.label, 1, -1)[:, None]

    def lengthen(rows):
        jitter = np.random.default_rng(0).integers(12, size=len(rows))
        return rows.assign(tokens=rows.tokens + jitter + 5 * (rows.label & (rows.dataset == "b")))

    monkeypatch.setattr(Study, "activations", activations)
    study = planted(
        tmp_path, dict.fromkeys("abc", axis(0, 32, 1.5)), sizes=(150, 100, 150), model=model, edit=lengthen
    )
    said = run_here("biases", study, n_grid_questions=16, **FEW)
    assert "For length: `b`." in said
    costs = pick(study.table("bias_cost"), protocol="strict")
    assert one(costs, feature="length").low > 0.02 and abs(one(costs, feature="answer word").estimate) < 0.02
    grid = pick(study.table("grid"), protocol="strict")
    found = [one(grid, changed=f"cost of new {name}").estimate for name in ["format", "content", "token"]]
    assert found == pytest.approx([0.5, 0, 0], abs=0.06)
    assert "fail across?** Wording costs more." in said and "The post's guess is not shown there." in said
    # Length is the loudest direction, so a random one with the rows' covariance may gain as much.
    assert "surface?** Not shown." in said


def test_variance_goes_to_the_planted_interaction_or_else_to_resampling(tmp_path):
    kin = {name: axis(int(name in "abc"), 32, 1.5) for name in "abcdef"}
    study = planted(tmp_path / "kin", kin, layers=(2, 3), sizes=(300, 60, 200))
    assert "training set × test set matters most" in run_here("variance", study, **FEW)
    shares = (
        pick(study.table("variance_shares"), protocol="strict", part="observed").set_index("term").estimate
    )
    # Half of the cells are high, and a third of those are at home: that explains (1/6) / (5/6) of the variance.
    assert shares[["at home", "training set × test set"]].tolist() == pytest.approx([0.2, 0.8], abs=0.05)
    assert shares.sum() == pytest.approx(1, abs=1e-4)

    study = planted(
        tmp_path / "alike", dict.fromkeys("abcdefgh", axis(0, 32, 0.6)), layers=(2, 3), sizes=(2000, 200, 60)
    )
    run_here("variance", study, **FEW)
    noise = pick(study.table("variance_shares"), protocol="strict", part="resampling alone").estimate.sum()
    assert 0.6 < noise < 1.7


def test_conjunctions_that_owe_their_lead_to_wording(tmp_path, model, monkeypatch):
    """Rows that start "It is" hold every other dataset's direction; the rest hold only their own."""

    def activations(self, rows, layer):
        own = np.stack(
            [axis(0 if "animals" in name else 1 if "numbers" in name else 2, 32, 2) for name in rows.dataset]
        )
        truth = np.where(
            rows.text.str.startswith("It is").to_numpy()[:, None], np.r_[2, 2, 2, np.zeros(29)], own
        )
        noise = np.stack([rng_for(key, layer).normal(size=32) for key in rows["key"]])
        return noise + truth * np.where(rows.label, 1, -1)[:, None]

    study, sizes = Study(tmp_path / "study"), {"n_train": 80, "n_validation": 30, "n_test": 60}
    record_parameters(
        study, model=model, datasets="capitals_conj,capitals_got,animals_got,numbers_got", layers=[2], **sizes
    )
    monkeypatch.setattr(Study, "activations", activations)

    @measurement(study)
    def extraction(study):
        return pd.DataFrame()

    swept(study, {name: make_probe(name) for name in ["dim", "lr"]})
    said = run_here("conjunctions", study, **FEW)
    # The planted direction is also the loudest, so a random one with the rows' covariance shares the lead.
    assert "They lead here too, but are not shown to beat every null." in said
    assert "not clearly above `random-covariance`" in said and "*Other wording* hurts" in said
    assert "The single statements move to match." in said
    changes = pick(
        study.table("conjunction_versions"), protocol="strict", statistic="change", source="probes"
    )
    changes = changes.set_index(["base", "version"]).estimate
    assert (
        changes["conjunctions", "other wording"] < -0.5 < 0.5 < changes["single statements", "other wording"]
    )
    assert changes["conjunctions"][["half negated", "paired"]].abs().max() < 0.15


def test_the_search_beats_the_tournament_and_judges_lone_statements(partly_shared):
    said = run_here("better", partly_shared, **FEW)
    assert "the post's kind?** On a new dataset, yes." in said and "ttpd − dim" in said
    table = pick(partly_shared.table("better_scores"), left_out="dataset", probe="searched")
    assert 0.55 < one(table).estimate < 0.85 and pick(table, source="permuted").lead_low.item() > 0
    lone = pick(partly_shared.table("lone_statements"), source="probes")
    assert "which is above the nulls (p ≤ 0.05 against each)" in said
    context = (
        pick(partly_shared.table("searched_in_context"), left_out="dataset").set_index("reading").estimate
    )
    assert context.tolist() == pytest.approx([one(table).estimate] * 3)  # no dataset here needs a cut-off
    each = pick(partly_shared.table("searched_by_dataset"), left_out="dataset", source="probes").estimate
    assert len(each) == 6 and each.mean() == pytest.approx(one(table).estimate, abs=0.01)
    assert set(lone.statements) == {"affirmed", "negated", "both"} and lone.low.min() > 0.6


def test_the_search_reads_no_test_label_and_nothing_of_what_is_left_out(tmp_path):
    def searched(name, edit=None, last=1):
        directions = shared_and_private(1.5, 0, 4) | {"d": axis(0, 32, 1.5 * last)}
        study = planted(tmp_path / name, directions, edit=edit, families={"d": "GoT"})
        run_here("better", study, n_search_banks=0, **FEW)
        return study

    clean = searched("clean")
    flipped = searched("flipped", lambda rows: rows.assign(label=rows.label ^ (rows.split == "test")))
    assert pick(clean.table("search"), source="probes").equals(pick(flipped.table("search"), source="probes"))
    # Each family's truth is the other's falsehood, so only a leak could score above guessing.
    assert (
        one(searched("opposed", last=-1).table("better_scores"), left_out="family", probe="searched").estimate
        < -0.8
    )


def test_models_are_compared_on_the_datasets_that_all_can_do(tmp_path):
    small = planted(
        tmp_path / "small", shared_and_private(0, 2, 4) | {"d": np.zeros(32)}, sizes=(200, 60, 200)
    )
    large = planted(tmp_path / "large", shared_and_private(2, 0, 4), sizes=(200, 60, 200), layers=(2, 7))
    said = run_here("sizes", large, studies=f"{small.path},{large.path}", **FEW)
    assert "All of them can do `a`, `b` and `c`." in said and "notion of truth?** Less so." in said
    profile = pick(large.table("depth_profile"), kind="pooled", source="probes")
    assert [draws[0] for draws in profile.draws] == pytest.approx([0.5] * 8, abs=0.06)
    published = run_here("sizes", large, **FEW)
    assert "Mind their `dtype`" in published and "Mind their `revision`" not in published
    largest = Study(ROOT / "data" / "studies" / "smollm3-3b")
    share = one(largest.table("generalisation"), protocol="post", statistic="share above the bar").estimate
    luck = pick(largest.table("winner_scores"), protocol="post").query("source != 'probes'").estimate.max()
    assert (
        f"by the post's rules, {share:.0%} (" in published and f"luckiest null draw {luck:.0%}" in published
    )
    assert "by the post's rules" not in said


@pytest.mark.parametrize("used", [True, False])
def test_steering_tells_a_direction_that_the_model_reads_from_one_that_it_ignores(tmp_path, used):
    folder = save_tiny_model(
        tmp_path / "tiny", n_layers=4, hidden_size=256, initializer_range=0.02, tie_word_embeddings=False
    )
    loaded = load_model(folder, "float32")
    head = loaded.network.get_output_embeddings().weight.data
    head[:] = 0
    head[loaded.encode(["T"])[0][-1], 0] = 1  # the model says True by the first axis alone
    loaded.network.save_pretrained(folder)
    study = planted(
        tmp_path, dict.fromkeys("ab", axis(0 if used else 1, 256, 4)), layers=(3,), model=folder, noise=0.05
    )
    run_here("better", study, n_search_banks=0, **FEW)
    said = run_here("steering", study, n_statements=6, n_swap_statements=4, doses="0.05", **FEW)
    assert f"the model's answers?** {'Yes' if used else 'Not clearly'}." in said
    assert "a belief, or a word?** Not shown." in said  # it reads no wording, and has no word but True


@pytest.mark.parametrize("pushed", ["belief", "word"])
def test_steering_tells_a_belief_from_a_word(tmp_path, model, monkeypatch, pushed):
    facts = pd.concat([load_dataset(f"{domain}_got") for domain in DOMAINS])
    truth = dict(zip(facts.text, facts.label, strict=True))

    def log_odds(model, prompts, words, steering=None):
        """Of a model that follows every wording. Its first axis is a belief, or a liking for Yes and for A."""
        known = np.array(
            [truth[re.split(r" (Is this|A true,|A false,)", p.split("\n")[2])[0]] for p in prompts]
        )
        way = 1 if pushed == "belief" or words[0] in ("Yes", "A") else -1
        return known + (way * steering.vector[0] if steering else 0)

    monkeypatch.setattr("repeng_nb.evaluation.asking.log_odds", log_odds)
    noise = np.r_[0.1, np.full(31, 3.0)]  # so loud that the covariance null has little of the first axis
    study = planted(tmp_path, dict.fromkeys("ab", axis(0, 32, 1)), model=model, noise=noise)
    run_here("better", study, n_search_banks=0, shrinkages="0.01", **FEW)
    said = run_here("steering", study, n_statements=4, doses="0.05", **FEW)
    assert f"a belief, or a word?** A {pushed}." in said and "clearly follows 4 of them" in said
    assert study.table("swapped").text.nunique() > 100


@pytest.mark.parametrize("names", ["a", "abc"])
def test_a_model_at_chance_gets_no_answer_that_it_has_not_earned(tmp_path, model, names):
    study = planted(
        tmp_path, dict.fromkeys(names, np.zeros(32)), sizes=(30, 30, 30), model=model, choices={"a": 1}
    )
    expected = {
        "pooling": "datasets help?** Cannot tell at this size. On an unseen dataset the gain is not defined",
        "geometry": "The model can do fewer than two datasets, so there are no directions to compare.",
        "biases": "This study has no paired dataset that the model can do",
        "variance": "Under this protocol there is no variance to explain.",
        "conjunctions": "There is nothing to test here",
        "better": "the probe is untested on new ones",
        "asking": "none can be left out to compare on",
        "sizes": "No dataset can be done by all of them",
    }
    for chapter, sentence in expected.items():
        said = run_here(chapter, study, studies=str(study.path), n_grid_questions=4, **FEW)
        assert sentence in said
        assert not re.search(
            r"\?\*\* (Yes|In part|It fits|Less so|More so|Both|(Wording|Content) costs more)\.", said
        )


@pytest.mark.parametrize(
    ("name", "chapter", "sentences"),
    [
        # Two of 20 intervals miss 0, no gain beats every null, and a new subject has a cost too.
        (
            "135m",
            "biases",
            ["a bias is **not shown**", "surface?** Not shown.", "across?** Both. Wording costs more."],
        ),
        ("360m", "biases", ["surface?** In part.", "each null: `answer word`, `length` and `negation`."]),
        ("135m", "conjunctions", ["Here they trail", "No rewriting is shown to hurt"]),
        # All three rewritings hurt, but none both beats the nulls and moves the single statements.
        (
            "1.7b",
            "conjunctions",
            ["*Paired* hurts", "A cause in their wording, pairs or negations is not shown."],
        ),
    ],
)
def test_a_published_study_gets_no_more_than_its_intervals_allow(tmp_path, name, chapter, sentences):
    study = Study(shutil.copytree(ROOT / "data" / "studies" / f"smollm2-{name}", tmp_path / "study"))
    said = run_here(chapter, study, **study.manifest["published"]["chapters"].get(chapter, {}))
    assert [sentence for sentence in sentences if sentence not in said] == []
