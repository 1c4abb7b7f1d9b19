"""Every position, of texts and of conversations, against a plain pass."""

import numpy as np
import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

from repeng_nb import UserError
from repeng_nb.activations import (
    ActivationCache,
    Encoder,
    extract,
    fill_cache,
    load_model,
    passes,
    sequence_keys,
)
from repeng_nb.activations.process_split import split_by_tokens
from tests.activations.reference import TEXTS, assert_same, plain_tokens
from tests.support import SMALL_MODEL
from tests.tiny_models import FAMILIES, save_tiny_model


def chat(*contents, system=None):
    turns = [{"role": ["user", "assistant"][i % 2], "content": content} for i, content in enumerate(contents)]
    return [{"role": "system", "content": system}] * bool(system) + turns


# The reply also stands in the question, in an earlier reply, and in the template's own header.
CHATS = [
    chat("Hi", "No."),
    chat("Say: In Peru.", "In Peru."),
    chat("Say: In Peru.", "In Peru.", "Again", "In Peru.", system="Be brief."),
    chat("Who?", "assistant 日本"),
]
LONG_ENOUGH = [text for text in TEXTS if len(text) > 1]


def expected(model, sequences, spans, position):
    def read(states, start, stop):
        return (
            states[start:stop].mean(axis=0)
            if position == "mean"
            else states[stop + (-1 if position == "last" else position)]
        )

    return np.stack(
        [read(plain_tokens(model, tokens), *span) for tokens, span in zip(sequences, spans, strict=True)]
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_each_position_equals_a_plain_pass(family, tmp_path):
    model = load_model(save_tiny_model(tmp_path, family), dtype="float32")
    sequences = model.encode(LONG_ENOUGH) + [
        model.tokenizer.apply_chat_template(c)["input_ids"] for c in CHATS
    ]
    # A token is a byte here. A text follows a BOS, and a reply is followed by a line break.
    sizes = [len(text.encode()) for text in LONG_ENOUGH] + [len(c[-1]["content"].encode()) for c in CHATS]
    stops = [len(tokens) - (i >= len(LONG_ENOUGH)) for i, tokens in enumerate(sequences)]
    spans = [(stop - size, stop) for stop, size in zip(stops, sizes, strict=True)]
    for position in ["last", -1, -2, "mean"]:
        wanted = expected(model, sequences, spans, position)
        for layers in ([0, 1, 2], [1]):  # the deepest block is cut short
            assert_same(extract(model, LONG_ENOUGH + CHATS, layers, position=position), wanted[:, layers])


@pytest.mark.slow
def test_a_real_model_and_template_equal_a_plain_pass(caplog):
    model = load_model(SMALL_MODEL, dtype="float32")
    sequences, spans = model.encode(TEXTS[:2]), []
    spans += [(0, len(tokens)) for tokens in sequences]  # it has no BOS
    for turns in CHATS:
        start = len(model.tokenizer.apply_chat_template(turns[:-1], add_generation_prompt=True)["input_ids"])
        sequences.append(model.tokenizer.apply_chat_template(turns)["input_ids"])
        spans.append((start, len(sequences[-1]) - 2))  # before <|im_end|> and a line break
        assert model.tokenizer.decode(sequences[-1][slice(*spans[-1])]) == turns[-1]["content"]
    for position in ["last", -2, "mean"]:
        found = extract(model, TEXTS[:2] + CHATS, [3, 15, 29], position=position)
        assert_same(found, expected(model, sequences, spans, position)[:, [3, 15, 29]])
    transcript = model.tokenizer.apply_chat_template(CHATS[0], tokenize=False)
    with pytest.raises(UserError, match=r"texts\[1\] is already in the chat template"):
        extract(model, ["a", chat("Hi", transcript)], [0])
    extract(model, [transcript], [0])
    assert "texts[0] spells <|im_start|>, which is read as text" in caplog.text
    for options in ({"position": "mean"}, {"chat_template": True}):
        with pytest.raises(UserError, match=r"texts\[0\] is already in the chat template"):
            extract(model, [model.tokenizer.apply_chat_template(CHATS[0], tokenize=False)], [0], **options)


def test_a_mean_runs_on_the_tree_and_has_its_own_place_in_the_cache(model):
    model.tokenizer.chat_template = "{{ bos_token }}{% for m in messages %}{{ m.content }}{% endfor %}"
    inputs = ["abcd", chat("a", "bcd"), chat("ab", "cd")]  # the same tokens, with three spans
    means, lasts = (Encoder(model, position).sequences(inputs) for position in ("mean", "last"))
    assert sequence_keys(lasts) == sequence_keys(model.encode(["abcd"])) * 3
    assert len({*sequence_keys(means + lasts)}) == 4
    work = fill_cache(model, split_by_tokens(means + lasts, 1)[0], [1])
    assert (work.rows_computed, work.tokens_computed) == (4, 5) and passes.longest_in_tree(model)
    for sequences, position in [(means, "mean"), (lasts, "last")]:
        cached = ActivationCache(model.identity).read(sequence_keys(sequences), 1)
        assert_same(cached, extract(model, inputs, [1], position=position)[:, 0])


def test_the_system_turn_and_the_templates_options_reach_it(model):
    model.tokenizer.chat_template = (
        "{% for m in messages %}<{{ m.role }}>{{ m.content | trim }}|{% endfor %}{{ mood }}"
    )
    encoder = Encoder(model, system="Ours", template_options={"mood": "calm"})
    spans = encoder.spans([chat("Q", " A \n", "Thanks"), chat("Q", "A", system="Its own")])
    assert [model.tokenizer.decode(span.tokens) for span in spans] == [
        "<system>Ours|<user>Q|<assistant>A|calm",
        "<system>Its own|<user>Q|<assistant>A|calm",
    ]
    assert [model.tokenizer.decode(span.tokens[span.start : span.stop]) for span in spans] == ["A", "A"]
    with pytest.raises(UserError, match="has no option 'modo'"):
        Encoder(model, template_options={"modo": "calm"})


REFUSING = "{% for m in messages %}{{ raise_exception('No system') if m.role == 'system' else m.content }}{% endfor %}"


@pytest.mark.parametrize(
    ("template", "given", "position", "message"),
    [
        (None, chat("Q", "A"), "last", "needs a chat template"),
        (REFUSING, chat("Q", "A", system="S"), "last", "is refused by the chat template of tiny: No system"),
        ("{{ messages[-1].content }}", chat("Q", "A"), "last", "has a `user` turn, which the chat template"),
        (REFUSING, chat("Q", " "), "last", "ends on an empty reply"),
        (REFUSING, chat("Q"), "last", "has no turn with the role `assistant`"),
        (
            REFUSING,
            [{"speaker": "human", "text": "Q"}],
            "last",
            "has no `role` and `content` as text in turn 1",
        ),
        (REFUSING, chat("A long question", "A"), -2, "has 1 tokens in its span, too few for position -2"),
    ],
)
def test_what_cannot_be_read_is_named_by_its_row(model, template, given, position, message):
    model.tokenizer.chat_template = template
    with pytest.raises(UserError, match=rf"texts\[1\] {message}"):
        extract(model, ["fine", given], [0], position=position)


@pytest.mark.parametrize("position", [0, 2, "first", -1.5])
def test_a_bad_position_is_refused(model, position):
    with pytest.raises(UserError, match="`position` must be"):
        extract(model, ["a"], [0], position=position)


def test_a_transformers_model_is_read_as_it_is_in_memory(model, folder):
    network = AutoModelForCausalLM.from_pretrained(folder)
    assert_same(extract(network, CHATS, [2], position="mean"), extract(model, CHATS, [2], position="mean"))
    for tuned in (network, model.network):
        tuned.model.layers[0].mlp.up_proj.weight.data *= 2
    found = extract(network, TEXTS, [2], tokenizer=AutoTokenizer.from_pretrained(folder))
    assert_same(found, np.stack([plain_tokens(model, tokens)[-1, [2]] for tokens in model.encode(TEXTS)]))
    with pytest.raises(UserError, match=r"model.eval\(\)"):
        extract(network.train(), TEXTS, [2])
