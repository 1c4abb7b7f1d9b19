"""The `run` command with real kernels, in a book that `init` made and that is then edited."""

import os
import shutil
import signal
import subprocess
import sys
import time

import nbformat
import psutil
import pytest
from click.testing import CliRunner
from jupyter_client.provisioning import LocalProvisioner
from nbformat.v4 import new_code_cell

from repeng_nb import Study
from repeng_nb.activations import ActivationCache, ModelIdentity
from repeng_nb.cli import main
from tests.faults.work import PARAMETERS
from tests.tiny_models import save_tiny_model

WAIT = (
    "import os, time; print(os.getpid(), file=open('.pid', 'w')); os.rename('.pid', 'pid'); time.sleep(600)"
)
# The third pass never ends, so Ctrl-C comes when two are finished and not yet saved.
STALL = f"""
from repeng_nb.activations import jobs, passes
passes.CPU_TOKENS_A_PASS, calls, compute = 400, [], jobs.read
def stalling(*arguments):
    if len(calls) == 2:
        {WAIT}
    calls.append(1)
    return compute(*arguments)
jobs.read = stalling
"""
SMALL_DISK = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=64k tmpfs "$0" && exec "$@"']


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def book(tmp_path, monkeypatch):
    folder = tmp_path / "my {book}"
    assert invoke("init", folder).exit_code == 0
    monkeypatch.chdir(folder)
    monkeypatch.setenv("REPENG_NB_CACHE", str(tmp_path / "cache"))
    return folder


def edit(book, *sources, keep_the_rest=False):
    """Puts cells after the parameters of `extract`."""
    path = book / "notebooks" / "extract.ipynb"
    notebook = nbformat.read(path, as_version=4)
    notebook.cells[2 : 2 if keep_the_rest else None] = map(new_code_cell, sources)
    nbformat.write(notebook, path)


def launch(*options, before=()):
    return subprocess.Popen(
        [*before, sys.executable, "-m", "repeng_nb", "run", "extract", "--study", "{study}", *options],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
    )


def on_tiny(model):
    return ["--model", str(model), *(word for pair in PARAMETERS.items() for word in ["-p", *map(str, pair)])]


def waiting_kernel(book, command):
    while not (book / "pid").exists():
        assert command.poll() is None, command.stderr.read()
        time.sleep(0.05)
    return psutil.Process(int((book / "pid").read_text()))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_ctrl_c_ends_with_one_line_and_keeps_what_was_computed(book, model):
    edit(book, STALL, keep_the_rest=True)
    command = launch(*on_tiny(model))
    kernel = waiting_kernel(book, command)
    os.killpg(command.pid, signal.SIGINT)
    printed = [line for line in command.communicate()[1].splitlines() if line and "Extracting" not in line]
    assert printed == ["Interrupted. Finished work is kept: run the same command to go on."]
    assert command.returncode == 130 and not is_alive(kernel)
    study = Study("{study}")
    identity = ModelIdentity(*(study.manifest["model"][part] for part in ("name", "revision", "dtype")))
    assert 0 < ActivationCache(identity).missing(study.rows["key"], study.layers).sum() < len(study.rows)
    assert not (study.path / "notebooks").exists()


@pytest.mark.slow
def test_a_study_takes_one_run_at_a_time_and_kill_9_leaves_no_kernel_and_no_lock(book):
    edit(book, WAIT)
    command = launch()
    kernel = waiting_kernel(book, command)
    assert "Another run is using" in invoke("run", "extract", "--study", "{study}").output
    command.kill()
    command.communicate(timeout=120)  # returns when the kernel, which shares the pipe, has gone too
    edit(book, "print('the edited chapter')")
    assert invoke("run", "extract", "--study", "{study}").exit_code == 0
    assert not is_alive(kernel)
    executed = nbformat.read(book / "{study}" / "notebooks" / "extract.ipynb", as_version=4)
    assert executed.cells[-1].outputs[0].text == "the edited chapter\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero"),
        ("import repeng_nb; repeng_nb.Study(study); typo", "NameError: name 'typo' is not defined"),
        ("import os; os.kill(os.getpid(), 9)", "Python was killed"),
    ],
)
@pytest.mark.slow
def test_a_failed_chapter_leaves_its_notebook_and_says_where(book, capfd, source, message):
    edit(book, "print('so far')", source)
    earlier, unfinished = (book / "{study}" / part / "extract.ipynb" for part in ("notebooks", "unfinished"))
    earlier.parent.mkdir(parents=True)
    earlier.write_text("an earlier run")
    result = invoke("run", "extract", "--study", "{study}")
    assert result.exit_code == 1 and message in result.output and str(unfinished) in result.output
    outputs = [output for cell in nbformat.read(unfinished, 4).cells for output in cell.get("outputs", [])]
    assert outputs[0].text == "so far\n" and earlier.read_text() == "an earlier run"
    assert not capfd.readouterr().err  # where a kernel would warn that its traffic is not encrypted


AT_EXIT = """
import atexit, logging, pathlib
atexit.register(pathlib.Path("tidied").touch)
atexit.register(logging.getLogger("tornado.general").error, "Socket operation on non-socket")
"""


@pytest.mark.parametrize("last_cell", ["pass", "1 / 0"])
def test_a_kernel_tidies_up_as_it_ends_and_its_closing_sockets_are_not_reported(book, capfd, last_cell):
    edit(book, AT_EXIT, last_cell)
    invoke("run", "extract", "--study", "study")
    assert (book / "tidied").exists() and not capfd.readouterr().err


@pytest.mark.parametrize("n_deaths", [1, 99])
@pytest.mark.slow
def test_a_kernel_that_dies_as_it_starts_is_started_again(book, monkeypatch, n_deaths):
    edit(book, "open('ran', 'a').write('once')")
    launch_kernel, deaths = LocalProvisioner.launch_kernel, iter(range(n_deaths))

    def dying(self, command, **settings):
        dies = next(deaths, None) is not None
        return launch_kernel(self, [sys.executable, "-c", "exit(1)"] if dies else command, **settings)

    monkeypatch.setattr(LocalProvisioner, "launch_kernel", dying)
    result = invoke("run", "extract", "--study", "study")
    if n_deaths == 1:
        assert result.exit_code == 0 and (book / "ran").read_text() == "once"
    else:
        assert result.exit_code == 1 and "Python did not start for the `extract` chapter" in result.output


@pytest.mark.slow
def test_a_disk_that_is_really_full(book, model, tmp_path):
    (cache := tmp_path / "cache").mkdir()
    if (
        not shutil.which("unshare")
        or subprocess.run([*SMALL_DISK, cache, "true"], capture_output=True).returncode
    ):
        pytest.skip("this user may not mount a small tmpfs; test_no_room_for_a_file covers a refused write")
    command = launch(*on_tiny(model), before=[*SMALL_DISK, cache])
    printed = command.communicate()[1]
    assert command.returncode == 1 and "Traceback" not in printed
    assert f"Cannot write {cache}" in printed and "No space left on device" in printed


def test_init_never_replaces_an_edit(book):
    assert invoke("init", book).exit_code == 0
    edit(book, "mine = True")
    (book / "_config.yml").unlink()
    assert "extract.ipynb exists, and differs" in invoke("init", book).output
    assert "mine = True" in (book / "notebooks" / "extract.ipynb").read_text()
    assert not (book / "_config.yml").exists()


@pytest.mark.parametrize(
    ("toc", "message"), [("root: index", "another book's"), ("[", "not a table of contents")]
)
def test_another_books_table_of_contents_is_refused(book, toc, message):
    (book / "_toc.yml").write_text(toc)
    assert message in invoke("run", "--study", "study").output


@pytest.mark.slow
def test_a_chapter_runs_again_only_if_something_that_it_read_has_changed(book, tmp_path):
    model, note = save_tiny_model(tmp_path / "tiny"), book / "note.txt"
    note.write_text("first")
    edit(book, "print(open('note.txt').read())", keep_the_rest=True)

    def runs(*options):
        result = invoke("run", "extract", "--study", "mine", *on_tiny(model), *options)
        assert result.exit_code == 0, result.output
        assert ("extract: running" in result.output) != ("Up to date: extract" in result.output)
        return "extract: running" in result.output

    assert [runs(), runs()] == [True, False]
    note.write_text("second")  # which no measurement reads
    assert [runs(), runs()] == [True, False]
    assert "second" in (book / "mine" / "notebooks" / "extract.ipynb").read_text()
    next(Study("mine").cache.folder.glob("*.safetensors")).unlink()
    assert runs()
    assert runs("-p", "seed", "1")
