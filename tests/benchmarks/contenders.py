"""Times one way to extract: given a folder, it reads job.json there and writes beside it.

Each way has a process of its own, and the peers an environment of their own, so each imports what it needs.
Every timing runs from texts to an array of shape (texts, layers, hidden).
"""

import json
import sys
import time
from operator import itemgetter
from pathlib import Path

import numpy as np
import torch

from tests.benchmarks.memory import peak_bytes


def prefix_tree(name, dtype, device, layers):
    import repeng_nb

    model = repeng_nb.load_model(name, dtype, device)
    return lambda texts, batch_size: repeng_nb.extract(model, texts, layers)


def into_the_cache(name, dtype, device, layers):
    from repeng_nb.activations import fill_cache, load_model

    model = load_model(name, dtype, device)
    return lambda texts, batch_size: fill_cache(model, model.encode(texts), layers).rows_computed


def padded_batches(name, dtype, device, layers):
    """Plain transformers at its best: sorted by length, no head, no block beyond the deepest layer."""
    from transformers import AutoModel, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="right")
    network = AutoModel.from_pretrained(name, dtype=dtype, num_hidden_layers=max(layers) + 1).to(device)
    return in_padded_batches(network, tokenizer, layers)


def in_padded_batches(network, tokenizer, layers):
    """For a network that ends at the deepest layer."""
    network.norm, device = torch.nn.Identity(), network.device

    @torch.inference_mode()
    def run_sorted(texts, batch_size):
        rows = []
        for start in range(0, len(texts), batch_size):
            batch = tokenizer(texts[start : start + batch_size], padding=True, return_tensors="pt")
            # Padding on the right needs no mask, and attention is faster without one.
            states = network(
                batch.input_ids.to(device), output_hidden_states=True, use_cache=False
            ).hidden_states
            last = torch.arange(len(batch.input_ids)), batch.attention_mask.sum(dim=1) - 1
            rows.append(torch.stack([states[layer + 1][last] for layer in layers], dim=1))
        return torch.cat(rows)

    return _by_length(run_sorted, tokenizer)


def nnterp(name, dtype, device, layers):
    from nnterp import StandardizedTransformer
    from nnterp.nnsight_utils import collect_token_activations_batched

    model = StandardizedTransformer(name, dtype=getattr(torch, dtype), device_map=device)

    def run_sorted(texts, batch_size):
        return collect_token_activations_batched(model, texts, batch_size, layers).transpose(0, 1)

    return _by_length(run_sorted, model.tokenizer)


def lmprobe(name, dtype, device, layers):
    from lmprobe.extraction import ActivationExtractor

    extractor = ActivationExtractor(name, device, layers, dtype=getattr(torch, dtype))

    def run_sorted(texts, batch_size):
        rows = []
        for start in range(0, len(texts), batch_size):
            states, mask = extractor.extract_batch(texts[start : start + batch_size], layers)
            last = (mask * torch.arange(mask.shape[1], device=mask.device)).argmax(dim=1)
            rows.append(states[torch.arange(len(last)), last].unflatten(1, (len(layers), -1)))
        return torch.cat(rows)

    return _by_length(run_sorted, extractor.tokenizer)


def _by_length(run_sorted, tokenizer):
    def run(texts, batch_size):
        order = np.argsort([len(tokens) for tokens in tokenizer(texts).input_ids], kind="stable")
        return run_sorted([texts[row] for row in order], batch_size).float().cpu().numpy()[np.argsort(order)]

    return run


def timed(run, texts, batch_size):
    start = time.perf_counter()
    result = run(texts, batch_size)
    return time.perf_counter() - start, batch_size, result


def main(folder):
    job = json.loads((folder / "job.json").read_bytes())
    torch.set_num_threads(job["threads"])
    ways = {way.__name__: way for way in (prefix_tree, into_the_cache, padded_batches, nnterp, lmprobe)}
    run = ways[job["way"]](job["model"], job["dtype"], job["device"], job["layers"])
    run(["The first pass is slow, and is not timed.", "Nor is this one."], 2)
    best = []
    for index, (texts, batch_sizes) in enumerate(job["trials"]):
        runs = [timed(run, texts, size) for size in batch_sizes]
        if len(runs) > 1:  # the winner once more, now that kernels for its shapes are compiled
            runs.append(timed(run, texts, min(runs, key=itemgetter(0))[1]))
        seconds, batch_size, result = min(runs, key=itemgetter(0))
        best.append([seconds, batch_size])
        np.save(folder / f"{index}.npy", result)
    (folder / "result.json").write_text(json.dumps({"best": best, "peak_bytes": peak_bytes()}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
