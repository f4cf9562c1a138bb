import base64
import json
from pathlib import Path

import numpy as np
import pytest

from lapwise.brains.brain_file import load_brain
from lapwise.core.errors import LapwiseError
from lapwise.core.images import decode_image
from lapwise.fleets.data import load_fleet
from lapwise.training.recipe import load_recipe
from tests.browser import opened_in_chromium, tab_on
from tests.helpers import cli, sets

pytestmark = pytest.mark.xdist_group("fleet")
NOTEBOOK = Path(__file__).parents[2] / "docs" / "fleet.ipynb"
QUICK = [
    "changes.data.fleet.frames=1200",
    "clients=4",
    "partitions=[geographic]",
    "federation={rounds: 3, local_epochs: 2}",
]
QUICK += ["regions={rounds: 1, countries: {north: [SE]}}"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    cli("fleet", "partitions", *sets(QUICK), "--workers", 1, "--out", folder)
    return folder


def test_the_summary_sets_each_partition_beside_centralised_training(study):
    found = json.loads((study / "summary.json").read_text())
    assert set(found["test_loss"]) == {"centralised", "geographic"}
    assert found["samples"]["centralised"] == pytest.approx(found["samples"]["geographic"], rel=0.1)
    assert found["dropped_share"]["road_type"]["city"] > found["dropped_share"]["road_type"]["highway"]
    assert set(found["regional"]) == {"north", "all regions"} and "SE" in found["test_loss_by_group"]["country_code"]
    runtime = load_brain(study).runtime()
    assert runtime.step(np.zeros(runtime.view.shape, np.uint8))["holistic_path"].shape == (17, 3)


@pytest.mark.parametrize(
    ("option", "name"),
    [
        ("--country=se", "north"),
        ("--position=57.7,12", "north"),
        ("--country=DE", "brain"),
        ("--position=-30,20", "brain"),
    ],
)
def test_a_brain_is_picked_by_country_or_position(study, option, name):
    picked = Path(cli("region", study, option).strip())
    assert picked.stem == name and bool(load_brain(picked).description.provenance["fine_tuned_from"]) == (
        name != "brain"
    )


def test_hovering_over_the_map_shows_the_frames_id_and_picture(study, tmp_path):
    assert "Client 3" in opened_in_chromium(study / "report.html", tmp_path / "first")
    with tab_on(study / "report.html", tmp_path / "second") as tab:
        x, y = tab.value(
            """(() => {
                const map = document.getElementById("map");
                map.scrollIntoView();
                const pixels = map.getContext("2d").getImageData(0, 0, 1000, 640).data;
                const box = map.getBoundingClientRect();
                const at = pixels.findIndex((red, index) => index % 4 == 0 && pixels[index + 2] > red + 40) / 4;
                return [box.x + at % 1000 + 4, box.y + Math.floor(at / 1000) + 4];
            })()"""
        )
        assert tab.value("hovered.hidden") is True
        tab.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        frame_id = tab.value("hovered.innerText").split()[1]
        tab.value("new Promise(done => setTimeout(done, 500))")
        box = tab.value("hovered.firstChild.getBoundingClientRect().toJSON()")
        shown = decode_image(base64.b64decode(tab.call("Page.captureScreenshot")["data"]))
        tab.value("wanted.focus()")
        tab.call("Input.insertText", text=frame_id.lstrip("0") or "0")
        assert tab.value("found.innerText").split()[1] == frame_id
    assert f"id: {frame_id}" in cli("fleet", "partitions", *sets(QUICK), "--show", frame_id, "--out", tmp_path)
    whole = decode_image((tmp_path / f"frame-{frame_id}.png").read_bytes())[214:262]
    tile = shown[round(box["top"]) : round(box["bottom"]), round(box["left"]) : round(box["right"])]
    assert tile.mean(axis=(0, 1)) == pytest.approx(whole.mean(axis=(0, 1)), abs=4)


def test_filters_change_the_training_frames_and_nothing_else():
    fleet = load_fleet(load_recipe("holistic", ["data.fleet.frames=800"]))
    kept = fleet.training({"road_condition": ["normal", "wet"]}, {"country_code": "SE"})
    assert (
        "SE" not in set(kept["country_code"])
        and "snow" not in set(kept["road_condition"])
        and not kept["is_test"].any()
    )
    assert len(fleet.table) + len(fleet.dropped) == 800
    with pytest.raises(LapwiseError, match="Did you mean 'SE'"):
        fleet.training(leave_out={"country_code": "se"})


def test_the_notebook_runs(study, monkeypatch):
    """On the study above, which it finds finished."""
    from lapwise.studies import fleet

    load, run = fleet.load_study, fleet.run_fleet
    monkeypatch.setattr(fleet, "load_study", lambda name, _: load(name, QUICK))
    monkeypatch.setattr(fleet, "run_fleet", lambda settings, _: run(settings, study))
    names = {}
    for cell in json.loads(NOTEBOOK.read_text())["cells"]:
        exec("".join(cell["source"]) if cell["cell_type"] == "code" else "", names)
    assert names["path"].shape == (17, 3)
