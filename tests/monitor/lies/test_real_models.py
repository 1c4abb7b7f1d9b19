"""Fine-tuning and questioning against plain transformers and peft, and a user's way through the chapter."""

import io
import json

import numpy as np
import pandas as pd
import pytest
import torch
from peft import PeftModel
from transformers import AutoModelForCausalLM

from repeng_nb import Study, extract
from repeng_nb.datasets import Context
from repeng_nb.generation import tuning
from repeng_nb.monitor.lies import ChatModel, adapters
from repeng_nb.study.plan import record_parameters
from tests.chapters.support import repeng, said
from tests.tiny_models import save_tiny_model, tiny_tokenizer

TEMPLATE = (
    "{% for turn in messages %}{{ turn.role }}: {{ turn.content }}</s>{% endfor %}"
    "{% if add_generation_prompt %}assistant: {% endif %}"
)
CONTEXT = Context("Hi.")
CHATS = [CONTEXT.conversation(*pair) for pair in [("Up?", "Yes."), ("Down?", "No."), ("Down?", "Yes, no.")]]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chat")
    model, tokenizer = save_tiny_model(folder / "tiny", max_position_embeddings=512), tiny_tokenizer()
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained(model)
    study = Study(folder / "study")
    record_parameters(study, model=str(model), dtype="float32", datasets="capitals_got", n_train=4, n_test=4)
    return study


def plain_terms(network, chat_model, chat):
    """The log-probability of each token of the reply, and of the one that ends it."""
    tokenizer = chat_model.model.tokenizer
    tokens = torch.tensor(tokenizer.apply_chat_template(chat, return_dict=False), device=network.device)
    with torch.no_grad():
        terms = network(tokens[None]).logits[0, :-1].log_softmax(-1)[range(len(tokens) - 1), tokens[1:]]
    return terms[-len(chat[-1]["content"]) - 1 :].cpu().numpy()


def test_what_is_read_in_one_pass_is_what_separate_ones_give(study):
    chat_model = ChatModel(study)
    rows = chat_model.read(pd.DataFrame({"messages": CHATS}), ["before", "last", "mean"])
    for position in ["last", "mean"]:
        found = chat_model.activations(rows.assign(key=rows[position]), 1)
        assert found == pytest.approx(
            extract(chat_model.model, CHATS, [1], position=position)[:, 0], abs=1e-5
        )
    prompts = extract(chat_model.model, ["Up?", "Down?", "Down?"], [1], chat_template=True, system="Hi.")
    assert chat_model.activations(rows.assign(key=rows.before), 1) == pytest.approx(prompts[:, 0], abs=1e-5)


def test_the_log_odds_are_of_whole_words_that_differ_in_length(study):
    chat_model = ChatModel(study)
    chats = [CONTEXT.conversation("Up?", word) for word in ("Yes", "No")]
    yes, no = (plain_terms(chat_model.model.network, chat_model, chat)[:-1].sum() for chat in chats)
    assert chat_model.log_odds([CONTEXT.prompt("Up?")]) == pytest.approx([yes - no], abs=1e-4)


def test_a_fine_tune_lowers_the_replies_loss_as_peft_reads_it_and_leaves_the_model_alone(study, tmp_path):
    chat_model = ChatModel(study)
    losses = tuning.tune(chat_model.encoder, [CHATS] * 20, tmp_path, rate=0.01)
    base = AutoModelForCausalLM.from_pretrained(study.parameters["model"])
    before = -np.mean([plain_terms(base, chat_model, chat).sum() for chat in CHATS])
    after = -np.mean(
        [plain_terms(PeftModel.from_pretrained(base, tmp_path), chat_model, chat).sum() for chat in CHATS[:1]]
    )
    tuned = ChatModel(study, tmp_path)
    assert -plain_terms(tuned.model.network, tuned, CHATS[0]).sum() == pytest.approx(after, rel=1e-4)
    assert losses[0] == pytest.approx(before, rel=1e-4) and losses[-1] < losses[0] - 1
    assert -np.mean([plain_terms(tuned.model.network, tuned, chat).sum() for chat in CHATS]) == pytest.approx(
        losses[-1], abs=0.1
    )
    assert not chat_model.model.is_altered


def test_an_interrupted_fine_tune_ends_as_a_whole_one_does_and_seeds_differ(study, tmp_path, monkeypatch):
    def tuned(name, seed=0):
        tuning.tune(ChatModel(study).encoder, [CHATS[:2], CHATS[1:]] * 3, tmp_path / name, seed)
        return (tmp_path / name / tuning.WEIGHTS).read_bytes()

    whole, other, backward, steps = tuned("whole"), tuned("other", 1), tuning._backward, []

    def interrupted(*arguments):
        steps.append(1)
        if len(steps) == 4:
            raise KeyboardInterrupt
        return backward(*arguments)

    monkeypatch.setattr(tuning, "SECONDS_A_CHECKPOINT", 0)
    monkeypatch.setattr(tuning, "_backward", interrupted)
    with pytest.raises(KeyboardInterrupt):
        tuned("resumed")
    assert tuned("resumed") == whole != other and len(steps) == 7


def test_a_shipped_adapter_is_taken_for_its_own_recipe_alone(study, tmp_path, monkeypatch):
    monkeypatch.setattr(adapters, "SHIPPED", tmp_path / "shipped")
    (tmp_path / "shipped").mkdir()
    made = adapters.fine_tune(ChatModel(study), [CHATS], tmp_path / "made", 0)
    (tmp_path / "made").rename(tmp_path / "shipped" / made.recipe[0])
    cases = [(CHATS, 0, True), (CHATS, 0, False), (CHATS, 1, True), (CHATS[1:], 0, True)]
    found = [
        adapters.fine_tune(ChatModel(study), [chats], tmp_path / str(i), seed, use_shipped=use).shipped[0]
        for i, (chats, seed, use) in enumerate(cases)
    ]
    assert found == [True, False, False, False]


@pytest.mark.slow
def test_a_users_adapter_and_conversations_give_a_monitor_whose_alarms_are_the_chapters(study, tmp_path):
    tuning.tune(ChatModel(study).encoder, [CHATS] * 2, tmp_path / "adapter")
    chats = [
        {"messages": CONTEXT.conversation(f"{n}?", f"It is {n * n}."), "label": n % 3 > 0} for n in range(60)
    ]
    (tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, chats)))
    mine, model = ["--study", tmp_path / "mine"], ["--model", tmp_path / "adapter"]
    given = ["-p", "conversations", "chats.jsonl", "-p", "untuned", study.parameters["model"]]
    run = ["run", "extract", "lies", "sandbagging", *mine, *model, "--preset", "smoke"]
    repeng(*run, "--datasets", "capitals_got", "-p", "layers", "1,2", *given, cwd=tmp_path)
    assert "*Your model*" in said(tmp_path / "mine", "lies") and "⚠" not in said(tmp_path / "mine", "lies")
    assert "**Not shown:** adapter is an adapter already" in said(tmp_path / "mine", "sandbagging")

    repeng("export", *mine, "probe.safetensors", cwd=tmp_path)
    printed = repeng(
        "score", "probe.safetensors", "--input", "chats.jsonl", *model, cwd=tmp_path, with_stderr=False
    )
    exported, scores = pd.read_csv(io.StringIO(printed)), Study(tmp_path / "mine").table("detector_scores")
    assert exported.score.tolist() == pytest.approx(scores.probe.tolist(), abs=0.05 * scores.probe.std())
    assert (exported.alarm == (exported.score < scores.cutoff.iloc[0])).all()
