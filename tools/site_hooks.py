"""MkDocs hooks: the README is the home page, and formulas are typeset when the site is built."""

import html
import re
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert
from mkdocs.structure.files import File

README = Path(__file__).parents[1] / "README.md"
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def on_files(files: Any, config: Any) -> Any:
    text = README.read_text("utf-8").replace("](docs/", "](")
    files.append(File.generated(config, "index.md", content=text))
    licence = README.with_name("LICENSE").read_text("utf-8")
    files.append(File.generated(config, "LICENSE", content=licence))
    return files


def on_page_content(page_html: str, **_: Any) -> str:
    """Browsers draw MathML themselves, so the site fetches no script and works offline."""

    def typeset(match: re.Match[str]) -> str:
        tag, latex = match[1], html.unescape(match[2])
        mathml = convert(latex, display="block" if tag == "div" else "inline")
        return f'<{tag} class="formula">{mathml}</{tag}>'

    return FORMULA.sub(typeset, page_html)
