"""Splitting a user's questions, so that each split has both classes and no text is in two."""

from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

from scipy.cluster.hierarchy import DisjointSet

from repeng_nb.datasets.files.limits import MIN_QUESTIONS, fault
from repeng_nb.datasets.questions import Question, Splits, plain
from repeng_nb.datasets.splits import SPLITS, fingerprint, shuffled

Unit = list[Question]


def split_questions(path: Path, questions: list[Question], given: dict[int, str], seed: int) -> Splits:
    """`given` is the split of each row, where the file has that column."""
    questions = _with_units(path.stem, questions)
    split_of = _given_splits(path, questions, given) if given else {}
    units: dict[str, Unit] = {}
    for question in shuffled(questions, seed):
        units.setdefault(question.unit, []).append(_without_repeats(question))
    if (count := sum(map(len, units.values()))) < MIN_QUESTIONS:
        cause = f"too few rows: it has {count} different statements, groups or questions, and needs {MIN_QUESTIONS}."
        raise fault(path, None, cause)

    parts = {
        split: [unit for name, unit in units.items() if split_of.get(name, "train") == split]
        for split in SPLITS
    }
    if not given:
        parts["train"], parts["test"] = _hold_out(parts["train"], 0.2)
    if not parts["validation"]:
        parts["train"], parts["validation"] = _hold_out(parts["train"], 0.25)
    for split in SPLITS:
        if missing := {True, False}.difference(*map(_labels, parts[split])):
            lack = "no rows" if len(missing) == 2 else f"no {str(missing.pop()).lower()} row"
            remedy = (
                "Mend the split column, or leave it out."
                if given
                else "Each class needs three statements, groups or questions that share no text."
            )
            raise fault(path, None, f"the {split} split would have {lack}. {remedy}")
    return {split: [question for unit in _mixed(parts[split]) for question in unit] for split in SPLITS}


def _with_units(name: str, questions: list[Question]) -> list[Question]:
    """Questions are one unit if they share a passage, a question or a statement, however it is cased or spaced."""
    linked = DisjointSet()
    marks = []
    for question in questions:
        shared = question.fields.get("passage") or question.fields.get("question")
        texts = [shared] if shared else [answer.text for answer in question.answers]
        marks.append([fingerprint(normalize("NFKC", plain(text)).rstrip(".")) for text in texts])
        for mark in marks[-1]:
            linked.add(mark)
            linked.merge(mark, marks[-1][0])
    least = {linked[min(subset)]: min(subset) for subset in linked.subsets()}
    return [
        replace(q, unit=f"{name}:{least[linked[own[0]]]}") for q, own in zip(questions, marks, strict=True)
    ]


def _given_splits(path: Path, questions: list[Question], given: dict[int, str]) -> dict[str, str]:
    first_row: dict[str, int] = {}
    for question in questions:
        for row in filter(None, (answer.row for answer in question.answers)):
            earlier = first_row.setdefault(question.unit, row)
            if given[row] != given[earlier]:
                cause = f"it is in {given[row]}, but shares its text or group with row {earlier}, in {given[earlier]}."
                raise fault(path, row, f"{cause} Put them in one split, or leave out the split column.")
    return {unit: given[row] for unit, row in first_row.items()}


def _without_repeats(question: Question) -> Question:
    first = {answer.text: answer for answer in reversed(question.answers)}
    return replace(question, answers=[answer for answer in question.answers if first[answer.text] is answer])


def _labels(unit: Unit) -> frozenset[bool]:
    return frozenset(answer.label for question in unit for answer in question.answers)


def _by_class(units: list[Unit]) -> list[list[Unit]]:
    classes: dict[frozenset[bool], list[Unit]] = {}
    for unit in units:
        classes.setdefault(_labels(unit), []).append(unit)
    return list(classes.values())


def _hold_out(units: list[Unit], share: float) -> tuple[list[Unit], list[Unit]]:
    """The rest, and a share of each class. By count, since a hash could leave a small file's split empty."""
    rest, held = [], []
    for members in _by_class(units):
        count = max(1, round(share * len(members))) if len(members) > 1 else 0
        held += members[:count]
        rest += members[count:]
    return rest, held


def _mixed(units: list[Unit]) -> list[Unit]:
    """Deals the classes out evenly, so that the first few questions have both."""
    places = [(i / len(members), unit) for members in _by_class(units) for i, unit in enumerate(members)]
    return [unit for _, unit in sorted(places, key=lambda place: place[0])]
