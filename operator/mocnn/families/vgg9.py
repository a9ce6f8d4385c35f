"""VGG-9, the classifier of Auto-FedRL (Guo et al., 2022)."""

from mocnn.families.base import Family


class Vgg9(Family):
    """One fixed network, for federations."""

    name = "vgg9"
    network = "mocnn_trainer.families.vgg9:build"
    searchable = False
    space_fields = required_fields = ()
    max_gradient_norm = 1  # it has no normalisation, and diverges at rates that suit the others
