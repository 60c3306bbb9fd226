"""The form that every architecture takes, so that one trainer, exporter and explainer serve them all."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from timm.layers.create_act import create_act_layer
from torch import Tensor, nn

_CHANNELS_A_BLOCK = 16


class Stages(nn.ModuleList):
    """Runs its stages in turn, and returns the feature map of each."""

    def forward(self, pictures: Tensor) -> list[Tensor]:
        maps = [pictures]
        for stage in self:
            maps.append(stage(maps[-1]))
        return maps[1:]


class Parallel(nn.ModuleList):
    """Gives each branch the same input, and concatenates their channels."""

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([branch(features) for branch in self], 1)


class LinearHead(nn.Module):
    """Averages the evidence for each class over the picture, so that the evidence is itself a heat map.

    With `peaks`, each feature's strongest place counts as much as its mean, so that a small mark is not lost.
    """

    def __init__(self, channels: int, classes: int, peaks: bool = False) -> None:
        super().__init__()
        self.peaks = peaks
        self.linear = nn.Linear(channels, classes)

    def forward(self, features: Tensor) -> Tensor:
        mean = features.mean((2, 3))
        logits: Tensor = self.linear((mean + features.amax((2, 3))) / 2 if self.peaks else mean)
        return logits

    def evidence(self, features: Tensor) -> Tensor:
        weight = self.linear.weight[..., None, None]
        return nn.functional.conv2d(features, weight)


def hidden_head(widths: Sequence[int], classes: int, activation: str, dropout: float = 0) -> nn.Sequential:
    """Flattens a map of `widths[0]` values, and passes it through hidden layers of the other widths."""
    layers: list[nn.Module] = [nn.Flatten()]
    for inputs, outputs in pairwise(widths):
        layers += [nn.Dropout(dropout), nn.Linear(inputs, outputs), create_act_layer(activation)]
    return nn.Sequential(*layers, nn.Linear(widths[-1], classes))


class Network(nn.Module):
    """Takes crops as they come from `vision.crops`, and gives a logit for each class of each attribute."""

    mean: Tensor
    gain: Tensor

    def __init__(
        self,
        body: nn.Module,
        head: nn.Module,
        mean: Sequence[float] = IMAGENET_DEFAULT_MEAN,
        std: Sequence[float] = IMAGENET_DEFAULT_STD,
        stretch: bool = False,
        with_head: Sequence[nn.Module] = (),
    ) -> None:
        """`body` returns a list of feature maps. `stretch` spreads each picture over the full range.

        `with_head` are parts of the body that start untrained, and so learn at the head's rate.
        """
        super().__init__()
        for module in body.modules():
            if isinstance(module, nn.Conv2d):
                _skip_pixels_first(module)
        self.new_parts = (head, *with_head)
        self.body, self.head, self.stretch = body, head, stretch
        self.register_buffer("mean", 255 * torch.tensor(mean).view(1, 3, 1, 1))
        self.register_buffer("gain", 1 / (255 * torch.tensor(std).view(1, 3, 1, 1)))

    def feature_maps(self, crops: Tensor) -> list[Tensor]:
        pictures = crops.permute(0, 3, 1, 2).float()
        if self.stretch:
            low, high = pictures.amin((1, 2, 3), keepdim=True), pictures.amax((1, 2, 3), keepdim=True)
            pictures = (pictures - low) * (255 / (high - low).clamp(min=1))
        maps: list[Tensor] = self.body((pictures - self.mean) * self.gain)
        return maps

    def forward(self, crops: Tensor) -> Tensor:
        logits: Tensor = self.head(self.feature_maps(crops)[-1])
        return logits

    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())


def _skip_pixels_first(convolution: nn.Conv2d) -> None:
    """The same sums another way: oneDNN corrupts memory in a strided 1x1 convolution of few channels."""
    down, right = convolution.stride
    if convolution.kernel_size == (1, 1) and convolution.in_channels < _CHANNELS_A_BLOCK and down * right > 1:
        convolution.stride = 1, 1
        convolution.register_forward_pre_hook(lambda _, inputs: inputs[0][..., ::down, ::right])


def last_map_shape(body: nn.Module, crop_shape: tuple[int, int]) -> torch.Size:
    """Channels, rows and columns."""
    body.eval()  # or the blank picture would enter the normalisation statistics
    with torch.no_grad():
        shape: torch.Size = body(torch.zeros(1, 3, *crop_shape))[-1].shape[1:]
    body.train()
    return shape
