"""How a file becomes a model's input, as the model's card records it."""

from typing import Literal, Self

from mocnn.api.base import Model

Fit = Literal["pad", "stretch"]
Window = tuple[float, float]

_FITTING: dict[Fit, str] = {
    "pad": "fit whole into the square (bicubic), centre on white",
    "stretch": "stretch to the square (bicubic)",
}


class Preprocessing(Model):
    """The steps from an image file to a square of pixels."""

    image_size: int
    fit: Fit | None = None
    """None means the steps of release 0.1.0, which pads."""
    window: Window | None = None
    """The values that become black and white, in an image of more than 8 bits. By default its whole range."""
    steps: str = (
        "Turn upright by EXIF, scale to 8-bit RGB, lay on white if transparent, "
        "fit whole into the square (bicubic), centre on white."
    )
    input: str = "float32 RGB in 0..1, shaped N×3×S×S. The model normalises it."

    @classmethod
    def of(cls, image_size: int, fit: Fit | None, window: Window | None = None) -> Self:
        """It puts the steps into words."""
        if fit is None:
            return cls(image_size=image_size)
        scaling = f" (if it has more bits, from {window[0]:g}..{window[1]:g}, clipped)" if window else ""
        steps = f"Turn upright by EXIF, scale to 8-bit RGB{scaling}, lay on white if transparent, {_FITTING[fit]}."
        return cls(image_size=image_size, fit=fit, window=window, steps=steps)


class VolumePreprocessing(Model):
    """The steps from a NIfTI file to patches."""

    spacing: list[float]
    unit: Literal["mm"] | None = None
    """It is the spacing's. None means the way of release 0.1.0, which takes each header's numbers as they are."""
    patch_size: list[int]
    steps: str = "Turn to RAS, resample to the spacing (trilinear), standardise each channel over the whole volume."
    input: str = "float32 patches shaped N×C×X×Y×Z. Cover a volume with a sliding window."
