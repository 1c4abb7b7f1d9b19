"""What tests in several folders share."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
MIRROR = ROOT.parent / "shared" / "datasets"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

needs_mirror = pytest.mark.skipif(not MIRROR.is_dir(), reason="the datasets' offline mirror is absent")
