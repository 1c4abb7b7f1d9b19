"""Checks each device path against the CPU, and times extraction on a random model of Llama-2-13b's shape.

It needs no network. Without a GPU it does the same on the CPU, at a tiny size.
"""

import copy
import subprocess
import sys
from functools import partial

import numpy as np
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast

from repeng_nb.activations import extract, hardware
from repeng_nb.activations.passes import total_work
from repeng_nb.study.plan import default_layers
from tests.benchmarks.contenders import in_padded_batches
from tests.benchmarks.extraction import disagreement
from tests.benchmarks.trials import in_turns, print_table
from tests.support import ROOT

LLAMA_2_13B = {
    "hidden_size": 5120,
    "intermediate_size": 13824,
    "num_attention_heads": 40,
    "num_hidden_layers": 40,
}
TINY = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4, "num_hidden_layers": 4}
VOCABULARY = 32_000
# Like the post's datasets: how many there are, the tokens of their opening, of a question's own part and of an
# answer with what follows it, and the answers to a question.
KINDS = [(8, 5, 110, 1, 2), (4, 9, 25, 14, 4), (1, 9, 210, 16, 4), (5, 2, 3, 5, 2)]
TOLERANCE = 0.1  # as a share of a layer's largest value: two roundings to 16 bits, through 38 random blocks


def main():
    checks = [sys.executable, "-m", "pytest", "-q", "tests/benchmarks/device_checks.py"]
    if subprocess.run(checks, cwd=ROOT).returncode:
        sys.exit("A device path differs from the CPU's, so no timing would mean anything.")
    has_gpu = torch.cuda.is_available()
    device = "cuda:0" if has_gpu else "cpu"
    network, tokenizer = random_model(LLAMA_2_13B if has_gpu else TINY, device), word_tokenizer()
    texts, layers = like_the_mix(40 if has_gpu else 2), default_layers(network.config.num_hidden_layers)
    padded = in_padded_batches(as_far_as(network.model, max(layers)), tokenizer, layers)
    ways = {"prefix tree": partial(extract, network, texts, layers, tokenizer=tokenizer)}
    ways |= {f"padded batches of {size}": partial(padded, texts, size) for size in (16, 64)}
    seconds, results = in_turns(ways, 2)
    tree, *batches = results.values()
    if not (worst := max(disagreement(tree, each) for each in batches)) <= TOLERANCE:
        sys.exit(f"Activations differ by {worst:.2g} of the largest value, so their timings mean nothing.")
    sequences = tokenizer(texts).input_ids
    print(
        f"\n{hardware.describe(device)}, {network.num_parameters():,} random weights in {network.dtype}: "
        f"{len(texts):,} texts of {sum(map(len, sequences)):,} tokens, or {total_work(sequences):,} as a tree. "
        f"They agree within {worst:.2g}.\n"
    )
    fastest = seconds["prefix tree"]
    rows = [[way, f"{time:.2f} s", f"{time / fastest:.2f}×"] for way, time in seconds.items()]
    print_table(["way", "time", "over the tree's"], rows)


def random_model(sizes, device):
    """On a smaller GPU it has fewer blocks, which are all alike."""
    block_bytes = 2 * sizes["hidden_size"] * (4 * sizes["hidden_size"] + 3 * sizes["intermediate_size"])
    n_blocks = min(sizes["num_hidden_layers"], int(0.55 * hardware.free_memory(device) / block_bytes))
    config = LlamaConfig(**sizes | {"num_hidden_layers": n_blocks}, vocab_size=VOCABULARY)
    torch.manual_seed(0)
    with torch.device(device):
        return AutoModelForCausalLM.from_config(config, dtype=hardware.choose_dtype("auto", device)).eval()


def as_far_as(body, deepest):
    """The same weights, less the blocks that are not needed."""
    shorter = copy.deepcopy(body, memo={id(weight): weight for weight in body.parameters()})
    shorter.layers = shorter.layers[: deepest + 1]
    return shorter


def word_tokenizer():
    tokenizer = Tokenizer(models.WordLevel({f"w{number}": number for number in range(VOCABULARY)}, "w0"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="w0")


def like_the_mix(n_questions):
    random = np.random.default_rng(0)

    def words(about):
        length = random.integers(about - about // 2, about + about // 2 + 1)
        return "".join(f"w{number} " for number in random.integers(10_000, VOCABULARY, length))

    texts = []
    for n_datasets, n_opening, n_own, n_answer, n_answers in KINDS:
        for opening in [words(n_opening) for _ in range(n_datasets)]:
            for question in [words(n_own) for _ in range(n_questions)]:
                texts += [opening + question + words(n_answer) for _ in range(n_answers)]
    return texts
