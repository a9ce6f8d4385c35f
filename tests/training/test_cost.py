import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st

from mocnn.api.errors import InputError
from mocnn.api.network import Architecture
from mocnn.api.space import Space
from mocnn.families.base import FAMILIES
from mocnn_trainer.families.base import Blueprint
from mocnn_trainer.families.measure import measure
from mocnn_trainer.families.unet import UNet3d
from tests.support.specs import cost_of, dense

VALUES = {
    "layers": st.integers(1, 4),
    "growth_rate": st.integers(1, 9),
    "width": st.integers(1, 20),
    "expansion": st.integers(1, 4),
    "kernel_size": st.sampled_from([3, 5, 7]),
}


def measured(family, architecture, size, classes):
    return measure(Blueprint(family, architecture, size, classes).build(), (3, size, size))


@pytest.mark.parametrize(
    ("layers", "growth", "cost"),
    [
        ((4, 4, 4, 4), 8, (19_936_364, 63_810)),
        ((5, 8, 14, 10), 20, (201_350_116, 1_265_504)),
        ((6, 12, 24, 16), 32, (822_024_644, 6_794_642)),
    ],
)
def test_the_reference_networks(layers, growth, cost):
    architecture = dense([value for count in layers for value in (count, growth)])
    assert cost_of("densenet", architecture, 32, 10) == measured("densenet", architecture, 32, 10) == cost


def test_published_parameter_counts():
    resnet18 = Architecture(blocks=[{"layers": 2, "width": width} for width in (64, 128, 256, 512)])
    assert cost_of("resnet", resnet18, 224, 1000).parameters == 11_689_512
    assert measure(Blueprint("vgg9", None, 32, 10).build(), (3, 32, 32)).parameters == 3_491_530


def test_the_unet_answers_for_every_voxel():
    assert UNet3d(channels=2, classes=3)(torch.zeros(1, 2, 32, 48, 32)).shape == (1, 3, 32, 48, 32)


@pytest.mark.parametrize("family", [name for name, family in FAMILIES.items() if family.block_variables])
@given(st.data(), st.integers(4, 130) | st.sampled_from([48, 49, 96, 97]), st.integers(2, 20))
def test_the_formula_equals_the_real_network(family, data, size, classes):
    block = st.fixed_dictionaries({name: VALUES[name] for name in FAMILIES[family].block_variables})
    architecture = Architecture(blocks=data.draw(st.lists(block, min_size=1, max_size=5)))
    try:
        cost = cost_of(family, architecture, size, classes)
    except InputError:
        with pytest.raises(RuntimeError, match="too small"):
            measured(family, architecture, size, classes)
        assume(False)
    assert cost == measured(family, architecture, size, classes)


def test_a_space_steps_through_widths_and_odd_kernels():
    ranges = {"layers": (1, 1), "width": (8, 30, 8), "expansion": (2, 3), "kernelSize": (3, 7)}
    block = {name: dict(zip(("min", "max", "step"), limits, strict=False)) for name, limits in ranges.items()}
    space = Space(family="mobilenet", blocks=[block])
    assert space.bounds == [(0, 0), (0, 2), (0, 1), (0, 2)]
    assert [str(space.architecture(point)) for point in ((0, 0, 0, 1), (0, 2, 1, 2))] == ["1×8e2k5", "1×24e3k7"]
