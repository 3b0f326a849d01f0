"""The manual's snippets and examples run, and its links and reference are current."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from steadfit import demo
from steadfit._backend import loader

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def snippets(page):
    """Blocks marked `py` need something that a test lacks, such as the network."""
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.heavy
@pytest.mark.parametrize("page", list(filter(snippets, PAGES)), ids=lambda page: page.name)
def test_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    script = tmp_path / "page.py"
    script.write_text("\n".join(snippets(page)), "utf-8")
    subprocess.run([sys.executable, script], check=True, timeout=600)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
def test_the_spectral_clustering_example(capsys):
    runpy.run_path(str(ROOT / "examples" / "spectral_clustering.py"))
    assert float(re.search(r"graph: ([\d.]+)", capsys.readouterr().out)[1]) > 0.7


def test_the_demo_names_its_backend_and_shows_gains(capsys):
    demo.main()
    output = capsys.readouterr().out
    _, pca, rgdr, logistic, ldl4c = map(float, re.findall(r"  (0\.\d+)$", output, re.MULTILINE))
    assert f"backend: {f'native, {loader.ISA}' if loader.ISA else 'numpy'}" in output
    assert rgdr > pca
    assert ldl4c > logistic
