import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from lapwise.benchmarks.experiment import load_experiment
from lapwise.cli.main import app
from lapwise.core.settings import load_settings
from lapwise.fleets.settings import FleetStudy
from lapwise.simulator.towns.catalogue import load_town
from lapwise.simulator.towns.suites import load_routes
from lapwise.studies.adaptation import Adaptation
from lapwise.studies.sweep import Sweep
from lapwise.training.recipe import load_recipe
from tests.helpers import cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# By a key that only that kind of file has.
LOADERS = {
    "recipes:": lambda path: load_settings(Sweep, path, "sweep"),
    "partitions:": lambda path: load_settings(FleetStudy, path, "fleet"),
    "minutes:": lambda path: load_settings(Adaptation, path, "adaptation"),
    "start:": lambda path: load_routes(str(path), load_town("town:0")),
    "extends:": load_recipe,
    "brains:": load_experiment,
}


def examples(language):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [pytest.param(code, id=page.stem) for page in PAGES for code in pattern.findall(page.read_text())]


def commands_in(block):
    lines = (shlex.split(line, comments=True) for line in block.replace("\\\n", "").splitlines())
    return [words[1:] for words in lines if words[:1] == ["lapwise"]]


@pytest.mark.parametrize("block", examples("sh quick"))
def test_quick_commands_run(block, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for words in commands_in(block):
        cli(*words)
        assert "--out" not in words or Path(words[words.index("--out") + 1]).exists()


@pytest.mark.parametrize("block", examples("sh"))
def test_slow_commands_are_spelt_right(block):
    for words in commands_in(block):
        command = get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert command.make_context("lapwise", words).args == []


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
    assert next(load for key, load in LOADERS.items() if key in text)(path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
