"""The default network: the first stages of MobileNetV3, and a head that gives a heat map for free."""

from typing import Literal

import torch
from pydantic import Field
from timm.layers.conv_bn_act import ConvNormAct
from torch import nn

from models.networks.design import Design
from models.networks.imagenet import Weights
from models.networks.network import LinearHead, Network, Stages, last_map_shape

_MOBILENETS = {"large": "mobilenetv3_large_100.ra_in1k", "small": "mobilenetv3_small_100.lamb_in1k"}


class Compact(Design):
    mobilenet: Literal["large", "small"] = "large"
    stride: int = Field(3, ge=2, le=3)
    """Of the first layer. MobileNet's own is 2, which sees finer marks and takes twice the time."""
    stages: int = Field(4, ge=2, le=5)
    head_width: int = Field(128, ge=8, le=4096)

    def build(self, classes: int, crop_shape: tuple[int, int], weights: Weights) -> Network:
        mobilenet = weights.network(_MOBILENETS[self.mobilenet])
        stem = _coarser(mobilenet.conv_stem) if self.stride == 3 else mobilenet.conv_stem
        body = Stages([nn.Sequential(stem, mobilenet.bn1), *mobilenet.blocks[: self.stages]])
        widening = ConvNormAct(last_map_shape(body, crop_shape)[0], self.head_width, 1)
        body.append(widening)
        return Network(body, LinearHead(self.head_width, classes, peaks=True), with_head=[widening])


def _coarser(stem: nn.Conv2d) -> nn.Conv2d:
    """One convolution that gives what the 3x3 `stem` would on the picture averaged down to two thirds."""
    taps = torch.tensor([[3, 3, 0, 0, 0], [0, 1, 4, 1, 0], [0, 0, 0, 3, 3]]) / 6
    # With no padding at the sides, 64 columns halve evenly from 20, which saves a tenth of the time.
    coarser = nn.Conv2d(stem.in_channels, stem.out_channels, 5, 3, (1, 0), bias=False)
    coarser.weight.data = taps.T @ stem.weight.data @ taps
    return coarser
