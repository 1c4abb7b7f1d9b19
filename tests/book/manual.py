"""Follows the README and the manual as a reader would, in a folder that holds the files that they name."""

import os
import re
import shlex
import shutil
import subprocess
import sys

from click.testing import CliRunner

from repeng_nb import Study, make_probe
from repeng_nb.cli import main
from tests.support import ROOT, SMALL_MODEL
from tests.tiny_models import save_tiny_model

WALKTHROUGH = ROOT / "book" / "manual" / "conversations.md"
OWN_TESTS = {WALKTHROUGH, *map(WALKTHROUGH.with_name, ["own-monitor.md", "lies.md", "servers.md"])}
PAGES = [ROOT / "README.md", *sorted({*(ROOT / "book" / "manual").glob("*.md")} - OWN_TESTS)]
# Installing is tried by .ci/wheel; the others need a second machine, or are the benchmarks.
NOT_RUN = ("python", "pip", "source", ".venv", "cd", "ssh", "jupyter")


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def follow_the_manual(smoke, folder):
    for name in ["quick", "mine"]:
        shutil.copytree(smoke, folder / "studies" / name, ignore=shutil.ignore_patterns("html"))
    _write_files(folder)
    for page in PAGES:
        lines = "".join(blocks(page, "bash")).replace("\\\n", "").splitlines()
        for words in filter(None, (shlex.split(line, comments=True) for line in lines)):
            _follow(words, folder)
        for block in blocks(page, "python") if page.stem in ("api", "own-data", "probes") else []:
            exec(block, {"estimators": {"dim": make_probe("dim")}})


def _write_files(folder):
    # Statements that the study's probe was trained on, since only one that ranks them can be recalibrated.
    trained_on = "split == 'train' and dataset in ['capitals_got', 'capitals_conj']"
    claims = Study(folder / "studies" / "mine").rows.query(trained_on)[["text", "label"]]
    claims.to_csv(folder / "claims.csv", index=False)
    for name in ["claims.xlsx", "new.xlsx"]:
        claims.to_excel(folder / name, index=False)
    (folder / "larger.csv").write_text(
        "first,second,answer\n" + "".join(f"{n},{n + 9},{n + 9}\n" for n in range(20))
    )
    (folder / "larger.yml").write_text(blocks(ROOT / "book" / "manual" / "cama.md", "yaml")[0])
    save_tiny_model(folder / "tiny", n_layers=1)


def _follow(words, folder):
    program, *arguments = words[: words.index(">")] if ">" in words else words
    if program == "make":
        subprocess.run(["make", "--dry-run", *arguments], cwd=ROOT, check=True, capture_output=True)
    elif program == "papermill":
        arguments[0] = str(ROOT / arguments[0])
        subprocess.run(
            [sys.executable, "-m", "papermill", *arguments, "--prepare-only"], check=True, capture_output=True
        )
    elif program == "accelerate":
        _repeng("run", *arguments[arguments.index("extract") + 1 :], "--dry-run", folder=folder)
    elif program == "repeng-nb":
        _repeng(*arguments, folder=folder)
    else:
        assert program.startswith(NOT_RUN), words


def _made_small(arguments, folder):
    """A new study takes a tiny model, little data and, unless chapters are named, goes as far as `evaluate`."""
    line, at = " ".join(arguments), arguments.index("--study") + 1
    if at == 1 and "--dry-run" not in arguments:
        arguments = ["extract", "train", "evaluate", *arguments]
    model = SMALL_MODEL if "revision" in arguments else str(folder / "tiny")
    small = ["--model", model, "-p", "layers", "0"]
    small += [word for size in ("n_train", "n_validation", "n_test") for word in ("-p", size, "8")]
    if re.search(r"preset (cpu|paper)|got_cities", line) or "--datasets" not in line:
        small += ["--datasets", "capitals_got,numbers_got"]
    if "train" in arguments:
        small += ["-p", "n_banks", "0", "-p", "algorithms", "dim,lr"]
    if at > 1 and "extract" not in arguments:  # it goes on with a study that is there
        return arguments
    shutil.rmtree(folder / "studies" / "new", ignore_errors=True)
    return [*arguments, *small, "--study", "studies/new"]


def _repeng(command, *arguments, folder):
    """Long commands are made small, and none may need a gated model or a download of data."""
    extra, env = [], {}
    if command == "run":
        arguments = _made_small(list(arguments), folder)
    elif command == "cama":
        extra = ["--model", str(folder / "tiny"), "-p", "n_queries", "2"]
    elif command == "cache":
        env = {
            "REPENG_NB_CACHE": str(
                shutil.copytree(os.environ["REPENG_NB_CACHE"], folder / "cache", dirs_exist_ok=True)
            )
        }
        arguments = [word.replace("360M", "135M") for word in arguments]
    elif command == "build" and (folder / "studies" / "quick" / "html").exists():
        return  # the same command has worked already
    result = CliRunner().invoke(main, [command, *arguments, *extra], env=env, catch_exceptions=False)
    assert result.exit_code == 0, (command, arguments, result.output)
