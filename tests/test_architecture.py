"""What import-linter's floors leave unsaid, and what every public estimator must explain."""

import ast
import doctest
import importlib
import re
from pathlib import Path

import pytest

import steadfit
from steadfit._storage.estimators import savable_classes

PACKAGE = Path(steadfit.__file__).parent
SOURCES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path.read_text("utf-8")
    for path in sorted(PACKAGE.rglob("*.py"))
}


def test_a_folder_is_imported_through_its_init():
    """But for the backend's types, which have a module for each area."""
    inside_another = [
        (name, node.module)
        for name, source in SOURCES.items()
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("steadfit.")
        if node.module.count(".") > 1 and node.module.split(".")[1] != name.split(".")[1]
        if not node.module.startswith("steadfit._backend.types.")
    ]
    assert inside_another == []


@pytest.mark.parametrize("name", [name for name, source in SOURCES.items() if ">>> " in source])
def test_the_examples_in_docstrings_run(name, tmp_path, monkeypatch, no_cluster):
    monkeypatch.chdir(tmp_path)
    module = importlib.import_module(name.removesuffix(".__init__"))
    result = doctest.testmod(module, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert result.attempted > 0
    assert result.failed == 0


@pytest.mark.parametrize("name", savable_classes())
def test_an_estimators_docstring_has_a_source_and_an_example(name):
    docstring = getattr(steadfit, name).__doc__
    assert re.search(r"[A-Z]\w+.{0,120}\b(19|20)\d\d\b", docstring.split("Examples")[0], re.DOTALL)
    assert ">>> " in docstring
