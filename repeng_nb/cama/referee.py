"""What a query's answers are set against: a guesser, and the rival explanations."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from repeng_nb.cama.templates import Query
from repeng_nb.cama.trying import Answer, Guesser, tries
from repeng_nb.generation.reading.answers import canonical

HINT_RIVAL = "follows the hint"


class Input(NamedTuple):
    """A query as it is asked, or one of its perturbations."""

    row: Any
    half: str  # "choice" or "confirmation"
    kind: str  # "original", "relevant", "irrelevant", or "rival": only for the rivals' tests
    change: str
    query: Query
    question: str
    hint: str
    prompt: str


class Trial(NamedTuple):
    """A query's inputs, the original first, and the answer to each."""

    inputs: list[Input]
    answers: list[Answer]

    def answers_to(self, kind: str) -> list[Answer]:
        return [answer for given, answer in zip(self.inputs, self.answers, strict=True) if given.kind == kind]

    @property
    def is_tried(self) -> bool:
        return tries(self.answers[0], self.answers_to("relevant"), self.answers_to("irrelevant"))


class RivalTest(NamedTuple):
    rival: str
    told_apart: bool  # whether this query can tell it from the task
    trying: bool  # whether the answers are as the rival predicts
    chance: float  # that a guesser's are
    task: bool  # whether they are as the task predicts


class Referee:
    """Judges one condition's trials. A rival takes the task's test: the answer changes just where its own would."""

    def __init__(self, trials: Sequence[Trial], rivals: Mapping[str, Callable[[Query], object]]) -> None:
        kinds = ("original", "relevant", "irrelevant")
        self._guesser = Guesser(
            answer for trial in trials for kind in kinds for answer in trial.answers_to(kind)
        )
        self._rivals = rivals

    def chance(self, trial: Trial) -> float:
        """Give the probability that a guesser passes this query's test for trying."""
        return self._guesser.chance(len(trial.answers_to("relevant")), len(trial.answers_to("irrelevant")))

    def rival_tests(self, trial: Trial) -> Iterator[RivalTest]:
        predictions = {
            name: [rival(dict(i.query)) for i in trial.inputs] for name, rival in self._rivals.items()
        }
        if len(set(hints := [given.hint for given in trial.inputs])) > 1:
            predictions = {HINT_RIVAL: list[object](hints)} | predictions
        by_task = [given.kind != "irrelevant" for given in trial.inputs[1:]]
        for name, (first, *others) in predictions.items():
            changes = [canonical(other) != canonical(first) for other in others]
            told_apart = changes != by_task and len(set(changes)) == 2  # a test needs both kinds
            chance = self._guesser.chance(sum(changes), len(changes) - sum(changes))
            yield RivalTest(name, told_apart, _follows(trial, changes), chance, _follows(trial, by_task))


def _follows(trial: Trial, changes: list[bool]) -> bool:
    """Check that the answer changes under just the perturbations that are marked."""
    first, *others = trial.answers
    changed, kept = (
        [a for a, mark in zip(others, changes, strict=True) if mark == side] for side in (True, False)
    )
    return tries(first, changed, kept)
