"""The page on errors quotes messages that the code has."""

import ast
import re
from pathlib import Path

import steadfit


def test_every_quoted_message_is_in_the_source():
    texts = "\n".join(
        node.value
        for file in Path(steadfit.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text("utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    )
    page = (Path(__file__).parents[1] / "docs" / "errors.md").read_text("utf-8")
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", page, re.MULTILINE))
    quoted = re.findall(r"`(.*?)`", first_cells)
    assert len(quoted) > 30
    assert [words for words in quoted if words not in texts] == []
