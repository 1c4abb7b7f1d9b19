import numpy as np
from click.testing import CliRunner

from repeng_nb.cli import main
from repeng_nb.monitor import ProbeFile
from tests.chapters.support import run_here
from tests.planted import swept
from tests.support import ROOT

RELEASED_CARD = ProbeFile.read(ROOT / "tests" / "released" / "2006f5f" / "probe.safetensors").card


def monitored(study):
    """Runs the sweep, which `export --algorithm` needs, and returns what the `monitor` chapter said."""
    swept(study)
    return run_here("monitor", study, n_resamples=40)


def invoke(*arguments, exit_code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def any_probe(**changes):
    """A probe for any tiny model, which must be called a fine-tuned copy."""
    return ProbeFile(RELEASED_CARD.model_copy(update={"layers": [1]} | changes), np.ones((1, 32)))
