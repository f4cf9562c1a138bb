import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lapwise.brains.runtime import View
from lapwise.core.errors import LapwiseError
from lapwise.core.files import cache_folder
from lapwise.core.images import decode_image
from lapwise.core.tables import read_numbers, read_rows
from lapwise.datasets.loading import load_dataset
from lapwise.datasets.recording import ImageFiles
from tests.helpers import cli, column, shades, write_shade

CLEAN = "image_name,v,w\n0.png,4,-0.5\n1.png,5.25,0\n2.png,6,1.5\n"


def dataset_of(folder, log, images=3, name="data.csv"):
    for number in range(images):
        write_shade(folder / f"{number}.png", 10 * number)
    (folder / name).write_bytes(log.encode())
    return load_dataset([folder])


def test_record_writes_jderobots_layout_with_recovery_and_noise(recording):
    log = pd.read_csv(recording / "data.csv")
    assert list(log.columns[:4]) == ["image_name", "v", "w", "timestamp"]
    assert log["image_name"].tolist() == [f"{number}.png" for number in range(len(log))]
    assert decode_image((recording / "7.png").read_bytes()).shape == (480, 640, 3)
    assert log["v"].between(0, 13).all() and 1 < log["w"].abs().max() <= 3
    found = json.loads(cli("data", "info", recording, "--json"))
    assert (found["format"], found["frames"], found["skipped"]) == ("jderobot-csv", len(log), 0)
    assert found["episodes"] == log["episode"].nunique() > 3


@pytest.mark.parametrize(
    ("layout", "log", "images"), [("jderobot", "data.csv", "*.png"), ("udacity", "driving_log.csv", "IMG/*")]
)
def test_an_interrupted_recording_carries_on_from_its_last_whole_row(tmp_path, layout, log, images):
    arguments = ["record", "--circuit", "meadow", "--laps", 0.05, "--format", layout, "--out", tmp_path]
    cli(*arguments)
    whole = (tmp_path / log).read_text()
    written = {path: path.stat().st_mtime_ns for path in tmp_path.glob(images)}
    (tmp_path / log).write_text("".join(whole.splitlines(keepends=True)[:12])[:-3])
    cli(*arguments)
    assert (tmp_path / log).read_text() == whole
    kept = [path for path, when in written.items() if path.stat().st_mtime_ns == when]
    assert len(kept) == 10 * len(written) / (whole.count("\n") - 1)


@pytest.mark.parametrize(
    "log",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("0.5", "0,5").replace("5.25", "5,25").replace("1.5", "1,5"),
        CLEAN.replace(",", "\t"),
        'My laps,,\n\n"Image Name", "V (m/s)", "W"\n"0.PNG", "4", "\u22120,5"\n,,\n"1.png", "5,25", "0"\n'
        '"2.png", "6", "1,5"',
        "w,image_name,v\n1.5,C:\\laps\\2.png,6\n-0.5,/home/me/0.png,4\n0,1.png,5.25\n",
        CLEAN.partition("\n")[2],
        "# " + CLEAN.replace("-0.5", "(0.5)") + "# the end\n",
        "Type,v,w\na,4,-0.5\nb,5.25,0\nc,6,1.5\n",
    ],
    ids=["clean", "windows", "semicolons", "tabs", "typed", "reordered", "headerless", "comments", "no image column"],
)
def test_a_log_reads_the_same_however_it_was_saved(tmp_path, log):
    dataset = dataset_of(tmp_path, log)
    assert (shades(dataset), column(dataset, "v"), column(dataset, "w")) == ([0, 10, 20], [4, 5.25, 6], [-0.5, 0, 1.5])
    assert not dataset.skipped


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (CLEAN.replace("5.25", "5,25"), "line 3: 4 fields"),
        (CLEAN.replace("5.25", '"5,250"'), "line 3: '5,250' could be a decimal or thousands"),
        (CLEAN.replace("v,w", "speed,steer"), "no header with the columns"),
        ("v,w\n1,2\n3,4\n", "cannot be paired for certain"),
    ],
)
def test_an_ambiguous_log_is_refused_with_its_line(tmp_path, log, cause):
    with pytest.raises(LapwiseError, match=cause):
        dataset_of(tmp_path, log)


@given(st.lists(st.floats(-900, 900), min_size=1, max_size=5), st.sampled_from([",.", ";,", ";.", "\t,"]))
def test_numbers_survive_any_separator_and_decimal_mark(tmp_path_factory, numbers, marks):
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_text(marks[0].join(["x", *(repr(number).replace(".", marks[1]) for number in numbers)]))
    assert read_numbers(path, read_rows(path), range(1, len(numbers) + 1)) == [numbers]


def test_bad_rows_are_listed_and_shift_nothing(tmp_path):
    dataset_of(tmp_path, "image_name,v,w\n" + "".join(f"{n}.png,{n},{'nan' if n == 5 else 0}\n" for n in range(8)), 8)
    (tmp_path / "1.png").unlink()
    (tmp_path / "3.png").write_bytes((tmp_path / "3.png").read_bytes()[:60])
    write_shade(tmp_path / "6.png", 60, size=(64, 20))
    dataset = load_dataset([tmp_path])
    assert (shades(dataset), column(dataset, "v")) == ([0, 20, 40, 70], [0, 2, 4, 7])
    reasons = ["missing image", "broken image", "label that is not a finite number", "image of another shape"]
    assert [entry.reason for entry in dataset.skipped] == reasons
    assert dataset.skipped[0].where.endswith("1.png (line 3)")


def test_nested_folders_and_time_gaps_make_episodes(tmp_path):
    for name in ("a", "only_curves/b"):
        rows = "".join(f"{n}.png,1,0,{time}\n" for n, time in enumerate((0, 0.09, 0.18, 9, 9.09)))
        dataset_of(tmp_path / name, "image_name,v,w,timestamp\n" + rows, 5)
    assert [len(episode) for episode in load_dataset([tmp_path, tmp_path / "a"]).episodes] == [3, 2, 3, 2]


def old_layout(folder, name, numbers):
    for position, number in enumerate(numbers):
        write_shade(folder / "Images" / f"{position}.png", number)
    (folder / name).write_text(
        "".join(f'{{"class3": slow, "classification": "left", "w": -0.5, "v": {n}}}' for n in numbers)
    )


def test_the_old_layout_pairs_by_number_and_offers_its_own_split(tmp_path):
    old_layout(tmp_path, "data.json", range(12))
    old_layout(tmp_path / "Train", "train.json", [7, 0, 11, 3, 9, 1, 5, 2])
    old_layout(tmp_path / "Test", "test.json", [10, 4, 8, 6])
    (tmp_path / "Images" / "4.png").unlink()
    ordered, shuffled = load_dataset([tmp_path]), load_dataset([tmp_path], in_order=False)
    assert shades(ordered) == column(ordered, "v") == [0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 11]
    assert shades(shuffled) == column(shuffled, "v")
    assert {(e.split, len(e), e.in_order) for e in shuffled.episodes} == {("train", 8, False), ("validation", 4, False)}


def test_cuts_are_found_from_the_images_unless_they_are_listed(recording, tmp_path):
    (tmp_path / "Images").mkdir()
    log = pd.read_csv(recording / "data.csv")
    numbers = [number for episode in (0, 3, 1) for number in log.index[log["episode"] == episode][:60]]
    for position, number in enumerate(numbers):
        shutil.copy(recording / f"{number}.png", tmp_path / "Images" / f"{position}.png")
    (tmp_path / "data.json").write_text('{"v": 5, "w": 0}' * len(numbers))
    assert [len(episode) for episode in load_dataset([tmp_path]).episodes] == [60, 60, 60]
    (tmp_path / "Breaks.TXT").write_text("0, 100  # a new run\n")
    assert [len(episode) for episode in load_dataset([tmp_path]).episodes] == [100, 80]


def test_the_cache_spares_decoding_notices_changes_and_can_be_deleted(tmp_path, monkeypatch):
    dataset_of(tmp_path, CLEAN)
    view, decoded, read = View((8, 4), (240, 480)), [], ImageFiles.read
    monkeypatch.setattr(ImageFiles, "read", lambda self, index: decoded.append(index) or read(self, index))

    def level(dataset):
        return dataset.episodes[0].frames.view(1, view)[0, 0, 0]

    assert level(load_dataset([tmp_path], view)) == 10 and 1 in decoded
    decoded.clear()
    assert level(load_dataset([tmp_path], view)) == 10 and 1 not in decoded
    write_shade(tmp_path / "1.png", 99)
    in_use = load_dataset([tmp_path], view)
    shutil.rmtree(cache_folder() / "frames")
    assert level(in_use) == level(load_dataset([tmp_path], view)) == 99


def test_an_exclusion_list_removes_frames_and_refuses_doubtful_names(tmp_path):
    for name in "ab":
        dataset_of(tmp_path / name, CLEAN)
    (tmp_path / "out.txt").write_text("# wrong label\r\nb\\1.png\r\n")
    assert shades(load_dataset([tmp_path], exclude=tmp_path / "out.txt")) == [0, 10, 20, 0, 20]
    (tmp_path / "out.txt").write_text("1.png")
    with pytest.raises(LapwiseError, match="line 1: '1.png' matches several"):  # noqa: RUF043
        load_dataset([tmp_path], exclude=tmp_path / "out.txt")


@pytest.mark.parametrize(
    ("sample", "rows"),
    [
        ("jderobot-csv/moncalvillo-headerless", 60),
        ("jderobot-csv/moncalvillo-type-v-w", 59),
        ("jderobot-json/vanessa-plain", 30),
        ("jderobot-json/vanessa-test-class3", 30),
        ("jderobot-json/vanessa-test-class9", 30),
    ],
)
def test_samples_without_images_give_their_labels_and_name_what_is_missing(reference, sample, rows):
    dataset = load_dataset([reference / "samples" / sample])
    assert (
        dataset.labels.shape == (rows, 2) and np.abs(dataset.labels[:, 1]).max() <= np.abs(dataset.labels[:, 0]).max()
    )
    assert [entry.reason for entry in dataset.skipped] == ["missing image"] * rows


def test_a_report_written_into_a_dataset_leaves_it_readable(tmp_path):
    dataset_of(tmp_path, CLEAN)
    cli("data", "report", tmp_path, "--out", tmp_path)
    assert shades(load_dataset([tmp_path])) == [0, 10, 20]
