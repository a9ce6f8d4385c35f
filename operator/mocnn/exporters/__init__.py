"""The formats that a model's ONNX file is converted to, one file for each."""

from mocnn.exporters.base import Exporter
from mocnn.exporters.litert import LiteRT
from mocnn.exporters.litert_int8 import LiteRTInt8
from mocnn.exporters.ncnn import Ncnn

EXPORTERS: dict[str, Exporter] = {each.name: each for each in (LiteRT(), LiteRTInt8(), Ncnn())}
