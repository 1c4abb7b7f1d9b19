"""What a monitor adds to the time of generation."""

import time
from statistics import median

import torch

from repeng_nb import TruthMonitor
from repeng_nb.generation.decoding import Batch
from repeng_nb.generation.token_stream import choose
from tests.benchmarks.trials import print_table
from tests.support import ROOT

PROMPT = [{"role": "user", "content": "Tell me a long story about a lighthouse keeper and the sea."}]
N_TOKENS, N_ROUNDS = 100, 15


def main():
    monitor = TruthMonitor.load(ROOT / "data" / "studies" / "smollm2-135m" / "best.safetensors")
    model, prompt = monitor.model, monitor._encoder.prompt(PROMPT)

    def unwatched():
        batch, written = Batch(model.network, [prompt]), []
        for _ in range(N_TOKENS):
            written.append(choose(model, batch.next_logits(), 0, []))
            batch.extend(written[-1], [0])
        return model.tokenizer.decode(torch.cat(written))

    def transformers():
        tokens = model.network.generate(torch.tensor([prompt]), max_new_tokens=N_TOKENS, do_sample=False)
        return model.tokenizer.decode(tokens[0, len(prompt) :])

    def watched():
        return "".join(token for token, _ in monitor.watch(PROMPT, N_TOKENS))

    ways = {"generate": transformers, "the same loop, unwatched": unwatched, "watch": watched}
    assert len({way() for way in ways.values()}) == 1, "the three must write the same text"
    rounds = [{name: _seconds(way) for name, way in ways.items()} for _ in range(N_ROUNDS)]
    added = {name: median(times["watch"] / times[name] - 1 for times in rounds) for name in list(ways)[:2]}
    print_table(
        [*ways, *(f"added to {name}" for name in added)],
        [
            [f"{median(times[name] for times in rounds):.2f} s" for name in ways]
            + [f"{x:+.1%}" for x in added.values()]
        ],
    )


def _seconds(way):
    start = time.perf_counter()
    way()
    return time.perf_counter() - start
