"""How a file becomes a model's input, as the model's card records it."""

from mocnn.api.base import Model


class Preprocessing(Model):
    image_size: int
    steps: str = (
        "Turn upright by EXIF, scale to 8-bit RGB, lay on white if transparent, "
        "fit whole into the square (bicubic), centre on white."
    )
    input: str = "float32 RGB in 0..1, shaped N×3×S×S. The model normalises it."


class VolumePreprocessing(Model):
    spacing: list[float]
    patch_size: list[int]
    steps: str = "Turn to RAS, resample to the spacing (trilinear), standardise each channel over the whole volume."
    input: str = "float32 patches shaped N×C×X×Y×Z. Cover a volume with a sliding window."
