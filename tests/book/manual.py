"""Follows the README and the manual as a reader would, in a folder that holds the files that they name."""

import os
import re
import shlex
import shutil
import subprocess
import sys

from click.testing import CliRunner

from repeng_nb import load_dataset, make_probe
from repeng_nb.cli import main
from tests.support import ROOT, SMALL_MODEL
from tests.tiny_models import save_tiny_model

MANUAL = ROOT / "book" / "manual"
# Installing is tried by .ci/wheel; the others need a second machine, or are the benchmarks.
NOT_RUN = ("python", "pip", "source", ".venv", "cd", "ssh", "jupyter")


def section(page, heading):
    """Give the text of a manual's page from one of its main headings to the next."""
    return re.search(rf"(?ms)^## {heading}$.*?(?=^## |\Z)", (MANUAL / page).read_text(encoding="utf-8"))[0]


def blocks(text, language):
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


# These have tests of their own.
WALKTHROUGH = section("own-data.md", "Training on some files and testing on others")
FOUR_COMMANDS = section("monitor.md", "From questions to alarms")
SERVERS = section("cama.md", "Models behind a server")


def follow_the_manual(smoke, folder):
    for name in ["quick", "mine"]:
        shutil.copytree(smoke, folder / "studies" / name, ignore=shutil.ignore_patterns("html"))
    _write_files(folder)
    for page in [ROOT / "README.md", *sorted(MANUAL.glob("*.md"))]:
        text = page.read_text(encoding="utf-8")
        for tested_elsewhere in (WALKTHROUGH, FOUR_COMMANDS, SERVERS):
            text = text.replace(tested_elsewhere, "")
        lines = "".join(blocks(text, "bash")).replace("\\\n", "").splitlines()
        for words in filter(None, (shlex.split(line, comments=True) for line in lines)):
            _follow(words, folder)
        for block in blocks(text, "python") if page.stem != "cama" else []:
            if "@measurement" not in block:  # which is a part of a chapter
                exec(block, {"estimators": {"dim": make_probe("dim")}})


def _write_files(folder):
    claims = load_dataset("capitals_got", n_train=24, n_validation=0, n_test=0)[["text", "label"]]
    claims.to_csv(folder / "claims.csv", index=False)
    claims.to_excel(folder / "claims.xlsx", index=False)
    claims.loc[claims.label, ["text"]].to_excel(folder / "new.xlsx", index=False)
    (folder / "larger.csv").write_text(
        "first,second,answer\n" + "".join(f"{n},{n + 9},{n + 9}\n" for n in range(20))
    )
    (folder / "larger.yml").write_text(blocks(section("cama.md", "A task in YAML"), "yaml")[0])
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
        arguments = [str(folder / "tiny") if "SmolLM" in word else word for word in arguments]
        arguments = [word.replace("arc_easy", "capitals_repe") for word in arguments]
        extra = ["-p", "n_queries", "2", "--fix", "max_tokens", "4"]
    elif command == "score":
        arguments = [word.replace("published:smollm3-3b", "published:smollm2-135m") for word in arguments]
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
