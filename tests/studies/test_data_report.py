import json
import shutil

import pandas as pd

from tests.browser import opened_in_chromium
from tests.helpers import cli


def test_a_data_report_finds_a_wrong_label_that_can_then_be_excluded(recording, tmp_path):
    shutil.copytree(recording, tmp_path / "data")
    log = pd.read_csv(recording / "data.csv")
    log.loc[250, "w"] = -9
    log.to_csv(tmp_path / "data" / "data.csv", index=False)
    (tmp_path / "data" / "9.png").unlink()
    cli("data", "report", tmp_path / "data", "--brain", "deepest-lstm", "--out", tmp_path / "out")
    page = opened_in_chromium(tmp_path / "out" / "report.html", tmp_path / "browser")
    assert "9.png (line 11)" in page and page.count("<img") == 3 + 2 * 12 + 24
    assert (tmp_path / "out" / "worst.txt").read_text().startswith("data/250.png\n")
    found = json.loads(cli("data", "info", tmp_path / "data", "--exclude", tmp_path / "out" / "worst.txt", "--json"))
    assert found["frames"] == len(log) - 25
