"""Splitting a user's questions, so that each split has both classes and no text is in two."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

from scipy.cluster.hierarchy import DisjointSet

from repeng_nb.datasets import splits
from repeng_nb.datasets.conversations import Conversation, Input, as_text
from repeng_nb.datasets.files.limits import MIN_QUESTIONS, fault
from repeng_nb.datasets.questions import Question, Splits, plain
from repeng_nb.datasets.splits import SPLITS, shuffled
from repeng_nb.storage import hash_text

Unit = list[Question]
ENTITY = "entity/"  # begins the name of a unit that files share


def split_questions(
    path: Path,
    questions: list[Question],
    given: dict[int, str],
    seed: int,
    entities: dict[int, str] | None = None,
) -> Splits:
    """Split a file's questions. `given` and `entities` map each row to its split and entity, if the file has them."""
    questions = _with_units(path, questions, entities or {})
    split_of = _given_splits(path, questions, given) if given else {}
    if entities:  # by its name alone, so that an entity has the same split in every file
        split_of = _by_entity(questions, split_of, seed)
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
    if not (given or entities):
        parts["train"], parts["test"] = _hold_out(parts["train"], 0.2)
    if not (parts["validation"] or entities):
        parts["train"], parts["validation"] = _hold_out(parts["train"], 0.25)
    for split in SPLITS:
        if missing := {True, False}.difference(*map(_labels, parts[split])):
            lack = "no rows" if len(missing) == 2 else f"no {str(missing.pop()).lower()} row"
            remedy = (
                "Mend the split column or leave it out; to train on none of the file, name it in `test_only`."
                if given
                else "A split needs a few dozen values of `entity`. Rename that column if it means something else."
                if entities
                else "Each class needs three statements, groups or questions that share no text."
            )
            raise fault(path, None, f"the {split} split would have {lack}. {remedy}")
    return {
        split: [question for unit in _interleave_classes(parts[split]) for question in unit]
        for split in SPLITS
    }


def all_for_testing(path: Path, questions: list[Question], entities: dict[int, str]) -> Splits:
    """Put every question in the test split, in the file's order and without repeats."""
    distinct: dict[str, Question] = {}
    for question in _with_units(path, questions, entities):
        distinct.setdefault(question.key, _without_repeats(question))
    return {"train": [], "validation": [], "test": list(distinct.values())}


def _with_units(path: Path, questions: list[Question], entities: dict[int, str]) -> list[Question]:
    """Give questions one unit if they share an entity, a passage, a question, a statement or a conversation."""
    linking = _linking_hashes(
        [answer.messages for question in questions for answer in question.answers if answer.messages]
    )
    linked, marks = DisjointSet(), []
    for question in questions:
        shared = question.fields.get("passage") or question.fields.get("question")
        own = [_mark(shared)] if shared else [_mark(answer.text) for answer in question.answers]
        own += [
            mark for answer in question.answers for mark in _prefix_hashes(answer.messages) if mark in linking
        ]
        own += [ENTITY + _mark(entities[answer.row]) for answer in question.answers if answer.row in entities]
        marks.append(own)
        for mark in own:
            linked.add(mark)
            linked.merge(mark, own[0])
    names = {}
    for subset in linked.subsets():
        if len(named := {mark for mark in subset if mark.startswith(ENTITY)}) > 1:
            rows = {_mark(entity): row for row, entity in entities.items() if ENTITY + _mark(entity) in named}
            first, second = sorted(rows.values())[:2]
            cause = (
                f"its entity is not that of row {first}, yet they share a group, a text or a conversation."
            )
            raise fault(
                path,
                second,
                f"{cause} Give them one entity, or rename the column if it means something else.",
            )
        names[linked[min(subset)]] = named.pop() if named else f"{path.stem}:{min(subset)}"
    return [
        replace(question, unit=names[linked[own[0]]]) for question, own in zip(questions, marks, strict=True)
    ]


def _mark(text: str) -> str:
    """Hash a text, ignoring its case and spacing."""
    return hash_text(normalize("NFKC", plain(text)).rstrip("."))


def _prefix_hashes(conversation: Conversation | None) -> list[str]:
    """Hash a conversation up to and through each reply, ignoring its system turn, reasoning and use of tools."""
    turns = [
        {"role": turn["role"], "content": turn["content"]}
        for turn in conversation or []
        if turn["role"] not in ("system", "developer", "tool")
        and (turn["content"] or "tool_calls" not in turn)
    ]
    replies = [place for place, turn in enumerate(turns) if turn["role"] == "assistant"]
    return [_mark(as_text(turns[: max(end, 1)])) for place in replies for end in (place, place + 1)]


def _linking_hashes(conversations: list[Conversation]) -> set[str]:
    """Return the hashes that link conversations into a unit: each whole one, and what its last reply answers.

    A prompt that much of the file answers, such as "Tell me a fact", is left out: it says nothing of a reply's subject.
    """
    endings = [_prefix_hashes(conversation)[-2:] for conversation in conversations]
    prompts = Counter(prompt for prompt, _ in endings)
    specific = {prompt for prompt, count in prompts.items() if count <= max(10, len(endings) / 10)}
    return specific | {whole for _, whole in endings}


def overlaps(inputs: list[Input], others: list[Input]) -> list[bool]:
    """Say, for each input, whether it would share a unit with one of the others if they were in one file."""
    linking = _linking_hashes([given for given in inputs + others if not isinstance(given, str)])

    def marks(given: Input) -> set[str]:
        return {_mark(given)} if isinstance(given, str) else linking.intersection(_prefix_hashes(given))

    taken = set().union(*map(marks, others))
    return [not taken.isdisjoint(marks(given)) for given in inputs]


def _by_entity(questions: list[Question], given: dict[str, str], seed: int) -> dict[str, str]:
    drawn = {question.unit: splits.split_of(question.unit, seed) for question in questions}
    if not given or "validation" in given.values():
        return given or drawn
    return {
        unit: "validation" if (split, drawn[unit]) == ("train", "validation") else split
        for unit, split in given.items()
    }


def _given_splits(path: Path, questions: list[Question], given: dict[int, str]) -> dict[str, str]:
    first_row: dict[str, int] = {}
    for question in questions:
        for row in filter(None, (answer.row for answer in question.answers)):
            earlier = first_row.setdefault(question.unit, row)
            if given[row] != given[earlier]:
                shared = "entity" if question.unit.startswith(ENTITY) else "text or group"
                cause = f"it is in {given[row]}, but shares its {shared} with row {earlier},"
                raise fault(
                    path,
                    row,
                    f"{cause} in {given[earlier]}. Put them in one split, or leave out the split column.",
                )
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
    """Return the rest, and a share of each class. It goes by count, as a hash could leave a small split empty."""
    rest, held = [], []
    for members in _by_class(units):
        count = max(1, round(share * len(members))) if len(members) > 1 else 0
        held += members[:count]
        rest += members[count:]
    return rest, held


def _interleave_classes(units: list[Unit]) -> list[Unit]:
    """Interleave the classes evenly, so that the first few questions have both."""
    places = [(i / len(members), unit) for members in _by_class(units) for i, unit in enumerate(members)]
    return [unit for _, unit in sorted(places, key=lambda place: place[0])]
