"""Chapters that run at the same time, in kernels that are forked from one process."""

import json
import os
import signal
import subprocess
import sys
import time

import nbformat
import psutil
import pytest
from joblib import cpu_count
from nbformat.v4 import new_code_cell

from repeng_nb.book.schedule import in_stages
from repeng_nb.study.chapters import chapters_of, copy_book
from tests.chapters.support import repeng
from tests.faults.test_runner import is_alive
from tests.support import ROOT

# Each waits for the other, so they end only if they run at once.
MEET = """
import os, pathlib, time
pathlib.Path(f"{{os.getpid()}}.pid").touch()
while len(list(pathlib.Path().glob("*.pid"))) < 2: time.sleep(0.05)
{then}
"""
needs_two_cores = pytest.mark.skipif(cpu_count() < 2, reason="on one core, chapters take turns")


def rewrite(book, name, source):
    path = book / "notebooks" / f"{name}.ipynb"
    notebook = nbformat.read(path, as_version=4)
    notebook.cells[2:] = [new_code_cell(source)]
    nbformat.write(notebook, path)


def launch(book, **endings):
    """On a study that counts as published, where no chapter waits for another."""
    copy_book(book)
    (book / "study").mkdir()
    (book / "study" / "study.json").write_text(json.dumps({"published": {"command": "", "chapters": {}}}))
    for name, ending in endings.items():
        rewrite(book, name, MEET.format(then=ending))
    return subprocess.Popen(
        [sys.executable, "-m", "repeng_nb", "run", *endings, "--study", "study"],
        cwd=book,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@needs_two_cores
@pytest.mark.parametrize(
    ("fault", "message"), [("1 / 0", "ZeroDivisionError"), ("os._exit(9)", "Python was killed")]
)
@pytest.mark.slow
def test_one_that_fails_is_named_and_the_other_finishes(tmp_path, fault, message):
    printed = launch(tmp_path, train=fault, lda="print('whole')").communicate(timeout=300)[1]
    assert message in printed and "The `train` chapter stopped" in printed and "Traceback" not in printed
    (finished,) = (tmp_path / "study" / "notebooks").iterdir()
    assert nbformat.read(finished, 4).cells[-1].outputs[0].text == "whole\n"


@needs_two_cores
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_no_kernel_outlives_the_run(tmp_path, number):
    command = launch(tmp_path, train="time.sleep(600)", lda="time.sleep(600)")
    while len(files := list(tmp_path.glob("*.pid"))) < 2:
        assert command.poll() is None, command.stderr.read()
        time.sleep(0.05)
    kernels = [psutil.Process(int(file.stem)) for file in files]
    os.killpg(command.pid, number)
    printed = command.communicate(timeout=120)[1]  # returns when all who share the pipe have gone
    psutil.wait_procs(kernels, timeout=3)
    assert not any(map(is_alive, kernels))
    if number == signal.SIGINT:
        assert printed.strip() == "Interrupted. Finished work is kept: run the same command to go on."


def test_a_chapter_that_loads_a_model_or_was_edited_runs_alone_and_after_what_it_needs(tmp_path):
    def stages(root):
        return [[chapter.name for chapter in stage] for stage in in_stages(list(chapters_of(root).values()))]

    shipped, book = stages(ROOT), chapters_of(ROOT)
    for name in ("extract", "truthfulqa", "biases", "conjunctions", "steering", "monitor", "cama", "lies"):
        assert [name] in shipped
    assert any({"transfer", "geometry"} <= set(stage) for stage in shipped)
    made = set()
    for stage in shipped:
        assert {need for name in stage for need in book[name].needs} <= made
        made |= {table for name in stage for table in book[name].tables}
    copy_book(tmp_path)
    rewrite(tmp_path, "geometry", "mine = True")
    edited = stages(tmp_path)
    before = {name for stage in edited[: edited.index(["geometry"])] for name in stage}
    assert before >= set(list(book)[: list(book).index("geometry")]) and "variance" not in before


@pytest.mark.slow
def test_a_forked_kernel_imports_from_the_users_folder_and_not_from_ours(tmp_path):
    copy_book(tmp_path)
    (tmp_path / "mine.py").write_text("ANSWER = 42")
    source = (
        "import importlib.util, mine; assert mine.ANSWER == 42 and not importlib.util.find_spec('launching')"
    )
    for name in ("cama", "cama_probes"):
        rewrite(tmp_path, name, source)
    repeng("run", "cama", "cama_probes", "--study", "study", cwd=tmp_path)
