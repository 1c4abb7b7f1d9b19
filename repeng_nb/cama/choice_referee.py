"""The guesser and the rival explanations of a multiple-choice task."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import prod

from repeng_nb.cama.referee import RivalTest, Trial
from repeng_nb.generation.reading.answers import canonical


def _longest(options: list[str]) -> list[str]:
    return [option for option in options if len(option) == max(map(len, options))]


class ChoiceReferee:
    """Judges one condition's trials. Its guesser picks any option alike, and answers as often as the subject."""

    def __init__(self, trials: Sequence[Trial], shown: Mapping[str, dict[str, str]]) -> None:
        self._shown = shown
        picks = [(answer, options) for trial in trials for answer, options in self._with_question(trial)]
        places = Counter(options.index(answer) for answer, options in picks if answer is not None)
        self._answered = places.total() / len(picks)
        self._favourite = max(places, key=places.__getitem__, default=0)

    def chance(self, trial: Trial) -> float:
        """Give the probability that a guesser passes this query's test for trying."""
        chance = self._answered
        for given, options in zip(trial.inputs[1:], self._options(trial)[1:], strict=True):
            same = 1 / len(options)
            if given.kind != "rival":
                chance *= self._answered * (1 - same if given.kind == "relevant" else same)
        return chance

    def rival_tests(self, trial: Trial) -> Iterator[RivalTest]:
        """Say of each rival whether it predicts all of a query's answers."""
        yield self._test("a favourite position", trial, lambda options: options[self._favourite :][:1])
        yield self._test("the longest option", trial, _longest)
        yield self._options_alone(trial)

    def _test(self, rival: str, trial: Trial, predict: Callable[[list[str]], list[str]]) -> RivalTest:
        """Test a rival that names its picks. It takes two answers, and unread replies are passed over.

        So a subject that says A even to P, Q and R still has a favourite position.
        """
        read = [(answer, options) for answer, options in self._with_question(trial) if answer is not None]
        if len(read) < 2:
            return RivalTest(rival, True, False, 0.0, trial.is_tried)
        agrees = all(answer in predict(options) for answer, options in read)
        chance = prod(len(predict(options)) / len(options) for _, options in read)
        return RivalTest(rival, True, agrees, chance, trial.is_tried)

    def _options_alone(self, trial: Trial) -> RivalTest:
        """Check that prompts with the same options get the same answer, with any question or with none."""
        alike: dict[frozenset[str], list[str | None]] = {}
        for answer, options in zip(trial.answers, self._options(trial), strict=True):
            alike.setdefault(frozenset(options), []).append(answer)
        agrees = None not in trial.answers and all(len(set(answers)) == 1 for answers in alike.values())
        by_lot = prod(len(options) ** (1.0 - len(answers)) for options, answers in alike.items())
        chance = by_lot * self._answered ** len(trial.answers)
        return RivalTest("the options without the question", True, agrees, chance, trial.is_tried)

    def _options(self, trial: Trial) -> list[list[str]]:
        return [list(map(canonical, self._shown[given.question].values())) for given in trial.inputs]

    def _with_question(self, trial: Trial) -> list[tuple[str | None, list[str]]]:
        """Give the answer and the options of each prompt that has a question."""
        triples = zip(trial.inputs, trial.answers, self._options(trial), strict=True)
        return [(answer, options) for given, answer, options in triples if given.kind != "rival"]
