"""The network that a federation trains, and its weights as they travel."""

from pathlib import Path
from pkgutil import resolve_name

from torch import nn

from mocnn.documents.exchange import DataSchema, Network
from mocnn.families.base import FAMILIES
from mocnn_trainer.families.base import Blueprint, Classifier
from mocnn_trainer.federated.recipes import SiteRecipe
from mocnn_trainer.training.tensors import Weights, cpu_copies


def blueprint_of(network: Network, terms: DataSchema, asset_file: Path | None) -> Blueprint:
    shape = terms.shape[-1], len(terms.classes), terms.shape[0]
    return Blueprint(network.family, network.architecture, *shape, network.asset, asset_file)


def build(network: Network, terms: DataSchema, asset_file: Path | None = None) -> nn.Module:
    """A classifier's normalisation is fixed, so that no site need reveal its own statistics."""
    blueprint = blueprint_of(network, terms, asset_file)
    if network.architecture:
        FAMILIES[network.family].outline(network.architecture, blueprint.image_size)  # refuses one that is too deep
    return blueprint.build() if network.segments else Classifier(blueprint)


def recipe_of(network: Network) -> type[SiteRecipe]:
    recipe: type[SiteRecipe] = resolve_name(FAMILIES[network.family].site_recipe)
    return recipe


def weights_of(model: nn.Module) -> Weights:
    """Returns the parameters and batch-norm statistics, copied to the CPU."""
    floats = {name: value for name, value in model.state_dict().items() if value.is_floating_point()}
    return cpu_copies({name: value for name, value in floats.items() if name not in ("mean", "std")})


def load(model: nn.Module, weights: Weights) -> None:
    model.load_state_dict(model.state_dict() | weights)
