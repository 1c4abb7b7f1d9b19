"""On Windows, lines end in CRLF: in a checkout, and in what libraries write. No digest may depend on that."""

import shutil
import subprocess
import sys

import pandas as pd
import pytest

from repeng_nb import Study
from repeng_nb.study.fingerprint import Fingerprint
from repeng_nb.study.plan import record_parameters
from tests.support import ROOT
from tests.tiny_models import save_tiny_model

DIGESTS = """
from pathlib import Path
from repeng_nb import load_dataset, package_code, paths
from repeng_nb.study.chapters import chapters_of
from repeng_nb.datasets import expand
from repeng_nb.storage import digest

assert paths.SHIPPED_BOOK == Path.cwd()
print(package_code.package_version(), package_code.edits_to("activations", "generation"))
for name, chapter in chapters_of(paths.SHIPPED_BOOK).items():
    print(name, digest(sorted(chapter.definitions), chapter.tables, chapter.needs))
for name in expand(["builtin", "stock_phrases"]):
    print(name, digest(load_dataset(name).to_json()))
"""


def test_a_copy_with_crlf_has_the_same_digests(tmp_path):
    for folder in ("repeng_nb", "notebooks", "data"):
        shutil.copytree(
            ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("studies", "__pycache__")
        )
    shutil.copy(ROOT / "_toc.yml", tmp_path)

    def digests():
        return subprocess.check_output([sys.executable, "-B", "-c", DIGESTS], cwd=tmp_path, text=True)

    before = digests()
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert digests() == before


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no checkout")
def test_git_for_windows_checks_out_the_same_bytes(tmp_path):
    def checked_out(autocrlf):
        folder = tmp_path / autocrlf
        command = ["git", "-c", f"core.autocrlf={autocrlf}", "checkout-index", "--all", f"--prefix={folder}/"]
        subprocess.run(command, cwd=ROOT, check=True)
        return {
            path.relative_to(folder): hash(path.read_bytes()) for path in folder.rglob("*") if path.is_file()
        }

    assert checked_out("true") == checked_out("false")


def test_a_study_and_its_steps_have_the_same_digests_on_windows(tmp_path, monkeypatch):
    model = save_tiny_model(tmp_path / "tiny")

    def digests(name, line_end):
        monkeypatch.setattr("os.linesep", line_end)
        study = Study(tmp_path / name)
        record_parameters(study, model=model, datasets=["capitals_got"], dtype="float32")
        call = Fingerprint(lambda table: table, {"table": pd.DataFrame({"a": [1, 2]})}, study)
        return study.manifest["key"], study.manifest["datasets"], call.cells

    assert digests("windows", "\r\n") == digests("unix", "\n")
