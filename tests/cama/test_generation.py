"""Generation against transformers' own, its seeds and its cache."""

import csv
import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from repeng_nb.activations import load_model, open_model
from repeng_nb.activations.passes import total_work
from repeng_nb.cama import Condition, evaluate, load_task
from repeng_nb.cli import main
from repeng_nb.errors import UserError
from repeng_nb.generation.decoding import checked_decoding
from repeng_nb.generation.draft import CONCLUSION, Draft
from repeng_nb.generation.reading.answers import CUT_OFF
from repeng_nb.generation.replies import generate
from repeng_nb.generation.reply_cache import ReplyCache
from tests.support import SMALL_MODEL
from tests.tiny_models import FAMILIES, save_tiny_model, tiny_tokenizer

OPENING = "An opening that is longer than a sliding window. "
PROMPTS = [OPENING + ending for ending in ["one", "two", "six", "ten", "three"]] + ["?"]
SAMPLED = Condition(name="sampled", temperature=1, max_tokens=6)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REPENG_NB_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="module")
def tiny(folder):
    return load_model(folder, dtype="float32")


def one_by_one(model, prompts, n_tokens, chat_template=False):
    replies = []
    for tokens in model.encode(prompts, chat_template):
        ids = torch.tensor([tokens], device=model.network.device)
        output = model.network.generate(
            ids, attention_mask=torch.ones_like(ids), max_new_tokens=n_tokens, do_sample=False
        )
        ended = output[0, -1].item() in np.atleast_1d(model.network.generation_config.eos_token_id)
        written = output[0, len(tokens) : -1 if ended else None]
        replies.append(model.tokenizer.decode(written, skip_special_tokens=True) + ("" if ended else CUT_OFF))
    return replies


@pytest.mark.parametrize("family", FAMILIES)
def test_batches_reply_as_transformers_does_one_by_one(tmp_path, family):
    model = load_model(save_tiny_model(tmp_path / family, family, n_layers=2), dtype="float32")
    # With many ends, rows leave the batch at different steps.
    model.network.generation_config.eos_token_id = list(range(1, 264, 7))
    replies = generate(model, PROMPTS, range(6), Condition(name="greedy", max_tokens=8))
    assert replies == one_by_one(model, PROMPTS, 8)


def test_prompts_of_many_lengths_are_one_tree_and_an_ended_reply_is_not_computed_further(folder):
    model, shapes = load_model(folder, dtype="float32"), []
    model.network.generation_config.eos_token_id = list(range(1, 264, 7))
    prompts = [OPENING + "abc"[n % 3] * (n + 1) for n in range(20)]
    expected = one_by_one(model, prompts, 12)
    checked_decoding(model)  # whose trial passes are not to be counted
    model.network.model.embed_tokens.register_forward_pre_hook(
        lambda _, inputs: shapes.append(inputs[0].shape)
    )
    assert generate(model, prompts, range(20), Condition(name="greedy", max_tokens=12)) == expected
    tree, *steps = shapes
    assert tree == (1, total_work(model.encode(prompts)))
    assert {step[1] for step in steps} == {1} and len({step[0] for step in steps}) > 3


@pytest.mark.slow
def test_a_real_model_replies_as_transformers_does_and_is_read():
    model = load_model(SMALL_MODEL, dtype="float32")
    prompts = [f"{city} is in Spain. True or false?" for city in ("Paris", "Madrid")]
    replies = generate(model, prompts, [0, 0], Condition(name="chat", chat_template=True, max_tokens=5))
    assert replies == one_by_one(model, prompts, 5, chat_template=True)
    assert None not in map(load_task("statements").read, replies, prompts)


def test_sampling_repeats_from_the_seed_whatever_the_batch(tiny, tmp_path, monkeypatch):
    prompts = [PROMPTS[0], *PROMPTS]
    together = generate(tiny, prompts, range(7), SAMPLED)
    monkeypatch.setenv("REPENG_NB_CACHE", str(tmp_path / "another"))
    assert together == [generate(tiny, [prompt], [seed], SAMPLED)[0] for seed, prompt in enumerate(prompts)]
    assert together[0] != together[1]


def test_samples_follow_the_softmax_at_their_temperature(tiny):
    with torch.no_grad():
        ids = torch.tensor(tiny.encode(["?"]), device=tiny.network.device)
        expected = (tiny.network(ids).logits[0, -1].cpu() / 0.5).softmax(dim=0)
    replies = generate(tiny, ["?"] * 1000, range(1000), SAMPLED.but(temperature=0.5, max_tokens=1))
    texts = np.array([tiny.tokenizer.decode([token]) + CUT_OFF for token in range(len(expected))])
    for text in texts[expected.topk(3).indices]:
        assert replies.count(text) / 1000 == pytest.approx(expected[texts == text].sum().item(), abs=0.04)


def test_a_reply_ends_at_its_stop(tiny):
    greedy = Condition(name="greedy", max_tokens=12)
    (whole,) = generate(tiny, PROMPTS[:1], [0], greedy)
    stop = re.findall(r"[!-~]", whole.removesuffix(CUT_OFF))[-1]
    assert generate(tiny, PROMPTS[:1], [0], greedy.but(stop=stop)) == [whole.split(stop)[0]]


@pytest.mark.parametrize(
    ("stop", "expected"),
    [("<|turn|>", "12"), ("2<|turn|>", "1"), ("<|other|>", "1"), ("|", "123"), ("", "123")],
)
def test_a_stop_may_be_a_special_token_though_no_part_of_one(stop, expected):
    tokenizer = tiny_tokenizer()
    tokenizer.add_tokens(["<|turn|>", "<|other|>"], special_tokens=True)
    draft = Draft(tokenizer, {1}, Condition(name="x", stop=stop))
    tokens = iter(tokenizer.encode("1<|other|>2<|turn|>3</s>", add_special_tokens=False))
    while not draft.has_ended:
        draft.write(next(tokens))
    assert draft.text == expected


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        (
            "1. 9\n2. Then 6 + 6 = 12\n" + "?" * len(CONCLUSION) + " 12.\nMore",
            f"1. 9\n2. Then 6 + 6 = 12\n{CONCLUSION} 12.",
        ),
        ("x" * 99, "x" * (22 + 24) + CUT_OFF),
    ],
)
def test_a_chain_of_thought_is_made_to_conclude_but_never_within_a_line(tiny, wanted, expected):
    draft = Draft(tiny.tokenizer, set(), Condition(name="x", chain_of_thought=True, max_tokens=22))
    tokens = iter(tiny.tokenizer.encode(wanted, add_special_tokens=False))
    while not draft.has_ended:
        draft.write(next(tokens))
    assert draft.text == expected


def test_a_rerun_loads_no_weights_and_each_perturbation_draws_afresh(tiny, folder):
    task, settings = load_task("addition"), {"conditions": [SAMPLED], "n_queries": 2}
    first = evaluate(tiny, task, **settings).audit
    reopened = open_model(folder, dtype="float32")
    assert evaluate(reopened, task, **settings).audit.equals(first)
    assert "module" not in vars(reopened)
    assert first.reply.is_unique


def test_two_processes_share_the_cache_and_a_killed_one_loses_nothing_finished(tiny):
    script = (
        "import os, sys\n"
        "from repeng_nb.activations import ModelIdentity\n"
        "from repeng_nb.generation.reply_cache import ReplyCache\n"
        f"cache = ReplyCache({tiny.identity!r})\n"
        "for n in range(20): cache.write({f'{sys.argv[1]}{n}': 'kept'})\n"
        "with cache._transaction() as database:\n"
        "    database.execute(\"UPDATE replies SET reply = 'lost'\")\n"
        "    os._exit(9)"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, name]) for name in "ab"]
    assert [writer.wait() for writer in writers] == [9, 9]
    keys = [f"{name}{n}" for name in "ab" for n in range(20)]
    assert ReplyCache(tiny.identity).read(keys) == dict.fromkeys(keys, "kept")


def test_a_damaged_cache_and_a_prompt_too_long_are_named(tiny):
    with pytest.raises(UserError, match="reads at most 4,096"):
        generate(tiny, ["x" * 4095], [0], SAMPLED)
    generate(tiny, ["?"], [0], SAMPLED)
    ReplyCache(tiny.identity).file.write_bytes(b"damaged" * 100)
    with pytest.raises(UserError, match="v1.sqlite.*delete it"):
        generate(tiny, ["?"], [0], SAMPLED)


def test_the_command_prints_three_verdicts_and_writes_the_audit_table(folder, tmp_path):
    options = ["--model", str(folder), "--out", str(tmp_path / "out"), "--fix", "max_tokens", "2"]
    result = CliRunner().invoke(main, ["cama", "addition", *options, "-p", "n_queries", "10"])
    assert re.search(
        r"naive +not able: .*\s+orthodox +inconclusive: .*\s+CAMA +inconclusive: .*cut off", result.output
    )
    assert re.search(r"few-shot +0% \(0 to 28\)", result.output)
    (audit,) = tmp_path.glob("out/*/*/audit.csv")
    assert len(list(csv.DictReader(audit.open(encoding="utf-8-sig", newline="")))) == 3 * 10 * 5
    refused = CliRunner().invoke(main, ["cama", "adition", *options])
    assert (refused.exit_code, "Did you mean 'addition'?" in refused.output) == (1, True)
