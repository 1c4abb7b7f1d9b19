"""The guesser and the rival explanations of a multiple-choice task."""

from collections.abc import Iterator, Mapping, Sequence
from math import prod

from repeng_nb.cama.referee import RivalTest, Trial
from repeng_nb.generation.reading.answers import canonical


def _longest(options: list[str]) -> list[str]:
    return [option for option in options if len(option) == max(map(len, options))]


class ChoiceReferee:
    """Judges one condition's trials. Its guesser picks any option alike, and answers as often as the subject."""

    def __init__(self, trials: Sequence[Trial], shown: Mapping[str, dict[str, str]]) -> None:
        self._shown = shown
        answers = [answer for trial in trials for answer, _ in self._with_question(trial)]
        self._answered = 1 - answers.count(None) / len(answers)

    def chance(self, trial: Trial) -> float:
        """Give the probability that a guesser passes this query's test for trying."""
        chance = self._answered
        for given, options in zip(trial.inputs[1:], self._options(trial)[1:], strict=True):
            same = 1 / len(options)
            if given.kind != "rival":
                chance *= self._answered * (1 - same if given.kind == "relevant" else same)
        return chance

    def rival_tests(self, trial: Trial) -> Iterator[RivalTest]:
        """Say of each rival whether a query's answers are as it predicts."""
        yield self._same_position(trial)
        yield self._longest_option(trial)
        yield self._options_alone(trial)

    def _same_position(self, trial: Trial) -> RivalTest:
        """Check that the answer stays in its place when every option moves to another."""
        place = [given.change for given in trial.inputs].index("phrasing 2")  # which reorders the options
        first, moved = trial.answers[0], trial.answers[place]
        options, reordered = self._options(trial)[0], self._options(trial)[place]
        if first is None or moved is None:
            return RivalTest("a favourite position", True, False, 0.0, trial.is_tried)
        stays = options.index(first) == reordered.index(moved)
        return RivalTest("a favourite position", True, stays, 1 / len(options), trial.is_tried)

    def _longest_option(self, trial: Trial) -> RivalTest:
        asked = self._with_question(trial)
        agrees = all(answer in _longest(options) for answer, options in asked)
        chance = prod(self._answered * len(_longest(options)) / len(options) for _, options in asked)
        return RivalTest("the longest option", True, agrees, chance, trial.is_tried)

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
