"""The network families, without torch. Each one's network is the file of the same name in mocnn_trainer.families."""

from mocnn.families.custom import Custom
from mocnn.families.densenet import DenseNet
from mocnn.families.mobilenet import MobileNet
from mocnn.families.pretrained import Pretrained
from mocnn.families.resnet import ResNet
from mocnn.families.unet import UNet
from mocnn.families.vgg9 import Vgg9

BUILT_IN = (Pretrained(), DenseNet(), ResNet(), MobileNet(), Custom(), Vgg9(), UNet())
