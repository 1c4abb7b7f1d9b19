"""Running chapters on a study."""

import time
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event
from typing import TYPE_CHECKING, Any

from filelock import Timeout
from joblib import cpu_count

from repeng_nb.book.executed import (
    current_inputs,
    executed_path,
    lacks_only_its_page,
    request_key,
    would_be_the_same,
)
from repeng_nb.book.schedule import in_stages
from repeng_nb.errors import UserError
from repeng_nb.study import Study
from repeng_nb.study.chapters import Chapter

if TYPE_CHECKING:
    from repeng_nb.book.launching import Launcher

_MOST_AT_ONCE = 4  # each holds a sweep's scores in memory


def run_chapters(study: Study, chapters: list[Chapter], parameters: dict[str, dict[str, Any]]) -> None:
    """Run chapters in order. One that shows a later chapter's table, as `evaluate` does, is then drawn again."""
    try:
        with study.lock("run").acquire(blocking=False):
            if all(would_be_the_same(study, chapter, parameters[chapter.name]) for chapter in chapters):
                print(f"Up to date: {', '.join(chapter.name for chapter in chapters)}")
                return
            from repeng_nb.book.launching import Launcher  # slow to import

            with Launcher(len(chapters)) as launcher:
                _run_stages(study, chapters, parameters, launcher)
                if again := [chapter for chapter in chapters if lacks_only_its_page(study, chapter)]:
                    print(
                        f"Adding later chapters' results to: {', '.join(chapter.name for chapter in again)}"
                    )
                    _run_stages(study, again, parameters, launcher)
    except Timeout as error:
        raise UserError(
            f"Another run is using {study.path}. Wait for it, or choose another --study."
        ) from error


def _run_stages(
    study: Study, chapters: list[Chapter], parameters: dict[str, dict[str, Any]], launcher: "Launcher"
) -> None:
    # On a published study nothing is measured, so no chapter needs another or a model.
    for stage in [chapters] if study.published else in_stages(chapters):
        if (at_once := min(len(stage), cpu_count(), _MOST_AT_ONCE)) > 1:
            _side_by_side(study, stage, parameters, launcher, at_once)
        else:
            for chapter in stage:
                _execute(study, chapter, parameters[chapter.name], launcher)


def _side_by_side(
    study: Study,
    stage: list[Chapter],
    parameters: dict[str, dict[str, Any]],
    launcher: "Launcher",
    at_once: int,
) -> None:
    """Run a stage's chapters in parallel. After a failure no chapter is begun, and those that are running finish."""
    has_failed = Event()

    def run(chapter: Chapter) -> None:
        try:
            if not has_failed.is_set():
                _execute(study, chapter, parameters[chapter.name], launcher, cpu_count() // at_once)
        except BaseException:
            has_failed.set()
            raise

    with ThreadPoolExecutor(at_once) as pool:
        longest_first = sorted(stage, key=lambda chapter: -len(chapter.tables))
        runs = {chapter: pool.submit(run, chapter) for chapter in longest_first}
        try:
            wait(runs.values())
        except KeyboardInterrupt:  # none of them holds activations that are yet to be saved
            has_failed.set()
            while wait(runs.values(), timeout=0.1).not_done:
                launcher.kill_all()
            raise
    for chapter in stage:
        runs[chapter].result()


def _execute(
    study: Study,
    chapter: Chapter,
    parameters: dict[str, Any],
    launcher: "Launcher",
    threads: int | None = None,
) -> None:
    """Execute a chapter. Only one that reaches its end replaces the earlier one in `notebooks/`."""
    from repeng_nb.book.kernel import execute, write_notebook  # while the kernels' libraries load

    if would_be_the_same(study, chapter, parameters):
        print(f"{chapter.name}: up to date\n", end="", flush=True)
        return
    print(f"{chapter.name}: running\n", end="", flush=True)  # one write, as others run beside it
    request = request_key(study, chapter, parameters)
    start, unfinished = time.perf_counter(), study.path / "unfinished" / chapter.path.name
    notebook = execute(
        chapter, parameters | {"study": str(study.path)}, unfinished, lambda: launcher.manager(threads)
    )
    notebook.metadata["repeng_nb"]["inputs"] = current_inputs(study, chapter)
    notebook.metadata["repeng_nb"]["request"] = request
    write_notebook(executed_path(study, chapter), notebook)
    unfinished.unlink(missing_ok=True)
    print(f"{chapter.name}: done in {time.perf_counter() - start:.0f} s\n", end="", flush=True)
