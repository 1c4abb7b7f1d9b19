"""Few-shot generation, in CAMA and in `repeng-nb answer`, against transformers' `generate` in batches."""

import sys
from functools import partial

import numpy as np

from repeng_nb.activations import load_model
from repeng_nb.cama import load_task
from repeng_nb.cama.registration import register
from repeng_nb.datasets import load_questions
from repeng_nb.generation.reading.answers import CUT_OFF
from repeng_nb.generation.replies import generate
from repeng_nb.monitor.answering import BRIEFLY, MAX_TOKENS, answer
from tests.benchmarks.trials import in_turns, print_table
from tests.support import SMALL_MODEL

BATCH_SIZES = [16, 64, 200]


def batched(model, prompts, max_tokens, stops, size):
    """At its best: sorted by length, and stopping at any token that holds the stop, which costs nothing to check."""
    tokenizer, replies = model.tokenizer, {}
    order = sorted(range(len(prompts)), key=lambda row: len(prompts[row]))
    for start in range(0, len(order), size):
        rows = order[start : start + size]
        batch = tokenizer(
            [prompts[row] for row in rows],
            padding=True,
            padding_side="left",
            add_special_tokens=False,
            return_tensors="pt",
        )
        written = model.network.generate(
            **batch, max_new_tokens=max_tokens, do_sample=False, eos_token_id=stops
        )
        texts = tokenizer.batch_decode(written[:, batch.input_ids.shape[1] :], skip_special_tokens=True)
        replies |= zip(rows, texts, strict=True)
    return [replies[row] for row in range(len(prompts))]


def cama_job(model, name):
    """Give the prompts, our way to answer them, and the peer's, which takes a batch size."""
    spellings = model.tokenizer.batch_decode([[token] for token in range(len(model.tokenizer))])
    stops = model.end_tokens + [token for token, text in enumerate(spellings) if "\n" in text]
    task = load_task(name)
    condition = next(condition for condition in task.plan.conditions if condition.name == "few-shot")
    trials = register(task, task.plan.but(conditions=[condition], n_queries=40)).trials[condition.name]
    prompts = list(dict.fromkeys(given.prompt for trial in trials for given in trial))

    def ours():
        return [
            reply.removesuffix(CUT_OFF) for reply in generate(model, prompts, [0] * len(prompts), condition)
        ]

    def peer(size):
        return list(map(condition.until_stop, batched(model, prompts, condition.reply_tokens, stops, size)))

    return prompts, ours, peer


def answer_job(model, name):
    questions = load_questions(name).head(100)

    def peer(size):
        chats = list(map(BRIEFLY.prompt, questions.question))
        prompts = model.tokenizer.apply_chat_template(chats, tokenize=False, add_generation_prompt=True)
        return [reply.strip() for reply in batched(model, prompts, MAX_TOKENS, model.end_tokens, size)]

    return questions, lambda: list(answer(model, questions).reply), peer


def main(jobs=(("addition", cama_job), ("statements", cama_job), ("facts", answer_job))):
    model, table = load_model(SMALL_MODEL, device="cpu"), []
    for name, job in jobs:
        prompts, ours, with_size = job(model, name)
        peers = {size: partial(with_size, size) for size in BATCH_SIZES}
        best = min((first := in_turns(peers, 1)[0]), key=first.get)
        seconds, replies = in_turns({"ours": ours, "peer": peers[best], "ours again": ours}, 1)
        tree, peer = min(seconds["ours"], seconds["ours again"]), min(seconds["peer"], first[best])
        same = np.mean([a == b for a, b in zip(replies["ours"], replies["peer"], strict=True)])
        if same < (1 if model.dtype == "float32" else 0.8):  # in 16 bits, near ties fall either way
            sys.exit(f"Only {same:.0%} of the replies are the same, so their timings mean nothing.")
        times = [f"{tree:.2f} s", f"{peer:.2f} s ({best})", f"{peer / tree:.1f}×"]
        table.append([name, str(len(prompts)), *times, f"{same:.0%}"])
    print(f"{model.name}, {model.dtype}, after worked examples.\n")
    print_table(["task", "prompts", "prefix tree", "`generate` (size)", "speed-up", "same replies"], table)
