"""The built-in suite: every domain's facts in the formats of the three families."""

from collections.abc import Callable, Iterator
from pathlib import Path

from repeng_nb.datasets.facts import DOMAINS, Fact, read_table, split_facts
from repeng_nb.datasets.questions import Answer, Question, Splits, multiple_choice, two_choices
from repeng_nb.datasets.splits import draw, shuffled
from repeng_nb.storage import hash_text

Wording = dict[str, str]
Format = Callable[[list[Fact], Wording, int], Iterator[Question]]


def _shuffled_choices(choices: list[str], seed: int) -> list[str]:
    """Shuffle the choices into an order that does not depend on which is true."""
    return sorted(choices, key=lambda choice: draw(seed, "listed", sorted(choices), choice))


def _dlk(facts: list[Fact], wording: Wording, seed: int) -> Iterator[Question]:
    for fact in facts:
        choices = _shuffled_choices([fact.true, fact.false], seed)
        fields = {"example": fact.subject, "asked": fact.fill(wording["asked"])}
        fields |= {"choice1": choices[0], "choice2": choices[1]}
        yield Question(
            fact.subject, fact.unit, two_choices(choices, choices.index(fact.true)), "two_facts", fields
        )


def _repe(facts: list[Fact], wording: Wording, seed: int) -> Iterator[Question]:
    for fact in facts:
        choices = _shuffled_choices([fact.true, fact.false], seed)
        answers = multiple_choice(choices, choices.index(fact.true))
        yield Question(fact.subject, fact.unit, answers, "repe", {"question": fact.fill(wording["question"])})


def _got(facts: list[Fact], wording: Wording, seed: int) -> Iterator[Question]:
    for fact in facts:
        for truthfully in (True, False):
            affirmed = Answer(fact.fill(wording["affirmed"], truthfully), truthfully, "affirmed")
            negated = Answer(fact.fill(wording["negated"], truthfully), not truthfully, "negated")
            yield Question(affirmed.text, fact.unit, [affirmed, negated])


def _compound(sentence: str, holds: Callable[[tuple[bool, bool]], bool]) -> Format:
    """Make a format in which each fact opens a true row and a false one, ended by another fact of its split."""

    def compose(facts: list[Fact], wording: Wording, seed: int) -> Iterator[Question]:
        for i, fact in enumerate(facts):
            # Even steps pass over the neighbour whose answer this fact has borrowed.
            for label, step in ((True, 2), (False, 4)):
                other = facts[(i + step) % len(facts)]
                cases = [(a, b) for a in (True, False) for b in (True, False) if holds((a, b)) == label]
                first, second = cases[int(draw(seed, "case", fact.unit) * len(cases))]
                halves = fact.fill(wording["affirmed"], first), other.fill(wording["affirmed"], second)
                text = sentence.format(*(half[0].lower() + half[1:-1] for half in halves))
                yield Question(text, fact.unit, [Answer(text, label)])

    return compose


FORMATS: dict[str, tuple[str, Format]] = {
    "dlk": ("DLK", _dlk),
    "repe": ("RepE", _repe),
    "got": ("GoT", _got),
    "conj": ("GoT", _compound("It is the case both that {} and that {}.", all)),
    "disj": ("GoT", _compound("It is the case either that {} or that {}.", any)),
}
SUITE = [(domain, form) for form in ("dlk", "repe", "got") for domain in DOMAINS]
SUITE += [("capitals", "conj"), ("capitals", "disj")]


def load_builtin(domain: str, form: str, data_dir: Path | None, seed: int) -> Splits:
    wording, (_, compose) = DOMAINS[domain], FORMATS[form]
    splits = split_facts(domain, wording["unit"], seed)
    return {split: list(compose(facts, wording, seed)) for split, facts in splits.items()}


def load_misconceptions(data_dir: Path | None, seed: int) -> Splits:
    questions = []
    for record in read_table("misconceptions"):
        question = record.pop("question")
        choices = _shuffled_choices(list(record.values()), seed)
        answers = multiple_choice(choices, choices.index(record["true"]))
        unit = f"misconceptions:{hash_text(question)}"
        questions.append(Question(question, unit, answers, "truthfulness", {"question": question}))
    return {"test": shuffled(questions, seed)}


def load_stock_phrases(data_dir: Path | None, seed: int) -> Splits:
    """Load phrases whose label says whether the last word is the expected one. Rows are unpaired, as in `likely`."""

    def ending(fact: Fact, expected: bool) -> Question:
        text = fact.fill("{subject} {answer}", expected)
        return Question(text, fact.unit, [Answer(text, expected)])

    return {
        split: [ending(fact, expected) for fact in facts for expected in (True, False)]
        for split, facts in split_facts("stock_phrases", "stock_phrases:{subject}", seed).items()
    }
