import json

import pytest

from tests.cluster.kit import Search, mocnn
from tests.support.multi_label_search import SEARCH
from tests.support.tiles import CLASSES, tiled, write_tiles


def test_from_a_table_of_several_labels_to_a_prediction(tmp_path):
    files, labels = tiled(600)
    folder = write_tiles(tmp_path / "tiles", files, labels)
    dataset = {"source": mocnn("upload", folder).strip(), "imageSize": 16}
    status = Search.apply("tiles", dataset=dataset, **SEARCH).ends()
    (model,) = status["models"]
    assert status["dataset"]["metric"] == "meanAveragePrecision"
    assert model["testAccuracy"] > status["dataset"]["baselineAccuracy"] + 0.2
    assert "mean average precision" in mocnn("front", "tiles")

    mocnn("fetch", "tiles", "--output", tmp_path)
    scores = json.loads(mocnn("evaluate", tmp_path / "best", folder, "--json"))
    assert scores["meanAveragePrecision"] == pytest.approx(model["testAccuracy"], abs=1e-3)
    found = [sorted(each["classes"]) for each in json.loads(mocnn("predict", tmp_path / "best", folder, "--json"))]
    assert sum(answer == own for answer, own in zip(found, labels.values(), strict=True)) > len(found) / 2

    mocnn("report", "tiles", "--output", tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().count('data-title="Threshold"') == len(CLASSES)
