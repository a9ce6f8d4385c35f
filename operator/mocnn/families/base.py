"""The interface of a network family."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from mocnn.api.network import Architecture, Value
from mocnn.api.space import Space
from mocnn.api.training import default_epochs
from mocnn.families.outline import Outline


class Family:
    """Owns its variables, its cost model and its network. Only `name` and `network` have no default."""

    name: str
    network: str
    """MODULE:FUNCTION in the trainer. It takes a Blueprint, and returns a module from normalised images to logits."""

    searchable = True
    segments = False
    """It labels the voxels of volumes, and does not classify images."""
    max_gradient_norm: float | None = None
    space_fields: tuple[str, ...] = ("variables",)
    """The optional fields of a search's space that it takes."""
    required_fields: tuple[str, ...] = ("variables",)
    block_variables: tuple[str, ...] = ()
    glossary: dict[str, str] = {}
    """What its variables mean, by name, for a reader of the report."""
    search_defaults: dict[str, Any] = {}
    default_models: tuple[dict[str, Any], ...] = ()
    fit: Literal["pad", "stretch"] = "pad"
    """How an image is made square."""

    fetch: str | None = None
    """MODULE:FUNCTION in the trainer. It takes an asset's name and a Context, and returns the Asset."""
    survey: str | None = None
    """MODULE:FUNCTION in the trainer that replaces the plain Measure task, to probe accuracy too."""
    recipe: str | None = None
    """The trainer's module that takes the place of `mocnn_trainer.recipes.fast`."""
    site_recipe = "mocnn_trainer.federated.recipes:SiteRecipe"
    """MODULE:CLASS in the trainer that says how a federation's sites train it."""
    site_image_size: int | None = None
    """The side of a federation's images, unless its spec gives one. By default the sites agree on it."""
    runs_users_code = False

    def fill_defaults(self, space: Space) -> None:
        """Write its defaults into the space, so that a later release can't change a search that has begun."""

    def variables(self, space: Space) -> Mapping[str, Sequence[Value]]:
        """Each variable's values, by name. They are sorted, as the API server doesn't keep a mapping's order."""
        return {name: variable.choices for name, variable in sorted((space.variables or {}).items())}

    def architecture(self, values: Mapping[str, Value]) -> Architecture:
        return Architecture(variables=dict(values))

    def outline(self, architecture: Architecture, image_size: int) -> Outline | None:
        """The layers that its cost follows from, or None if a task must measure it.

        Raises InputError if the images are too small for the network.
        """
        return None

    def input_size(self, architecture: Architecture | None, image_size: int) -> int:
        """The side of the images that the network takes, given that of the prepared ones."""
        return image_size

    def largest_size(self, space: Space) -> int | None:
        """If its networks resize images themselves, the largest side that any of them takes."""
        return None

    def epochs(self, images: int, max_epochs: int = 300, *, final: bool = False) -> int:
        """The length of a candidate's fast training on so many images, or of its final model's."""
        return default_epochs(images, max_epochs, final=final)

    def is_frozen(self, architecture: Architecture) -> bool:
        """Whether only its head is fitted, in one pass over the images."""
        return False

    def asset_names(self, space: Space) -> list[str]:
        """All that must be fetched for a search."""
        return []

    def asset_name(self, architecture: Architecture | None, model: str | None) -> str | None:
        """The one that a network needs. `model` is the spec's field of that name."""
        return None
