"""Finding the published studies that come with a book."""

import shutil
from pathlib import Path

from repeng_nb.errors import UserError
from repeng_nb.paths import SHIPPED_BOOK, published_folder, published_folders
from repeng_nb.storage import writing
from repeng_nb.study.chapters import Chapter, appendices_of, chapters_of
from repeng_nb.study.folder import Study

PRIVATE = ["rows", "own_errors"]  # the tables that are there to hold a dataset's texts
STAND_IN = "published:smollm2-135m"  # it has every chapter, and shows what was too costly on a larger model


def find_published(name: str | None) -> Path:
    """Find the named published study; by default, the largest model's of those with the most main chapters."""
    if name is not None:
        return published_folder(name)
    if not (found := published_folders()):
        raise UserError("No study has been published in this book. Make one with `repeng-nb run`.")
    chapters = [chapter for chapter in chapters_of(SHIPPED_BOOK).values() if not _one_model_will_do(chapter)]

    def rank(path: Path) -> tuple[int, int]:
        study = Study(path)
        whole = [
            all(study.key(table) for table in chapter.tables if table not in PRIVATE) for chapter in chapters
        ]
        model = study.manifest["model"]
        return sum(whole), model["n_layers"] * model["hidden_size"] ** 2  # in proportion to its weights

    return max(found.values(), key=rank)


def find_study(name: str) -> Study:
    """Open the study in the folder `name`, or else the published one of that name."""
    return study if (study := Study(name)).manifest else Study(find_published(name))


def shown_by(chapter: Chapter, study: Study) -> Study:
    """Give the study that a chapter shows. `STAND_IN` has those that a published study may leave out."""
    is_left_out = study.published and not any(map(study.record, chapter.tables))
    return Study(STAND_IN) if is_left_out and _one_model_will_do(chapter) else study


def _one_model_will_do(chapter: Chapter) -> bool:
    return chapter.name in [*appendices_of(SHIPPED_BOOK), "sandbagging"]  # which needs fine-tunes


def rendering_copy(study: Study) -> Study:
    """Return the study to write pages into. One in `data/studies` is never written to, so it is copied to `studies`."""
    if not study.published or study.path.parts[-3:-1] != ("data", "studies"):
        return study
    copy = Study(Path("studies") / study.path.name)
    if copy.manifest and not copy.published:
        raise UserError(f"{copy.path} holds a study of your own. Move it, or run this in another folder.")
    with writing(copy.path):
        shutil.rmtree(copy.path / "tables", ignore_errors=True)
        shutil.copytree(study.path, copy.path, dirs_exist_ok=True)
    return Study(copy)
