"""The 3D U-Net of Auto-FedRL (Guo et al., 2022)."""

from mocnn.families.base import Family


class UNet(Family):
    """One fixed network that segments volumes, for federations."""

    name = "unet"
    network = "mocnn_trainer.families.unet:build"
    searchable = False
    space_fields = required_fields = ()
    segments = True
