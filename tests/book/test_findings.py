"""Each number and claim of the front page's and the README's findings is one that a published study gives."""

import html
import re
import shutil
from functools import cache

import pandas as pd
import pytest

from repeng_nb import Study
from repeng_nb.pages import pick, with_range
from tests.chapters.support import run_here
from tests.support import ROOT

pytestmark = pytest.mark.slow
SHARE, AREA = r"(\d+% \(\d+ to \d+\))", r"(\S+ \(\S+ to \S+\))"
LEAD = r"(\S+ points \(\S+ to \S+\))"
# What a finding says, the study and chapter that compute it, and where on that page its numbers stand.
TIES = [
    (
        "By its rules {} of probes generalise",
        "2-135m",
        "sizes",
        rf"3B, by the post's rules, {SHARE} of probes",
    ),
    ("the best recovers {}", "2-135m", "sizes", rf"The best recovers {SHARE}"),
    (
        "random directions recovers {}%",
        "3-3b",
        "transfer",
        r"the best recovers [^,]*, where random search gets (\d+)\.[0-4]",
    ),
    (
        "{} on a new one at 135M, and {} at 3B",
        "2-135m",
        "sizes",
        rf"{SHARE} in SmolLM2-135M.*? {SHARE} in SmolLM3",
    ),
    (
        "pooled probe's lead is {} on a new dataset, and {} on a new family",
        "3-3b",
        "asking",
        rf"Given nothing [^.]* is {LEAD} on a new dataset, and {LEAD} on a new family",
    ),
    (
        "Natural Questions its AUROC is {}, {} points behind",
        "3-3b",
        "monitor",
        rf"above chance natural_questions {AREA}.*?the log-probability natural_questions −(\S+) points",
    ),
    ("it flags {} of", "3-3b", "lies", rf"lies caught false alarms shown lies {SHARE}"),
    ("with {} false alarms", "3-3b", "lies", rf"lies caught false alarms shown lies .*?\) {SHARE}"),
    ("of {} lies", "3-3b", "lies", r"left out shown lies (\d+)"),
    (
        "Its AUROC is 0.{}, and asking gets 0.{}",
        "3-3b",
        "lies",
        r"shown lies probe (\d+)%.*?shown lies P\(True\) (\d+)%",
    ),
]


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    @cache
    def words(size, chapter):
        copy = shutil.copytree(
            ROOT / "data" / "studies" / f"smollm{size}", tmp_path_factory.mktemp(size) / "study"
        )
        return " ".join(html.unescape(re.sub("<.*?>", " ", run_here(chapter, Study(copy)))).split())

    return words


@pytest.mark.parametrize("file", ["README.md", "book/index.md"])
def test_the_findings_hold_no_number_that_a_study_does_not_give(page, file):
    findings = re.findall(r"(?m)^- \*\*\[.*?\)(.*)$", (ROOT / file).read_text(encoding="utf-8"))
    claims = [
        said.format(*re.search(place, page(size, chapter)).groups()) for said, size, chapter, place in TIES
    ]
    caught = sorted(map(int, re.findall(r"Tuned, seed \d\*: it catches (\d+)%", page("2-135m", "lies"))))
    claims.append(f"it catches only {caught[0]} to {caught[-1]}%")
    public = page("3-3b", "monitor")
    behind = sorted(
        map(float, re.findall(r"ahead of prompting \w+ −(\S+) points \(.{0,16}\) failed", public))
    )
    claims.append(f"an AUROC {behind[0]} to {behind[-1]} points below")
    alarms = sorted(map(float, re.findall(r"at most 5% false alarms \w+ (\S+)%", public)))
    claims.append(f"set for 5% false alarms, gave {alarms[0]:.0f} to {alarms[-1]:.0f}% on six")
    raced = {size: Study(f"published:smollm2-{size}").table("race") for size in ["135m", "360m", "1.7b"]}
    leads = pick(pd.concat(raced), scorer="lead", tier="nothing", measure="normalised accuracy")
    (ahead,) = leads[leads.low > 0].itertuples()
    lead, size = with_range(ahead, 0, " points"), ahead.Index[0].upper()
    claims.append(f"leads just once, by {lead} on a new {ahead.left_out} at {size}")
    assert (len(findings), len(caught), len(behind), len(alarms)) == (5, 3, 4, 6)
    for lead_in, judged in {"at 3B": public, "pooled probe(?:'s)?": page("3-3b", "asking")}.items():
        n, held, failed = re.search(r"Of (\d+) claims, (\d+) held, (\d+) failed", judged).groups()
        tally = f"{lead_in}, {held} of {n} held and {failed} failed"
        assert re.search(tally, (ROOT / file).read_text(encoding="utf-8"))

    rest = " ".join(findings)
    assert not [claim for claim in claims if claim not in rest]
    for number in (number for claim in claims for number in re.findall(r"\d[\d.]*(?<!\.)", claim)):
        rest = re.sub(rf"(?<![\d.]){re.escape(number)}(?!\.?\d|[MB])", "", rest, count=1)
    assert re.findall(r"\d[\d.]*", re.sub("135M|360M|3B", "", rest)) == ["36", "92.8"]  # the post's own
