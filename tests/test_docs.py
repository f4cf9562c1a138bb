import re
from pathlib import Path

import pytest

from lapwise.benchmarks.experiment import load_experiment
from lapwise.core.settings import read_mapping
from lapwise.studies.sweep import Sweep
from lapwise.training.recipe import load_recipe

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [pytest.param(code, id=page.stem) for page in PAGES for code in pattern.findall(page.read_text())]


@pytest.mark.parametrize("code", examples("python"))
def test_python_examples_run(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(code, names)
    assert names.keys() & {"report", "runtime", "info"}


@pytest.mark.parametrize("text", examples("yaml"))
def test_yaml_examples_are_valid(text, tmp_path):
    path = tmp_path / "example.yaml"
    path.write_text(text)
    if "recipes:" in text:
        assert Sweep(**read_mapping(path)).variants
    else:
        assert (load_recipe if "extends:" in text else load_experiment)(path).name == "example"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
