"""A program written against the first release still finds every name, argument, option and parameter."""

from importlib import import_module
from inspect import signature
from operator import attrgetter
from pathlib import Path

import pytest
import yaml

from repeng_nb.book.chapters import chapters_of
from repeng_nb.cli import main
from tests.support import ROOT

INTERFACE = yaml.safe_load(Path(__file__).with_name("interface.yml").read_bytes())


@pytest.mark.parametrize("module", INTERFACE["names"])
def test_names_take_their_arguments_by_keyword_and_in_order(module):
    for name, listed in INTERFACE["names"][module].items():
        found = attrgetter(name)(import_module(module))
        if listed is None:
            continue
        takes = signature(found)
        bound = [None] if list(takes.parameters)[:1] == ["self"] else []
        renamed = getattr(found.__init__ if isinstance(found, type) else found, "renamed_keywords", {})
        keywords = [renamed.get(word.rstrip("="), word.rstrip("=")) for word in listed.split()]
        needed = [keyword for keyword, word in zip(keywords, listed.split(), strict=True) if "=" not in word]
        takes.bind(*bound, **dict.fromkeys(needed))
        takes.bind(*bound, **dict.fromkeys(keywords))
        assert [word for word in takes.parameters if word != "self"][: len(keywords)] == keywords or any(
            parameter.kind is parameter.VAR_POSITIONAL for parameter in takes.parameters.values()
        ), name


@pytest.mark.parametrize("command", INTERFACE["commands"])
def test_commands_keep_their_options(command):
    options = {option for parameter in main.commands[command].params for option in parameter.opts}
    assert options >= set(INTERFACE["commands"][command])


@pytest.mark.parametrize("chapter", INTERFACE["chapters"])
def test_chapters_keep_their_parameters(chapter):
    assert chapters_of(ROOT)[chapter].defaults.keys() >= INTERFACE["chapters"][chapter].keys()
