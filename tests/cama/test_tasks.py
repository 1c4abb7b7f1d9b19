"""Tasks, what they refuse, and their registration."""

import csv
import json
import random
import re
import subprocess
import sys

import pandas as pd
import pytest

import repeng_nb as rn
from repeng_nb import cama
from repeng_nb.cama import planted
from repeng_nb.cama.registration import register
from repeng_nb.errors import UserError
from repeng_nb.generation.reading.answers import ChoiceReader, read_number
from repeng_nb.storage import digest
from tests.support import ROOT

SUMS = pd.DataFrame([(a, b, a + b) for a in range(1, 9) for b in range(1, 6)], columns=["a", "b", "answer"])
PHRASINGS = ["What is {a} + {b}?", "Add {a} and {b}.", "Sum {a} and {b}."]
ADDER = planted.responders()["true adder"]
MANUAL = (ROOT / "book" / "manual" / "cama.md").read_text(encoding="utf-8")


def task(table=SUMS, phrasings=PHRASINGS, **arguments):
    return cama.Task.from_table(table, phrasings, **arguments)


def hash_of(made):
    return register(made, made.plan).hash


def within(tolerance):
    return lambda answer, query: abs(int(answer) - query["answer"]) <= tolerance


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"phrasings": ["{a} + {b}", "{a} plus {c}"]}, "names a missing column. Unknown column 'c'"),
        ({"phrasings": ["{a} + {b}"]}, "at least two phrasings"),
        ({"phrasings": ["{a} + {b}", "{a} + {b}"]}, "same text"),
        ({"phrasings": ["{a} + {b}", "{a} and more"]}, "whose answers differ"),
        ({"phrasings": ["{a} + {b}", "{a} + {b"]}, "stray brace"),
        ({"relevant": [{"a": "{b}", "b": "{a}"}]}, "leaves the answer of row 0 unchanged"),
        ({"relevant": [lambda query, rng: {"a": 99}]}, "leaves the answer of row 0 unchanged"),
        ({"relevant": [{"answer": "0"}]}, "not what the first phrasing asks"),
        ({"relevant": [{"c": "0"}]}, "sets a missing column"),
        ({"answer": "sum"}, "answers' column is missing"),
        ({"table": SUMS.assign(answer=1)}, "Every row has the answer '1'"),
        ({"table": SUMS.assign(b=SUMS.b.where(SUMS.index != 3))}, "Row 3 has nothing in the column 'b'"),
        ({"table": SUMS[:0]}, "empty"),
        ({"choices": [2, 3]}, "not among the choices"),
        ({"read": "("}, "not a regular expression"),
        ({"treshold": 0.9}, "Did you mean 'threshold'"),
        ({"threshold": 80}, "threshold: Input should be less than 1"),
        ({"conditions": [{"name": "x", "wrapper": "Q:"}]}, "needs the gap {question}"),
        ({"conditions": [{"name": "x"}, {"name": "x"}]}, "a name of its own"),
        ({"conditions": [{"name": "x", "hint": "{c}"}]}, "missing column"),
        ({"conditions": [{"name": "x", "shots": 39}]}, "needs 2 beyond its 39 worked examples"),
        ({"fixed": {"temperature": 1}}, "a function is given only its prompts"),
        ({"n_irrelevant": 3}, "needs 4 phrasings"),
    ],
)
def test_a_faulty_task_is_refused_by_its_cause_before_anything_is_asked(arguments, cause):
    with pytest.raises(UserError, match=re.escape(cause)):
        cama.evaluate(lambda prompts: pytest.fail("asked"), task(**arguments))


@pytest.mark.parametrize(
    ("respond", "cause"),
    [
        (lambda prompts: prompts[1:], "not 199 replies"),
        (lambda prompts: "57", "not a str"),
        (lambda prompts: [None] * len(prompts), "is None, not a text"),
        ("gpt2", "load_model"),
    ],
)
def test_a_faulty_subject_is_refused(respond, cause):
    with pytest.raises(UserError, match=cause):
        cama.evaluate(respond, task())


def test_the_report_warns_when_the_question_gives_the_answer_away():
    leaky = task(phrasings=[f"It is {{answer}}. {phrasing}" for phrasing in PHRASINGS])
    assert ["copying" in str(cama.evaluate(ADDER, made)) for made in (leaky, task())] == [True, False]


def test_repeated_rows_count_once():
    assert cama.evaluate(ADDER, task(pd.concat([SUMS, SUMS]))).table.n[0] == len(SUMS)


def test_examples_are_never_asked_and_halves_share_no_query():
    audit = cama.evaluate(ADDER, task(), conditions=[cama.Condition(name="x", shots=3)]).audit
    parts = audit.prompt.str.split("\n\n")
    (examples,) = {tuple(part[:-1]) for part in parts}
    asked = parts.str[-1]
    assert len(examples) == 3
    assert not any(example.startswith(question) for example in examples for question in asked)
    assert set(asked[audit.half == "choice"]).isdisjoint(asked[audit.half == "confirmation"])


def test_more_queries_keep_the_fewer():
    few, more = (cama.evaluate(ADDER, task(), n_queries=n).audit.prompt.tolist() for n in (10, 20))
    assert more[: len(few)] == few


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        (SUMS.answer, "054b92271fa8ad06"),
        (SUMS.index % 20 == 0, "dc030d30e2f5ecd0"),
        (SUMS.index == 0, "d71339877923699d"),
    ],
)
def test_other_rows_are_drawn_as_in_the_first_release(answers, expected):
    made = task(SUMS.assign(answer=answers), n_relevant=3)
    assert digest(register(made, made.plan).document | {"read": None}) == expected  # the reader has changed


def test_registering_takes_a_few_draws_a_row(monkeypatch):
    draws, getrandbits = [], random.Random.getrandbits
    monkeypatch.setattr(random.Random, "getrandbits", lambda rng, k: draws.append(k) or getrandbits(rng, k))
    made = task([{"a": a, "b": 1, "answer": a % 2} for a in range(1000)])
    register(made, made.plan)
    assert 1000 < len(draws) < 20_000


@pytest.mark.parametrize("answer", ["2,5", "-0,125", "1234,567", "1.000,5", "1\u202f000", "1e-05"])
def test_a_numbers_spelling_does_not_silently_change_the_reader(answer):
    table = SUMS.assign(answer=[answer, *map(str, SUMS.answer[1:])])
    with pytest.raises(UserError, match=re.escape(f"The answer {answer!r} looks like a number")):
        task(table)
    assert isinstance(task(table, choices=list(table.answer)).read, ChoiceReader)


def test_thousands_are_numbers_and_lists_are_texts():
    assert task(SUMS.assign(answer=["1,000", "12,345.5"] * 20)).read is read_number
    assert isinstance(task(SUMS.assign(answer=["1,2", "1,2,3"] * 20)).read, ChoiceReader)


def test_a_changed_registration_changes_the_hash():
    changes = [
        {},
        {"seed": 1},
        {"threshold": 0.9},
        {"min_coverage": 0.5},
        {"n_queries": 20},
        {"n_relevant": 3},
        {"n_irrelevant": 1},
        {"fixed": {"output_filter": "7"}},
        {"conditions": [{"name": "zero-shot", "stop": "."}]},
        {"phrasings": [*PHRASINGS[:2], "{a} and {b}?"]},
        {"table": SUMS.assign(answer=SUMS.answer + 1)},
        {"relevant": [{"a": "{a}0", "answer": "0"}]},
        {"read": r"\d+"},
        {"read": r"\d"},
        {"success": within(1)},
        {"success": within(2)},
        {"rivals": {"copies": lambda query: query["a"]}},
        {"rivals": {"copies": lambda query: query["b"]}},
    ]
    hashes = [hash_of(task(**change)) for change in changes]
    assert len(set(hashes)) == len(changes)
    assert hashes == [hash_of(task(**change)) for change in changes]


@pytest.mark.slow
def test_the_hash_is_the_same_in_another_process():
    script = (
        "import sys; from repeng_nb import cama; "
        "print(cama.evaluate(list, cama.load_task('entailment')).hash, 'torch' in sys.modules)"
    )
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert printed.split() == [hash_of(cama.load_task("entailment")), "False"]


def test_the_registration_is_written_first_and_replies_stay_text(tmp_path):
    replies = ["=1+1", "@A1", " +B2", "-5", "'quoted", 'two\rlines, "x"', "é"]

    def respond(prompts):
        (file,) = tmp_path.glob("*/registration.json")
        assert [line[3] for line in json.loads(file.read_bytes())["inputs"]["zero-shot"]] == prompts
        return (replies * len(prompts))[: len(prompts)]

    report = cama.evaluate(respond, task(), out=tmp_path)
    assert report.folder.parent.name == report.hash
    assert report.hash in (report.folder / "report.txt").read_text(encoding="utf-8")
    with (report.folder / "audit.csv").open(encoding="utf-8-sig", newline="") as file:
        written = [line["reply"] for line in csv.DictReader(file)]
    assert written[:4] == ["'=1+1", "'@A1", "' +B2", "-5"]
    assert [reply.removeprefix("'") for reply in written] == report.audit.reply.tolist()


def test_statements_have_the_built_in_suites_labels_and_none_of_its_training_facts():
    statements = cama.load_task("statements")
    rows = pd.concat(rn.load_dataset(f"{d}_got") for d in {q["domain"] for q in statements.queries.values()})
    label = rows[rows.split != "train"].set_index("text").label.astype(str).to_dict()
    for query in statements.queries.values():
        expected = [query["answer"], query["opposite"], query["opposite"]]
        assert [label[query[column]] for column in ("statement", "negation", "swapped")] == expected
        assert {" not " in query[column] for column in ("statement", "reworded", "restated")} == {
            query["negated"]
        }


def write_task(folder, text, table="first,second,answer,bigger,huge\n"):
    table += "".join(
        f"{a},{b},{max(a, b)},{a + 100},{b + 900}\n" for a in range(10, 18) for b in range(5, 60, 7)
    )
    (folder / "larger.csv").write_text(table)
    (folder / "larger.yml").write_text(text)
    return folder / "larger.yml"


def test_the_manuals_yaml_works(tmp_path):
    loaded = cama.load_task(write_task(tmp_path, "".join(re.findall("```yaml\n(.*?)```", MANUAL, re.DOTALL))))

    def picking(pick):
        return lambda prompts: [str(pick([int(n) for n in re.findall(r"\d+", p)[-2:]])) for p in prompts]

    assert cama.evaluate(picking(max), loaded).verdict == "able"
    lazy = cama.evaluate(picking(lambda numbers: numbers[1]), loaded)
    assert (lazy.verdict, lazy.rivals.coverage.tolist()) == ("not able", [1, 1])


def test_the_manuals_python_works(capsys):
    exec(re.search("```python\n(.*?)```", MANUAL, re.DOTALL)[1], {})
    assert "CAMA      able" in capsys.readouterr().out


def test_a_files_texts_stay_as_typed(tmp_path):
    (tmp_path / "t.csv").write_text("code: x,answer\n007,no\nNA,yes\n{answer},no\n")
    (tmp_path / "t.yml").write_text(
        'table: t.csv\nphrasings: ["{code: x}?", "{{{code: x}}}"]\nchoices: [yes, no]'
    )
    report = cama.evaluate(lambda prompts: ["No."] * len(prompts), cama.load_task(tmp_path / "t.yml"))
    assert set(report.audit.prompt) == {"007?", "NA?", "{answer}?", "{007}", "{NA}", "{{answer}}"}
    assert set(report.audit.parsed) == {"no"}


TWO = 'table: larger.csv\nphrasings: ["{first} {second}", "{second} {first}?"]\n'


def file_hash(folder, *arguments):
    return hash_of(cama.load_task(write_task(folder, *arguments)))


@pytest.mark.parametrize("null", ["null", "NULL", "~", ""])
def test_null_leaves_a_setting_unset(tmp_path, null):
    keys = ["name", "format", "answer", "read", "choices", "relevant", "rivals", "fixed", "n_queries", "seed"]
    text = "".join(f"{key}: {null}\n" for key in keys) + "conditions:\n- name: zero-shot\n"
    text += "".join(f"  {key}: {null}\n" for key in ("stop", "hint", "shots", "chat_template", "wrapper"))
    assert file_hash(tmp_path, TWO + text) == file_hash(tmp_path, TWO)


def test_a_fixed_null_unsets_it_in_every_condition(tmp_path):
    text = TWO + "conditions: [{name: x, stop: '.'}]\nfixed: {stop: null}"
    assert cama.load_task(write_task(tmp_path, text)).plan.tested[0].stop == ""


def test_null_is_a_word_in_quotation_marks_and_where_nothing_can_be_unset(tmp_path):
    text = "conditions: [{name: null, stop: '~', hint: none}]\nrelevant: [{first: ~, answer: null}]"
    loaded = cama.load_task(write_task(tmp_path, TWO + text))
    assert loaded.plan.conditions == (cama.Condition(name="null", stop="~", hint="none"),)
    assert loaded.relevant == [{"first": "~", "answer": "null"}]


def test_all_is_every_query_and_every_rewording(tmp_path):
    assert file_hash(tmp_path, TWO + "n_queries: all\nn_irrelevant: All") == file_hash(tmp_path, TWO)
    assert cama.evaluate(ADDER, task(n_queries=4), n_queries="all").table.n[0] == len(SUMS)


def test_a_headings_case_and_spacing_do_not_matter(tmp_path):
    text = (
        TWO + "relevant: [{first: '{big_one}', answer: '{big_one}'}]\nconditions: [{name: x, hint: '{huge}'}]"
    )
    clean = file_hash(tmp_path, text, "first,second,answer,big_one,huge\n")
    assert file_hash(tmp_path, text, "First, SECOND ,Answer,Big One,Huge\n") == clean


def test_a_heading_spelled_as_in_the_task_wins_and_two_others_are_refused(tmp_path):
    loaded = cama.load_task(write_task(tmp_path, TWO, "first,second,answer,First,Answer\n"))
    assert loaded.queries[2] == {
        "first": "10",
        "second": "5",
        "answer": "10",
        "First": "110",
        "Answer": "905",
    }
    with pytest.raises(UserError, match="two columns are called 'answer'"):
        cama.load_task(write_task(tmp_path, TWO, "first,second,Answer,ANSWER,huge\n"))


def aliases(depth, copies):
    lists = (f"&a{i + 1} [{', '.join([f'*a{i}'] * copies)}]" for i in range(depth))
    return f"[&a0 x, {', '.join(lists)}]"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "a task is a list of"),
        ("phrasings:\n  - {first} or {second}", "not YAML"),
        ("table: larger.csv", "phrasings: Field required"),
        (TWO.replace("larger", "absent"), "no such file"),
        (TWO + "answer: right", "no rows under a heading 'right'"),
        (TWO + "seed: 1\nseed: 2", "'seed' stands twice"),
        (TWO + "n_queries: some", "n_queries: Input should be a valid integer"),
        (TWO + "name: " + "[" * 2000 + "]" * 2000, "nested too deeply"),
        (TWO + f"read: '{'(' * 2000}{')' * 2000}'", "nested too deeply"),
        (TWO + "format: " + aliases(depth=2000, copies=1), "nested too deeply"),
        (TWO + "format: " + aliases(depth=12, copies=50), "with its aliases written out"),
        (TWO + "format: 2", "format 1, not 2"),
        (TWO + "conditions: [{name: x, shot: 2}]", "Did you mean 'shots'"),
        (TWO + "rivals: {lazy: third}", "A rival names a missing column"),
        (TWO + 'relevant: [{first: "{bigger}"}]', "leaves the answer of row 2 unchanged"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_faulty_file_is_refused_by_its_cause(tmp_path, text, cause):
    with pytest.raises(UserError, match=f"(?s)larger.yml: .*{re.escape(cause)}"):
        cama.load_task(write_task(tmp_path, text))
