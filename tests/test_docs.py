"""The manual's snippets and examples run, and its reference is complete."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import steadfit
from steadfit import demo
from steadfit._backend import loader

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def snippets(page):
    """Blocks marked `py` need something that a test lacks, such as the network."""
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def data_of(page):
    """The public files that a page reads, which a comment on it lists."""
    return " ".join(re.findall(r"<!-- data: (.*?) -->", page.read_text("utf-8"))).split()


def each_page(with_data):
    pages = [page for page in PAGES if snippets(page) and bool(data_of(page)) == with_data]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run_snippets(page, folder):
    """They must not warn either: ordinary correct use is silent."""
    script = folder / "page.py"
    script.write_text("\n".join(snippets(page)), "utf-8")
    command = [sys.executable, "-W", "error::UserWarning:__main__", script]
    environment = os.environ | {"MPLBACKEND": "agg", "STEADFIT_DATA": str(folder)}
    subprocess.run(command, check=True, timeout=600, cwd=folder, env=environment)


@pytest.mark.heavy
@each_page(with_data=False)
def test_snippets_run(page, tmp_path):
    run_snippets(page, tmp_path)


@pytest.mark.heavy
@each_page(with_data=True)
def test_snippets_on_public_data_run(page, tmp_path, data_dir):
    for name in data_of(page):
        (tmp_path / Path(name).name).symlink_to(data_dir.resolve() / name)
    run_snippets(page, tmp_path)


def test_the_reference_lists_every_public_name():
    reference = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/reference/*.md"))
    assert set(steadfit.__all__) <= set(re.findall(r"^::: steadfit\.(\w+)$", reference, re.M))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.heavy
def test_the_spectral_clustering_example(capsys):
    runpy.run_path(str(ROOT / "examples" / "spectral_clustering.py"))
    ours, pca = map(float, re.findall(r": (0\.\d+)$", capsys.readouterr().out, re.MULTILINE))
    assert ours > pca + 0.1


def test_the_demo_names_its_backend_and_shows_gains(capsys):
    demo.main()
    output = capsys.readouterr().out
    _, pca, rgdr, logistic, ldl4c = map(float, re.findall(r"  (0\.\d+)$", output, re.MULTILINE))
    assert f"backend: {f'native, {loader.ISA}' if loader.ISA else 'numpy'}" in output
    assert rgdr > pca
    assert ldl4c > logistic
    percentages = map(float, re.findall(r"  ([\d.]+)%$", output, re.MULTILINE))
    majority, shares, crowd, imputer_error, _, our_error, forest, detector = percentages
    assert crowd > max(majority, shares)
    assert our_error < imputer_error
    assert detector > forest
