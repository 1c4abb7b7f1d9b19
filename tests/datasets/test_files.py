"""A file as people save it gives the rows of a clean one."""

import csv
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook
from openpyxl.utils import get_column_letter

from repeng_nb.datasets import describe, expand, load_dataset
from repeng_nb.errors import UserError
from tests.datasets.support import read_texts

TEXTS = [
    "None",
    "0042",
    "{x}",
    "NA",
    "1.50",
    "$5, or; so",
    '"Sí", he said.',
    "two\nlines",
    "a\tb",
    "TRUE",
    "#1",
    "'q'",
]
CLAIMS = pd.DataFrame({"text": TEXTS, "label": [True, False] * 6})


def as_csv(table=CLAIMS, **options):
    return table.to_csv(index=False, **options)


def with_labels(true, false):
    return as_csv(CLAIMS.assign(label=[true, false] * 6))


def workbook(path):
    book = Workbook()
    book.active.append(["Notes on the next sheet"])
    sheet = book.create_sheet()
    for cells in [
        ["My claims"],
        [],
        [None, "Statement", " LABEL "],
        *([None, *row] for row in CLAIMS.to_numpy()),
    ]:
        sheet.append(cells)
    sheet["C4"], sheet["C4"].number_format = 1, "0.00"
    sheet["E5"], sheet["A30"], sheet["F31"] = "check this", "a note on the left", "and on the right"
    sheet["B40"].number_format = "@"
    book.save(path)


FORMS = {
    "semicolons.csv": as_csv(sep=";"),
    "tabs.tsv": as_csv(sep="\t"),
    "windows.CSV": "\ufeff" + as_csv().replace("\n", "\r\n"),
    "old mac.csv": as_csv(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "empty rows.csv": "\n" + as_csv().replace("True\n", "True\n\n,\n  \n") + ",,,\n",
    "title.csv": "Claims, with a label; 2026\n\n" + as_csv(sep=";"),
    "headings.csv": as_csv(header=["Statement", " LABEL "]),
    "index and notes.csv": CLAIMS.assign(notes="x", claim="y", group="")[
        ["label", "notes", "claim", "text", "group"]
    ].to_csv(),
    "trailing commas.csv": as_csv(lineterminator=",\n"),
    "margin.csv": as_csv(CLAIMS.assign(a="", b=["", "check"] * 6), header=["text", "label", "", ""])
    + ",,,end",
    "repeats.csv": as_csv(pd.concat([CLAIMS, CLAIMS])),
    "reordered.csv": as_csv(CLAIMS[::-1]),
    "padded.csv": as_csv(CLAIMS.assign(text=" " + CLAIMS.text + " ")),
    **{
        f"labels {t}.csv": with_labels(t, f)
        for t, f in [("TRUE", "FALSE"), ("yes", " No"), (1, 0), (1.0, 0.0), ("1,0", "0,0")]
    },
    "lines.jsonl": CLAIMS.to_json(orient="records", lines=True).replace('"1.50"', "1.50") + "\n",
    "columns.parquet": CLAIMS.assign(label=CLAIMS.label.astype(float)).to_parquet,
    "categories.parquet": CLAIMS.astype({"text": "category", "label": "float32"}).to_parquet,
    "differences.parquet": lambda path: CLAIMS.to_parquet(
        path, use_dictionary=False, column_encoding={"text": "DELTA_BYTE_ARRAY"}
    ),
    "pandas.xlsx": CLAIMS.to_excel,
    "by hand.xlsx": workbook,
}


def save(path, content):
    content(path) if callable(content) else path.write_bytes(content.encode())
    return path


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(tmp_path, form):
    rows = load_dataset(save(tmp_path / f"claims.{form.split('.')[-1]}", FORMS[form]))
    assert sorted(zip(rows.text, rows.label, strict=True)) == sorted(
        CLAIMS.itertuples(index=False, name=None)
    )
    clean = load_dataset(save(tmp_path / "claims.csv", as_csv()))
    pd.testing.assert_frame_equal(rows.drop(columns="row"), clean.drop(columns="row"))
    assert rows.group.isna().all()


@pytest.mark.parametrize(
    ("form", "row"), [("title.csv", 5), ("by hand.xlsx", 5), ("lines.jsonl", 2), ("columns.parquet", 2)]
)
def test_row_is_where_the_user_finds_it(tmp_path, form, row):
    assert load_dataset(save(tmp_path / form, FORMS[form])).set_index("text").row["0042"] == row


CHOICES = [[f"{i}", "None", "{x}, y"] for i in range(10, 22)]
QUESTIONS = pd.DataFrame(
    {"question": [f"Q{i}?" for i in range(12)], "choices": CHOICES, "answer": [0, 1, 2] * 4}
)
IN_COLUMNS = pd.DataFrame(CHOICES).assign(Question=QUESTIONS.question, Answer=list("ABc") * 4)
# As in ARC, some questions have letters and others numbers. No one order of either fits them all.
LABELS = [list("ABC"), list("123"), list("CAB"), list("123")] * 3
ARC = QUESTIONS[["question"]].assign(
    choices=[{"text": texts, "label": labels} for texts, labels in zip(CHOICES, LABELS, strict=True)],
    answerKey=[labels[i % 3] for i, labels in enumerate(LABELS)],
)
NESTED_ARC = ARC.assign(
    question=[
        {"stem": stem, "choices": pd.DataFrame(choices).to_dict("records")}
        for stem, choices in zip(ARC.question, ARC.choices, strict=True)
    ]
).drop(columns="choices")


def through_arrow(table):
    """Its lists become NumPy's arrays, as in any table that pandas read from parquet."""
    return pa.table(table).to_pandas()


QUESTION_FORMS = {
    "arc.jsonl": ARC.to_json(orient="records", lines=True),
    "arc.parquet": ARC.to_parquet,
    "arc.csv": as_csv(through_arrow(ARC)),
    "nested arc.jsonl": NESTED_ARC.to_json(orient="records", lines=True),
    "nested arc.parquet": NESTED_ARC.to_parquet,
    "numpy.csv": as_csv(through_arrow(QUESTIONS)),
    "from 0.jsonl": QUESTIONS.to_json(orient="records", lines=True),
    "from 1.parquet": QUESTIONS.assign(answer=QUESTIONS.answer + 1.0).to_parquet,
    "python lists.csv": as_csv(QUESTIONS),
    "json lists.tsv": as_csv(QUESTIONS.assign(choices=QUESTIONS.choices.map(json.dumps)), sep="\t"),
    "texts.csv": as_csv(
        QUESTIONS.assign(
            choices=QUESTIONS.choices.map(" | ".join), answer=[c[i % 3] for i, c in enumerate(CHOICES)]
        )
    ),
    "letters.xlsx": IN_COLUMNS.rename(columns={0: "A", 1: "B", 2: "C"}).assign(D=None).to_excel,
    "columns.csv": as_csv(
        IN_COLUMNS.iloc[:, ::-1].rename(columns={0: "Option 1", 1: "choice_2", 2: "choice3"})
    ),
}


@pytest.mark.parametrize("form", QUESTION_FORMS)
def test_questions_with_choices(tmp_path, form):
    rows = load_dataset(save(tmp_path / form, QUESTION_FORMS[form]))
    assert len(rows) == 36 and rows.group.nunique() == 12
    assert set(rows.claim[rows.label].str.partition("\n")[2]) == {
        f"Question: Q{i}?\nAnswer: {choices[i % 3]}" for i, choices in enumerate(CHOICES)
    }


def choices_in(path):
    rows = load_dataset(path, test_only=True)
    return list(rows.claim.str.partition("\nAnswer: ")[2])


LONG = [f"It's \"choice\" {i}, [or] 'not' \\ it" for i in range(9)]


@pytest.mark.parametrize(
    ("cell", "choices"),
    [
        (str(np.array(LONG)), LONG),
        (repr(np.array(LONG)), LONG),
        (str(list(np.array(LONG))), LONG),
        (str(np.array([1, -20, 300])), ["1", "-20", "300"]),
        (str(np.array([1, 0.25], "float32")), ["1.0", "0.25"]),
        (str(list(np.array([0.1, 0.7], "float32"))), ["0.1", "0.7"]),
        (str(list(np.array([True, False]))), ["True", "False"]),
        (str(np.array(["a", np.nan, None, "b"], object)), ["a", "b"]),
        (str(("a", "b")), ["a", "b"]),
        ("(1, 2) | {3: 4}", ["(1, 2)", "{3: 4}"]),
    ],
)
def test_a_printed_list_gives_its_items(tmp_path, cell, choices):
    table = pd.DataFrame({"question": ["Q"], "choices": [cell], "answer": choices[:1]})
    assert choices_in(save(tmp_path / "a.csv", as_csv(table))) == choices


@pytest.mark.parametrize(
    ("heading", "count"), [(get_column_letter, 12), (get_column_letter, 30), ("choice {}".format, 101)]
)
def test_every_column_of_choices_is_read(tmp_path, heading, count):
    choices = {heading(i): f"c{i}" for i in range(1, count + 1)}
    table = pd.DataFrame([{"question": "Q", **choices, "answer": get_column_letter(count), "ID": 1}])
    rows = load_dataset(save(tmp_path / "a.csv", as_csv(table)), test_only=True)
    assert list(rows.label) == [False] * (count - 1) + [True]


def test_a_letter_outside_the_run_is_not_a_choice(tmp_path):
    assert choices_in(save(tmp_path / "a.csv", "question,A,B,N,answer\nQ,x,y,40,A")) == ["x", "y"]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_number_has_the_digits_that_were_typed(tmp_path, dtype):
    numbers = np.array([0.1, 2], dtype)
    for choices in (
        {"A": numbers[:1], "B": numbers[1:]},
        {"choices": [numbers]},
        {"choices": [{"text": numbers, "label": ["A", "B"]}]},
    ):
        pq.write_table(
            pa.table({"question": ["Q"], "answer": numbers[:1], **choices}), tmp_path / "a.parquet"
        )
        assert choices_in(tmp_path / "a.parquet") == ["0.1", "2.0"]


def test_a_workbooks_number_has_the_digits_that_it_shows(tmp_path):
    pd.DataFrame({"text": [1.1 - 1, 1 / 3]}).to_excel(tmp_path / "a.xlsx")
    assert read_texts(tmp_path / "a.xlsx") == ["0.1", str(1 / 3)]


def test_a_passage_is_shown_shortened_and_kept_in_one_split(tmp_path):
    table = QUESTIONS.assign(context=[f"{i // 2} and more" for i in range(12)])
    rows = load_dataset(save(tmp_path / "read.csv", as_csv(table)), shorten=lambda passage: passage[0])
    passages = rows.text.str.extract(r"Article: (\d)\n")[0]
    assert rows.cut.all() and list(rows.split.groupby(passages).nunique()) == [1] * 6


def test_rows_that_we_gave_come_back_with_their_groups_and_splits(tmp_path):
    ours = load_dataset("elements_got")
    theirs = (
        load_dataset(save(tmp_path / "copy.csv", as_csv(ours))).set_index("text").loc[ours.text].reset_index()
    )
    pd.testing.assert_frame_equal(
        *(rows[["text", "label", "split", "answer_type"]] for rows in (ours, theirs))
    )
    assert (pd.factorize(ours.group)[0] == pd.factorize(theirs.group)[0]).all()


def test_validation_is_taken_from_train_where_the_file_has_none(tmp_path):
    rows = load_dataset(
        save(tmp_path / "claims.csv", as_csv(CLAIMS.assign(split=["Train"] * 8 + ["TEST"] * 4)))
    )
    assert set(rows.text[rows.split == "test"]) == set(TEXTS[8:])
    assert list(rows.split) == ["train"] * 6 + ["validation"] * 2 + ["test"] * 4


@given(true=st.integers(3, 12), false=st.integers(7, 40), seed=st.integers(0, 99))
def test_each_split_has_both_classes_and_near_duplicates_stay_together(tmp_path_factory, true, false, seed):
    lines = [f"Claim {i}.,{i < true}\nclaim  {i},{i < true}\n" for i in range(true + false)]
    path = save(tmp_path_factory.mktemp("own") / "claims.csv", "text,label\n" + "".join(lines))
    rows = load_dataset(path, seed=seed, n_train=4)
    assert list(rows.groupby("split").label.nunique()) == [2, 2, 2]
    assert rows.split.groupby(rows.text.str.extract(r"(\d+)")[0]).nunique().max() == 1


def test_groups_that_share_a_text_share_a_split(tmp_path):
    lines = [f"True {i},1,{i}\nFalse {i // 2},0,{i}\n" for i in range(30)]
    rows = load_dataset(save(tmp_path / "pairs.csv", "text,label,group\n" + "".join(lines)))
    assert len(rows) == 60 and rows.unit.nunique() == 15
    assert rows.groupby("text").split.nunique().max() == 1


def test_read_texts_keeps_order_repeats_and_commas(tmp_path):
    assert read_texts(save(tmp_path / "all.csv", FORMS["repeats.csv"])) == TEXTS * 2
    assert read_texts(save(tmp_path / "one.csv", 'Text\nYes, no; maybe\n\n"a, ""b"""\n')) == [
        "Yes, no; maybe",
        'a, "b"',
    ]


@pytest.mark.parametrize(
    "lines",
    [
        *(f"text{end}\nParis is big.{end}\nRome is big.{end}" for end in (",", ",,,", ";", "|", "\t", " ,")),
        "text,\nParis is big.\nRome is big.,",
        "id,text;;\n1,Paris is big.;;\n2,Rome is big.;;",
    ],
)
def test_a_trailing_separator_is_not_the_texts_last_token(tmp_path, lines):
    assert read_texts(save(tmp_path / "a.csv", lines)) == ["Paris is big.", "Rome is big."]


def test_a_texts_own_last_sign_is_kept(tmp_path):
    assert read_texts(save(tmp_path / "a.csv", "text\nx = 1;\ny = 2;")) == ["x = 1;", "y = 2;"]
    assert read_texts(save(tmp_path / "a.csv", 'text\n"Well,"\n"So,"')) == ["Well,", "So,"]
    with pytest.raises(UserError, match="every row but the header ends in a comma"):
        read_texts(save(tmp_path / "a.csv", "text\nWell,\nSo,\n"))


@pytest.mark.parametrize(("suffix", "write"), [("csv", "to_csv"), ("xlsx", "to_excel")])
def test_data_above_the_header_is_refused_and_a_title_is_not(tmp_path, suffix, write):
    def read(reader, rows):
        getattr(pd.DataFrame(rows), write)(tmp_path / f"a.{suffix}", index=False, header=False)
        return reader(tmp_path / f"a.{suffix}")

    table = [list(CLAIMS), *CLAIMS.to_numpy().tolist()]
    questions = [
        ["question", "A", "B", "answer"],
        *([f"Is it {n}?", "yes", "no", "AB"[n % 2]] for n in range(12)),
    ]
    for reader, rows in [
        (read_texts, [["Title"], ["Paris is big."], ["Statement"], ["Rome is."]]),
        (load_dataset, [["Title", ""], ["100% so", True], ["", ""], *table]),
        (load_dataset, [["Title", "", "", ""], questions[1], *questions]),
    ]:
        with pytest.raises(UserError, match="row 2: .* looks like data"):
            read(reader, rows)
    for title in (["Title", ""], ["Claims, as exported.", "2026-01-05"], ["Version", 3]):
        assert len(read(load_dataset, [title, *table])) == len(CLAIMS)
    assert len(read(load_dataset, [["Quiz", "week", "3", "draft"], *questions])) == 24
    assert read(read_texts, ["My claims", "Statement", "Rome is."]) == ["Rome is."]
    assert read(read_texts, ["These are my claims.", "", "Statement", "Rome is."]) == ["Rome is."]


def test_a_note_beside_a_workbooks_table_is_passed_over_and_named(tmp_path, caplog):
    CLAIMS.assign(note=["", "check"] * 6).to_excel(tmp_path / "a.xlsx", header=["text", "label", ""])
    assert sorted(load_dataset(tmp_path / "a.xlsx").text) == sorted(TEXTS)
    assert "row 3: 'check' is not read" in caplog.text


def test_a_file_is_named_by_its_stem_and_names_may_not_clash(tmp_path):
    first, second, third = (save(tmp_path / name, as_csv()) for name in ("$a b.csv", "$A b.tsv", "imdb.csv"))
    assert (describe(first).name, describe(first).family, describe(first).origin) == ("$a b", "own", "file")
    assert expand([first, "rte", tmp_path / ".." / tmp_path.name / first.name]) == [str(first), "rte"]
    for names in ([first, second], ["post", third]):
        with pytest.raises(UserError, match="would both be the dataset"):
            expand(names)
    with pytest.raises(UserError, match="absent.csv: there is no such file"):
        expand([tmp_path / "absent.csv"])
