"""A fault in a user's file gets a message with the file, the row and the cause."""

from datetime import date
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from repeng_nb.datasets import load_dataset
from repeng_nb.datasets.files import limits, parquet
from repeng_nb.errors import UserError

PLAIN = "text,label\n" + "".join(f"Claim {i},{i % 2}\n" for i in range(12))
GROUPED = "text,label,group\n" + "".join(f"Claim {i},{i % 2},g{i // 2}\n" for i in range(24))
SPLIT = "text,label,split\n" + "".join(
    f"Claim {i},{i % 2},{'train' if i < 8 else 'test'}\n" for i in range(12)
)
ASKED = "question,choices,answer\n" + "".join(f"Q{i},x|y|z,{'AB'[i % 2]}\n" for i in range(12))

FAULTS = [
    (PLAIN + "More,maybe", ", row 14: unknown label 'maybe'"),
    (PLAIN + "More,-1", ", row 14: unknown label '-1'"),
    (PLAIN + "More,0.5", ", row 14: unknown label '0.5'"),
    (PLAIN + "More", ", row 14: the label is empty"),
    (PLAIN + ",1", ", row 14: the text is empty"),
    (PLAIN + "More,1,0", ", row 14: it has more cells than there are headings"),
    (PLAIN + '"Open,1\nNext,0\n', ", row 14: a quotation mark is out of place"),
    (PLAIN + "Claim  0,1", ", row 14: the same text has both labels.* row 2"),
    (PLAIN + "x" * 100_001 + ",1", ", row 14: the text has 100,001 characters"),
    (PLAIN + "x" * 200_000 + ",1", ", row 14: .*over 100,000 characters"),
    ((PLAIN + "Café,1").encode("cp1252"), ", row 14: this is not UTF-8"),
    (PLAIN.encode("utf-16"), ", row 1: this is not UTF-8"),
    (PLAIN.replace(",0", ",1"), ": every row is true"),
    (PLAIN.replace(",0", ",1") + "A,0\nB,0", ": the validation split would have no false row"),
    ("text,label\n" + "A,1\nB,0\n" * 20, ": too few rows: it has 2"),
    ("", ": found no rows under the headings"),
    ("text,label\n", ": found no rows under the headings"),
    (PLAIN.replace("label", "score"), ": found no rows under the headings"),
    ("statement,claim,label\na,b,1", ": the headings 'statement' and 'claim' both name the text"),
    ("text,label,question,choices,answer\na,1,b,c|d,c", ": it has the headings of both forms"),
    (GROUPED + "A,0,new\nB,0,new", ", row 26: group 'new' has no true answer"),
    (GROUPED + "A,1,g0", r", row 2: group 'g0' has 2 true answers \(rows 3, 26\)"),
    (GROUPED + "A,1,new", ", row 26: group 'new' has no false answer"),
    (GROUPED + "A,1,", ", row 26: the group is empty, but row 2 has one"),
    (SPLIT + "A,1,later", ", row 14: unknown split 'later'"),
    (SPLIT + "CLAIM 0,0,test", ", row 14: it is in test, but shares its text or group with row 2"),
    (SPLIT + "A,1,dev", ": the validation split would have no false row"),
    (SPLIT.replace("test", "train"), ": the test split would have no rows"),
    (ASKED + "Q,x|y,C", ", row 14: the answer 'C' names none of the choices"),
    (ASKED + "Q,x||z,B", ", row 14: the answer 'B' names none of the choices"),
    (ASKED + "Q,x|x,A", ", row 14: a question needs two different choices"),
    (ASKED + "Q,[x y],A", ", row 14: cannot read the choices"),
    (ASKED + f'Q,"{np.arange(2000)}",A', ", row 14: cannot read the choices"),
    (ASKED + 'Q,"[1 000, 2 000]",A', ", row 14: cannot read the choices"),
    (ASKED + "Q,\"['x' 'y', 'z']\",A", ", row 14: cannot read the choices"),
    (ASKED + "Q,\"[len('x'), 2]\",A", ", row 14: cannot read the choices"),
    (ASKED + "Q," + "[" * 9999 + "]" * 9999 + ",A", ", row 14: cannot read the choices"),
    (ASKED + "Q,\"{'text': [1, 2], 'label': [1]}\",A", ", row 14: cannot read the choices"),
    (
        "question,choices,answer\nQ,\"{'text': [1, 2], 'label': [1, 1]}\",1",
        ", row 2: two choices have the same",
    ),
    ("label,text,\n1,Yes, no", ", row 2: it has more cells than there are headings"),
    (ASKED + "Q0,x|w,B", ", row 14: the same text has both labels: 'x' is false here and true in row 2"),
    (ASKED.replace(",A", ",1").replace(",B", ",2"), ", row 2: the answer 1 may count from 0 or from 1"),
    ("question,A,C,answer\nQ,x,y,A", ", row 2: the choices' columns .* without a gap"),
]
OTHER_FORMATS = [
    ("jsonl", '{"text": "a", "label": 1}\n{"text": ', ", row 2: this is not JSON"),
    ("jsonl", '[{"text": "a", "label": 1}]', ", row 1: each line must be one object"),
    ("jsonl", '{"text": ["a"], "label": 1}', ", row 1: the text must be plain text"),
    ("jsonl", '{"text": "\\ud83d", "label": 1}', ", row 1: the text holds .* not a character"),
    ("jsonl", '{"text": "a", "label": 1, "label": 0}', ": the headings 'label' and 'label'"),
    ("jsonl", '{"text": "a", "label": 1}\n{"text": "b"}', ", row 2: the label is empty"),
    ("parquet", PLAIN, ": this is not a readable parquet file"),
    ("xlsx", PLAIN, ": this is not a readable xlsx workbook"),
    ("xls", PLAIN, ": the name of a table must end in one of .csv"),
]


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [("csv", *fault) for fault in FAULTS] + OTHER_FORMATS,
    ids=lambda v: repr(v[-20:]),
)
def test_the_message(tmp_path, suffix, content, message):
    path = tmp_path / f"mine.{suffix}"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(UserError, match=f"mine.{suffix}({message})"):
        load_dataset(path)


@pytest.mark.parametrize(
    ("value", "number_format", "kind"),
    [
        (date(2026, 1, 2), "d/m", "a date"),
        (42, "0000", "a formatted number"),
        (0.5, "0%", "a formatted number"),
        ("#N/A", "General", "an error"),
        ("=1+1", "General", "a formula"),
    ],
)
def test_a_cell_that_the_spreadsheet_converted_is_refused(tmp_path, value, number_format, kind):
    book = Workbook()
    book.active.append(["text", "label"])
    book.active.append([value, True])
    book.active["A2"].number_format = number_format
    book.save(tmp_path / "mine.xlsx")
    with pytest.raises(UserError, match=f"row 2: the text is {kind}"):
        load_dataset(tmp_path / "mine.xlsx")


def test_a_second_table_in_a_workbook_is_not_dropped(tmp_path):
    with pd.ExcelWriter(tmp_path / "mine.xlsx") as book:
        for sheet in ("train", "test"):
            pd.DataFrame({"text": ["a"], "label": [True]}).to_excel(book, sheet_name=sheet)
    with pytest.raises(UserError, match=r"several sheets hold a table \(train, test\)"):
        load_dataset(tmp_path / "mine.xlsx")


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "mine.csv").open("wb") as file:
        file.truncate(limits.MAX_MEGABYTES * 10**6 + 1)
    with pytest.raises(UserError, match="more than 250 MB"):
        load_dataset(tmp_path / "mine.csv")


@pytest.mark.parametrize(
    ("suffix", "write"), [("csv", "to_csv"), ("parquet", "to_parquet"), ("xlsx", "to_excel")]
)
def test_the_row_limit_is_exact(tmp_path, monkeypatch, suffix, write):
    monkeypatch.setattr(limits, "MAX_ROWS", 20)
    table = pd.DataFrame({"text": [f"Claim {i}" for i in range(21)], "label": [i % 2 for i in range(21)]})
    path = tmp_path / f"mine.{suffix}"
    getattr(table[:20], write)(path)
    assert len(load_dataset(path)) == 20
    getattr(table, write)(path)
    with pytest.raises(UserError, match="more than 20 rows"):
        load_dataset(path)


LONG = "x" * 30_000


@pytest.mark.parametrize(
    "column",
    [[LONG] * 50, [[LONG] * 50], [[{"role": "user", "content": LONG}] * 50], [np.zeros(300_000, "int8")]],
    ids=["texts", "list", "turns", "numbers"],
)
def test_a_parquet_file_of_repeats_is_refused_before_it_is_unpacked(tmp_path, monkeypatch, column):
    monkeypatch.setattr(limits, "MAX_MEGABYTES", 1)
    monkeypatch.setattr(parquet.pq.ParquetFile, "iter_batches", lambda *_: pytest.fail("unpacked"))
    pd.DataFrame({"text": column, "label": True}).to_parquet(tmp_path / "mine.parquet")
    with pytest.raises(UserError, match="more than 1 MB"):
        load_dataset(tmp_path / "mine.parquet")


def test_texts_stored_as_differences_count_in_full(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_MEGABYTES", 1)
    pd.DataFrame({"text": [LONG] * 50, "label": True}).to_parquet(
        tmp_path / "mine.parquet", use_dictionary=False, column_encoding={"text": "DELTA_BYTE_ARRAY"}
    )
    with pytest.raises(UserError, match="more than 1 MB"):
        load_dataset(tmp_path / "mine.parquet")


def test_a_workbooks_shared_text_counts_each_time(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_MEGABYTES", 1)
    pd.DataFrame({"text": ["shared"] * 50, "label": True}).to_excel(tmp_path / "inline.xlsx")
    # Excel stores each text once, in a part that openpyxl reads but does not write.
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    space = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    with ZipFile(tmp_path / "inline.xlsx") as inline, ZipFile(tmp_path / "mine.xlsx", "w") as shared:
        for name in inline.namelist():
            xml = inline.read(name).decode().replace('"inlineStr"><is><t>shared</t></is>', '"s"><v>0</v>')
            part = f'<Override PartName="/texts.xml" ContentType="{kind}"/>'
            shared.writestr(name, xml.replace("</Types>", f"{part}</Types>"))
        shared.writestr("texts.xml", f'<sst xmlns="{space}"><si><t>{LONG}</t></si></sst>')
    with pytest.raises(UserError, match="more than 1 MB"):
        load_dataset(tmp_path / "mine.xlsx")
