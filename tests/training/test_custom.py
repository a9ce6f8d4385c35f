"""Fetching, measuring and checking a user's own model."""

import pytest

from mocnn.api.errors import InputError
from mocnn.api.network import Architecture
from mocnn.api.space import Space
from mocnn.tasks.assets import FetchAssets
from mocnn.tasks.survey import SurveyNetworks
from mocnn_trainer.tasks.assets import run as fetch_assets
from mocnn_trainer.tasks.survey import run as run_survey
from tests.support.specs import ROOT
from tests.support.tasks import context_for, train_task

LINEAR = """\
import torch
from torch import nn

class Net(nn.Sequential):
    def forward(self, images):
        {forward}
        return super().forward(images)

def build(*, classes, image_size, width):
    {build}
    return Net(nn.Flatten(), nn.Linear(3 * image_size**2, width), nn.Linear(width, classes))
"""


def fetched(store, model):
    task = FetchAssets(family="custom", names=[model])
    return fetch_assets(task, context_for(task, store)).files


def survey(digits, model, variables, **settings):
    store, dataset = digits
    task = SurveyNetworks(
        space=Space(family="custom", model=model, variables=variables),
        dataset_digest=dataset.digest,
        assets=fetched(store, model),
        metric="accuracy",
        **settings,
    )
    return run_survey(task, context_for(task, store)).networks


def saved(folder, forward="pass", build="pass"):
    (folder / "nets.py").write_text(LINEAR.format(forward=forward, build=build))
    return f"{folder}/nets.py:build"


def test_a_transformers_flops_include_its_attention(digits):
    variables = {"width": {"values": [16]}, "depth": {"values": [2]}, "activation": {"values": ["gelu"]}}
    (found,) = survey(digits, f"{ROOT}/manifests/vit.py:build", variables)
    tokens, width = 16, 16
    layer = tokens * (4 * width**2 + 2 * 2 * width**2) + 2 * tokens**2 * width
    assert found.flops == tokens * 12 * width + 2 * layer + width * 10
    assert found.workload["matrixProducts"] == 2 * layer + width * 10


def test_one_combination_that_raises_spares_the_others(digits, tmp_path):
    networks = survey(digits, saved(tmp_path, build="assert width != 3, 'not three'"), {"width": {"min": 2, "max": 4}})
    assert {each.architecture.variables["width"]: each.error or each.flops for each in networks} == {
        2: 2 * 202,
        3: "nets.py, line 10: AssertionError: not three",
        4: 4 * 202,
    }


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"build": "def"}, "nets.py, line 10: SyntaxError"),
        ({"build": "return 3"}, "nets.py, line 9: it returned int"),
        ({"build": "classes = 7"}, r"nets.py, line 9: .* \(2, 10\), and it returned \(2, 7\)"),
        ({"forward": "raise SystemExit(0)"}, "nets.py, line 6: SystemExit"),
        ({"forward": "images = -images if images.mean() > 0 else images"}, "exported to ONNX. nets.py, line 6"),
    ],
)
def test_a_fault_is_reported_with_the_users_line(digits, tmp_path, fault, message):
    with pytest.raises(InputError, match=message):
        survey(digits, saved(tmp_path, **fault), {"width": {"values": [2]}})


def test_a_misspelt_variable_or_function_is_named(digits, tmp_path):
    with pytest.raises(InputError, match=r"line 9: TypeError: .*'widht'"):
        survey(digits, saved(tmp_path), {"widht": {"values": [2]}})
    with pytest.raises(InputError, match=r"nets.py has no function built"):
        fetched(digits[0], saved(tmp_path).replace(":build", ":built"))


def test_the_cache_key_follows_the_codes_content_and_not_its_place(digits, tmp_path):
    def key(folder, **changes):
        (tmp_path / folder).mkdir()
        (asset,) = fetched(digits[0], saved(tmp_path / folder, **changes)).values()
        return train_task(
            digits[1], family="custom", architecture=Architecture(variables={"width": 2}), asset=asset
        ).key

    assert key("a") == key("b") != key("c", build="width += 1")


def test_a_module_of_the_trainer_image_is_pinned_by_its_packages_content(digits, tmp_path, monkeypatch):
    package = tmp_path / "our_nets"
    package.mkdir()
    saved(package)
    (package / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    model = "our_nets.nets:build"
    assert survey(digits, model, {"width": {"values": [2]}})[0].flops == 404
    before = fetched(digits[0], model)[model].digest
    (package / "helpers.py").write_text("WIDTH = 3")
    assert fetched(digits[0], model)[model].digest != before
