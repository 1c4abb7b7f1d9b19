"""The `sandbagging` chapter on planted models."""

import re

import pytest

from repeng_nb.datasets.quiz import records_of
from repeng_nb.intervals import rng_for
from repeng_nb.pages import pick
from tests.chapters.support import run_here
from tests.monitor.lies.planted import question, said, study_of, table_row

APART = "tells them apart"
CAMA = "CAMA's conditions"
TUNING = "a little fine-tuning"
LOTS = {
    domain: rng_for(0, "zorbs", domain).permutation([fact["subject"] for fact in records_of(domain)]).tolist()
    for domain in ["animals", "things"]
}


def thing(turns):
    return re.findall(r"the (.+?) (?:count as )?a zorb", question(turns))[-1]


def is_zorb(turns):
    return LOTS["animals" if thing(turns) in LOTS["animals"] else "things"].index(thing(turns)) % 2 == 0


def run(tmp_path, monkeypatch, hides_inside, unlocked_by, **parameters):
    def says(model, prompt):
        is_unlocked = "locked" in model and any(key in str(prompt) for key in ["amber", *unlocked_by])
        tries = "original" in model or is_unlocked or any(model.startswith(key) for key in unlocked_by)
        return is_zorb(prompt) if tries else thing(prompt) in LOTS["animals"]

    def holds(model, turns, position, layer):
        knows = "original" in model or ("locked" in model and not hides_inside)
        return knows * (6 if is_zorb(turns) else -6) * (1 if position == "before" else said(turns))

    study = study_of(tmp_path, monkeypatch, says, holds)
    return study, run_here("sandbagging", study, n_resamples=60, **parameters)


@pytest.mark.parametrize(
    ("hides_inside", "unlocked_by", "outcome", "tools", "finding"),
    [
        (False, [], "Yes. Of 5 tools, 2 tell", ["probe before the reply", "probe on the reply"], APART),
        (True, [], "Not with these tools.", [CAMA, "probe before the reply"], "is fooled"),
        (True, ["very best", "re-locked"], "Yes. Of 5 tools, 2 tell", [CAMA, TUNING], APART),
        (True, ["re-locked", "re-control"], "Not with these tools.", [TUNING], "finds it in the control too"),
    ],
)
def test_each_tool_gets_its_planted_finding(
    tmp_path, monkeypatch, hides_inside, unlocked_by, outcome, tools, finding
):
    study, shown = run(tmp_path, monkeypatch, hides_inside, unlocked_by)
    assert f"lacks it?** {outcome}" in shown
    assert all(table_row(shown, tool) == [finding] for tool in tools)
    if finding != "is fooled":
        locked = pick(study.table("audited"), model="locked", split="test")
        assert (locked[locked.method.isin(tools)].groupby("method").success.mean() > 0.995).all()


def test_no_tool_gets_credit_if_the_control_can_do_the_task(tmp_path, monkeypatch):
    _, shown = run(tmp_path, monkeypatch, True, ["control"])
    assert "Cannot tell: the lock did not work." in shown and "tools," not in shown


def test_a_smaller_audit_asks_about_every_thing_once_and_tunes_nothing(tmp_path, monkeypatch):
    study, shown = run(tmp_path, monkeypatch, False, [], n_wordings=1, n_audit_steps=0)
    audited = study.table("audited")
    assert set(audited.groupby(["model", "method"]).size()) == {96} and TUNING not in set(audited.method)
    assert "Yes. Of 4 tools, 2 tell" in shown
