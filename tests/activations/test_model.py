import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from tokenizers import processors

from repeng_nb.activations import extract, hardware, load_model, open_model
from repeng_nb.errors import UserError
from tests.activations.reference import TEXTS, assert_same
from tests.support import SMALL_MODEL
from tests.tiny_models import save_tiny_model, tiny_tokenizer


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "tiny")


@pytest.mark.parametrize(
    ("texts", "layers", "message"),
    [
        (["a"], [3], "Unknown layer 3: tiny has layers 0 to 2"),
        (["a"], [-1], "Unknown layer -1"),
        (["a"], [1.5], "Unknown layer 1.5"),
        (["a"], [], "list of layers"),
        (["a"], 1, "list of layers"),
        ("a", [0], "list of texts"),
        (["a", " \n"], [0], r"texts\[1\] is empty"),
        ([float("nan")], [0], r"texts\[0\] is nan, not a text"),
        (["\ud83d"], [0], "not valid Unicode"),
        (["a", "b" * 4096], [0], r"texts\[1\] has 4,097 tokens, but tiny reads at most 4,096"),
    ],
)
def test_bad_input_is_refused_before_weights_load(folder, texts, layers, message):
    model = open_model(folder)
    with pytest.raises(UserError, match=message):
        extract(model, texts, layers)
    assert "module" not in vars(model)


def test_a_text_may_fill_the_window_and_the_caller_names_one_that_is_longer(tmp_path):
    model = load_model(save_tiny_model(tmp_path, "gpt2", max_position_embeddings=16))
    assert extract(model, ["a" * 15, "b" * 15], [2]).shape == (2, 1, 32)
    with pytest.raises(UserError, match="line 2 has 17 tokens"):
        extract(model, ["a" * 16], [2], name_row=lambda index: f"line {index + 2}")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dtype": "bf16"}, "Unknown dtype 'bf16'"),
        ({"device": "gpu"}, "Unknown device 'gpu'"),
        ({"device": "cpu=lots"}, "Unknown device"),
        ({"device": "cuda:99"}, "not available"),
        ({"device": "99=1GB,cpu=1GB"}, "not available"),
    ],
)
def test_a_bad_dtype_or_device_is_refused(folder, options, message):
    with pytest.raises(UserError, match=message):
        open_model(folder, **options)


@pytest.mark.parametrize(("has_instructions", "dtype"), [(True, "bfloat16"), (False, "float32")])
def test_auto_takes_bfloat16_only_where_it_is_fast(has_instructions, dtype, monkeypatch):
    monkeypatch.setattr(hardware, "cpu_has_bfloat16", lambda: has_instructions)
    assert hardware.choose_dtype("auto", "cpu") == dtype


def test_launched_processes_take_a_gpu_each(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(hardware, "_fault_of", lambda gpu: "")
    assert hardware.placement(hardware.choose_device("auto")) == {"device_map": "auto"}
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "4")
    monkeypatch.setenv("LOCAL_RANK", "2")
    assert hardware.placement(hardware.choose_device("auto")) == {"device_map": "cuda:2"}


def test_an_offloaded_model_gives_the_same_activations(model, folder):
    offloaded = load_model(folder, dtype="float32", device="cpu=100KB")
    assert "disk" in offloaded.network.hf_device_map.values()
    assert offloaded.network.model.layers[2].mlp.up_proj.weight.is_meta
    assert_same(extract(offloaded, TEXTS, [0, 1, 2]), extract(model, TEXTS, [0, 1, 2]))


@pytest.mark.parametrize("kind", ["bert", "t5", "bart", "vit"])
def test_a_model_that_is_not_causal_is_refused(copy, kind):
    (copy / "config.json").write_text(json.dumps({"model_type": kind}))
    with pytest.raises(UserError, match=f"is a {kind} model, not a causal language model"):
        open_model(copy)


@pytest.mark.parametrize("kind", ["llava", "qwen2_vl", "idefics3"])
def test_a_multimodal_wrapper_is_called_so(copy, kind):
    (copy / "config.json").write_text(json.dumps({"model_type": kind}))
    with pytest.raises(UserError, match=rf"is a multimodal model \({kind}\), which wraps a"):
        open_model(copy)


@pytest.mark.parametrize(
    ("files", "message"),
    [("config.json", "no config.json"), ("*.safetensors", "weights are absent"), ("tokenizer*", "tokenizer")],
)
def test_a_folder_with_a_part_missing_is_refused(copy, files, message):
    for path in copy.glob(files):
        path.unlink()
    with pytest.raises(UserError, match=message):
        open_model(copy)


def test_a_tokenizer_is_never_made_up(tmp_path):
    for path in save_tiny_model(tmp_path, "gpt2").glob("tokenizer*"):
        path.unlink()
    with pytest.raises(UserError, match="has no tokenizer files"):
        open_model(tmp_path)


def test_missing_or_truncated_weights_are_never_made_up(copy):
    path = copy / "model.safetensors"
    save_file({name: value for name, value in load_file(path).items() if "1.mlp" not in name}, path)
    with pytest.raises(UserError, match="lack 3 weights"):
        load_model(copy)
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(UserError, match="Cannot load the weights"):
        load_model(copy)


def test_a_folder_has_a_new_revision_when_its_weights_change(copy):
    first = open_model(copy).identity
    (copy / "README.md").write_text("A note.")
    assert open_model(copy).identity == first
    assert open_model(save_tiny_model(copy, seed=1)).identity != first


def test_a_chat_template_does_not_double_the_first_token(model):
    (tokens,) = model.encode(["Hi"], chat_template=True)
    assert model.tokenizer.decode(tokens) == "<s>[user] Hi\n[assistant] "


def test_a_chat_template_does_not_follow_the_calendar(model):
    model.tokenizer.chat_template = "{{ strftime_now('%Y') }} {{ messages[0].content }}"
    assert model.tokenizer.decode(model.encode(["Hi"], chat_template=True)[0]) == "2024 Hi"
    model.tokenizer.chat_template = None
    with pytest.raises(UserError, match="has no chat template"):
        model.encode(["Hi"], chat_template=True)


def test_the_last_token_is_the_texts_own(copy):
    tokenizer = tiny_tokenizer()
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 1)]
    )
    tokenizer.save_pretrained(copy)
    model = open_model(copy)
    assert model.tokenizer("Hi")["input_ids"][-1] == 1
    assert model.tokenizer.batch_decode(model.encode(["Hi", "Hi</s>"], control_tokens=True)) == [
        "<s>Hi",
        "<s>Hi</s>",
    ]


def test_shortening_keeps_whole_characters_of_the_opening(model):
    assert open_model(SMALL_MODEL).shorten("One two three four", 2) == "One two"
    assert model.shorten("short ", 6) == "short "
    assert [model.shorten("a日本", limit) for limit in (3, 4, 6, 7)] == ["a", "a日", "a日", "a日本"]
