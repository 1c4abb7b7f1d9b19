"""The pins install on the oldest Python that we claim, whichever one runs the tests."""

import tomllib
from importlib.metadata import distributions

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tests.support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
LINES = [line.partition("#")[0] for line in (ROOT / "constraints.txt").read_text().splitlines()]
PINS = {canonicalize_name(pin.name): pin.specifier for pin in map(Requirement, filter(None, LINES))}


def test_every_pin_allows_the_oldest_python():
    oldest = PROJECT["requires-python"].removeprefix(">=")
    allowed = {
        package.name: SpecifierSet(package.metadata.get("Requires-Python", ""))
        for package in distributions()
        if package.version in PINS.get(canonicalize_name(package.name), [])
    }
    assert allowed, "no pinned version is installed"
    assert not {name: pythons for name, pythons in allowed.items() if oldest not in pythons}


def test_every_dependency_is_pinned_within_its_range():
    extras = [line for lines in PROJECT["optional-dependencies"].values() for line in lines]
    for dependency in map(Requirement, PROJECT["dependencies"] + extras):
        [pin] = PINS[canonicalize_name(dependency.name)]
        assert pin.version in dependency.specifier, dependency
