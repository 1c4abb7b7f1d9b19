"""An IPython extension that records all that a chapter reads, so that a later run can tell whether it is due."""

import json
from dataclasses import asdict

from repeng_nb import observing

_reading = observing.Reading(is_of_a_measurement=False)


def load_ipython_extension(_shell: object) -> None:
    observing.begin(_reading)


def record(folder: str) -> str:
    """Give what the chapter has read as a `Record` in JSON, or null if something that it read has no version."""
    from repeng_nb.study import Study, freshness

    study = Study(folder)
    freshness.note_package()
    freshness.note_users_modules()
    # A chapter may look for a table before it measures it, so the study counts as the chapter leaves it.
    _reading.versions["parameters", str(study.path)] = study.parameters_version()
    found = freshness.as_record(study, _reading, key="")
    found.needs.update({name: study.key(name) for name in found.needs})
    is_known = _reading in observing.readings and _reading.is_complete
    return json.dumps(asdict(found) if is_known and not freshness.what_changed(study, found.needs) else None)
