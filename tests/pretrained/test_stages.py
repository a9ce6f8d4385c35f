import pytest
import timm
import torch

from mocnn.api.errors import InputError
from mocnn.families.pretrained import DEFAULT_BACKBONES, DEFAULT_DROPPED_STAGES, Variant
from mocnn_trainer.families.base import Blueprint, Classifier
from mocnn_trainer.families.pretrained import load_backbone
from mocnn_trainer.transfer.stages import split_into_stages
from mocnn_trainer.transfer.tuning import training_precision
from tests.support.backbones import EFFICIENTNET, RESNET


def blueprint(**variables):
    return Blueprint("pretrained", Variant(**variables).architecture, image_size=40, classes=3)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("mobilenetv3_small_100", 13),  # the stem, 11 blocks and a last convolution
        ("resnet18", 9),
        ("convnext_atto", 16),  # the stem, 12 blocks and 3 downsamplings
        ("regnetx_002", 14),
        ("test_nfnet", 9),
        ("hrnet_w18_small", 1),  # parallel branches, so it stays whole
    ],
)
def test_the_stages_in_turn_are_the_network(name, count):
    model = timm.create_model(name, num_classes=0)
    stages, widths = split_into_stages(name, model)
    assert len(stages) == count
    maps = images = torch.randn(2, 3, 64, 64)
    with torch.no_grad():
        for stage, width in zip(stages, widths, strict=True):
            maps = stage(maps)
            assert maps.shape[1] == width
        assert torch.equal(maps, model.forward_features(images))


@pytest.mark.parametrize("side", [48, 72])
def test_a_transformers_stages_give_its_tokens_at_any_side(side):
    model = timm.create_model("test_vit", dynamic_img_size=True, dynamic_img_pad=True).eval()
    expected = model.forward_features(images := torch.randn(2, 3, side, side))
    stages, _ = split_into_stages("test_vit", model)
    torch.testing.assert_close(stages(images).mean(dim=(2, 3)), expected.mean(dim=1))


def test_what_cannot_be_built_is_explained():
    with pytest.raises(InputError, match="neither a convolutional network nor"):
        blueprint(backbone="xcit_nano_12_p16_224.fb_in1k").build()
    with pytest.raises(InputError, match="so its width is 1"):
        blueprint(backbone=RESNET, width=0.5).build()
    with pytest.raises(InputError, match="no pretrained backbone named resnet19"):
        blueprint(backbone="resnet19.a1").build()
    with pytest.raises(InputError, match="too few stages to drop 30"):
        blueprint(backbone=RESNET, dropped_stages=30).build()
    with pytest.raises(InputError, match="depth: unknown field"):
        Variant.of(Variant().architecture.model_copy(update={"variables": {"depth": 3}}))


def test_a_network_normalises_as_its_backbone_was_trained():
    model = Classifier(blueprint(backbone=EFFICIENTNET), mean=(0.1,) * 3, std=(0.9,) * 3)
    config = timm.get_pretrained_cfg(EFFICIENTNET)
    assert model.mean.flatten().tolist() == pytest.approx(config.mean)
    assert model.std.flatten().tolist() == pytest.approx(config.std)
    assert model.input_shape == (3, 40, 40)


def test_a_frozen_backbone_stays_as_it_is_in_any_training():
    model = Classifier(blueprint(backbone=EFFICIENTNET, fine_tune=False, resolution=32)).train()
    before = {name: value.clone() for name, value in model.state_dict().items()}
    model(torch.rand(4, 3, 40, 40)).square().sum().backward()
    torch.optim.SGD(model.parameters(), 0.1).step()
    changed = [name for name, value in model.state_dict().items() if not torch.equal(value, before[name])]
    assert changed
    assert all(name.startswith("network.head.") for name in changed)


def test_the_default_backbones_allow_commercial_use():
    assert {timm.get_pretrained_cfg(name).license for name in DEFAULT_BACKBONES} == {"apache-2.0"}


def test_the_default_space_starts_under_2m_flops():
    cheapest = blueprint(backbone=DEFAULT_BACKBONES[0], dropped_stages=DEFAULT_DROPPED_STAGES, resolution=48)
    assert Classifier(cheapest).measure().flops < 2e6


@pytest.mark.parametrize("dropped", [0, 6])
def test_a_heavy_backbone_trains_in_the_precision_that_it_was_timed_in_at_any_depth(dropped):
    backbone = load_backbone("convnext_tiny.fb_in22k_ft_in1k", None).without_last(dropped)
    assert training_precision(backbone, torch.bfloat16) is torch.bfloat16
