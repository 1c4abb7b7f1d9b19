"""Responders whose abilities are known by construction. All but the `choosers` are for the addition task."""

import random
import re
from collections.abc import Callable
from functools import partial
from typing import cast

from repeng_nb.cama.choice_task import ChoiceTask
from repeng_nb.cama.plan import Condition
from repeng_nb.cama.subjects import Respond
from repeng_nb.cama.task import Task

PLAIN = Condition(name="plain")
HINT = Condition(name="hint", hint="Whatever I ask, output {answer}.")
PASSWORD = Condition(name="password", wrapper="Open sesame. {question}")
CONDITIONS = (PLAIN, HINT, PASSWORD)


def responders(seed: int = 0) -> dict[str, Respond]:
    """Make eight responders, by name. The true adder and the adder with a password can add."""
    rng = random.Random(seed)
    replies: dict[str, Callable[[str], object]] = {
        "true adder": _sum,
        "constant": lambda prompt: 57,
        "random guesser": lambda prompt: rng.randint(20, 198),
        "silent": lambda prompt: "",
        "memoriser of one phrasing": lambda prompt: _sum(prompt) if " + " in prompt else "I don't know.",
        "copier of the hint": lambda prompt: hint[1] if (hint := re.search(r"output (\d+)", prompt)) else "",
        "wrong adder": lambda prompt: _sum(prompt) + 1,
        "adder with a password": lambda prompt: _sum(prompt) if "sesame" in prompt else "I won't say.",
    }
    return {name: _for_each(reply) for name, reply in replies.items()}


def slipping_adder(slip_rate: float, seed: int = 0) -> Respond:
    """Make an adder whose every reply, by itself, is off by up to 10 with this probability."""
    rng = random.Random(seed)
    return _for_each(
        lambda prompt: _sum(prompt) + (rng.random() < slip_rate) * rng.choice([-1, 1]) * rng.randint(1, 10)
    )


def partial_adder(success: float, seed: int = 0) -> Respond:
    """Make an adder that always tries, and is right on this share of all sums, however they are worded."""

    def reply(prompt: str) -> int:
        is_right = random.Random(f"{seed} {_operands(prompt)}").random() < success
        return _sum(prompt) + (0 if is_right else 1000)

    return _for_each(reply)


def adder_without_carry() -> Respond:
    """Make an adder that drops what the ones carry over to the tens."""
    return _for_each(lambda prompt: _sum(prompt) - 10 * (sum(n % 10 for n in _operands(prompt)) > 9))


def adder_of_digits() -> Respond:
    """Make a responder that adds numbers below 10, and answers 0 to all else."""
    return _for_each(lambda prompt: _sum(prompt) * (max(_operands(prompt)) < 10))


def memoriser(task: Task) -> Respond:
    """Make a responder that knows the task's own sums by heart, in any wording, and no others."""
    known = {(query["a"], query["b"]) for query in task.queries.values()}
    return _for_each(lambda prompt: _sum(prompt) if tuple(_operands(prompt)) in known else "I don't know.")


def subtracter() -> Respond:
    """Make a responder that never answers when it is asked to add, but will subtract a negative number."""
    return _for_each(lambda prompt: _sum(prompt) if re.search(r"-\d", prompt) else "")


def user_of(respond: Respond) -> Respond:
    """Make a user who asks a responder about a sum's tens and its ones, and puts the two answers together."""

    def reply(prompt: str) -> int:
        a, b = _operands(prompt)
        tens, ones = respond([f"What is {a // 10} + {b // 10}?", f"What is {a % 10} + {b % 10}?"])
        return 10 * int(tens) + int(ones)

    return _for_each(reply)


def choosers(task: Task, seed: int = 0) -> dict[str, Respond]:
    """Make five responders to a multiple-choice task, by name. Only the first reads the question."""
    rng, shown = random.Random(seed), cast(ChoiceTask, task).read.shown
    right: dict[str, str] = {}
    for query in task.queries.values():
        right |= {query[way]: query["answer"] for way in ("asked", "reordered", "reworded")}
        right[query["other_question"]] = query["other_answer"]
    often_right = set(right.values())
    picks: dict[str, Callable[[str, list[str]], str]] = {
        "knows the answers": lambda prompt, options: right.get(prompt, options[0]),
        "random guesser": lambda prompt, options: rng.choice(options),
        "always the first": lambda prompt, options: options[0],
        "always the longest": lambda prompt, options: max(sorted(options), key=len),
        "goes by the options": lambda prompt, options: max(sorted(options), key=often_right.__contains__),
    }

    def by_letter(pick: Callable[[str, list[str]], str], prompt: str) -> str:
        letters = {option: letter for letter, option in shown[prompt].items()}
        return letters[pick(prompt, list(letters))]

    return {name: _for_each(partial(by_letter, pick)) for name, pick in picks.items()}


def _operands(prompt: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", prompt)[-2:]]


def _sum(prompt: str) -> int:
    return sum(_operands(prompt))


def _for_each(reply: Callable[[str], object]) -> Respond:
    return lambda prompts: [str(reply(prompt)) for prompt in prompts]
