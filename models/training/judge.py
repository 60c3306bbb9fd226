"""A trained network with all that the line needs of it: calibrated scores, strangeness and heat maps."""

from math import ceil

import numpy as np
import torch
from torch import Tensor, nn

from config.recipe import Attributes
from models.attributes import columns_of
from models.classifier import HEAT, LOGITS, SCORES, STAGE, STRANGENESS
from models.networks.network import LinearHead, Network
from models.training.augmentation import Variation, vary
from models.training.fitting import in_batches
from models.training.photo_set import PhotoSet
from vision.frames import Pixels

_CHANNELS_A_STAGE = 64
_RIDGE = 1e-3
_VIEWS_TO_FIT = 1000
_MARGIN = 1.1  # beyond the 99th percentile of the held-out views
_MOST_MEDIANS = 2.2  # a few stray objects among the held-out photos must not open the door to all others


class Judge(nn.Module):
    """Strangeness is the Mahalanobis distance of a view's mean features from those of the training photos.

    The last stage is left out of it: that one has learnt to ignore whatever does not tell the classes apart.
    """

    sharpness: Tensor
    centre: Tensor
    whitening: Tensor

    def __init__(self, network: Network, attributes: Attributes) -> None:
        super().__init__()
        self.network = network
        self.spans = list(columns_of(attributes).values())
        for name in ("sharpness", "centre", "whitening"):
            self.register_buffer(name, torch.empty(0))

    def forward(self, crops: Tensor) -> dict[str, Tensor]:
        maps, head = self.network.feature_maps(crops), self.network.head
        logits = head(maps[-1]) * self.sharpness
        tensors = {
            SCORES: torch.cat([logits[:, span].softmax(1) for span in self.spans], 1),
            STRANGENESS: self.distance(_summary(maps)),
        }
        if isinstance(head, LinearHead):
            evidence = head.evidence(maps[-1])
            tensors[HEAT] = torch.cat(
                [evidence[:, span] - evidence[:, span].mean(1, keepdim=True) for span in self.spans], 1
            )
        return tensors | {LOGITS: logits} | {f"{STAGE}{number}": part for number, part in enumerate(maps, 1)}

    def distance(self, summary: Tensor) -> Tensor:
        return ((summary - self.centre) @ self.whitening).square().sum(1).sqrt()


def make_judge(
    network: Network,
    training: PhotoSet,
    validation: PhotoSet,
    variation: Variation,
    random: np.random.Generator,
) -> Judge:
    """The judge comes back on the CPU."""
    judge = Judge(network, training.attributes).eval()

    def summarise(crops: Pixels) -> Tensor:
        return in_batches(lambda part: _summary(network.feature_maps(part)), crops, network.mean.device)

    def views_of(photos: PhotoSet, most: int) -> tuple[Pixels, Tensor]:
        """Each photo as it is, and as a line might see it."""
        chosen = random.permutation(len(photos.labels))[:most]
        again = np.tile(chosen, min(ceil(most / len(chosen) / 2), 8))
        crops = np.concatenate([photos.crops[chosen], vary(photos.crops[again], variation, random)])
        return crops, torch.from_numpy(photos.labels[np.concatenate([chosen, again])])

    known = summarise(views_of(training, _VIEWS_TO_FIT)[0]).double()
    spread = known.std(0) + 1e-3 * known.std(0).mean() + 1e-9
    variances, directions = torch.linalg.eigh(torch.cov((known / spread).T))
    judge.centre = known.mean(0).float()
    judge.whitening = (directions / (variances.clamp(min=0) + _RIDGE).sqrt() / spread[:, None]).float()

    crops, labels = views_of(validation, _VIEWS_TO_FIT // 4)
    distances = judge.distance(summarise(crops))
    judge.whitening /= limit_of(distances, len(validation.labels))

    logits = in_batches(network, crops, network.mean.device)
    judge.sharpness = torch.ones(logits.shape[1])
    for span in judge.spans:
        mine = (labels >= span.start) & (labels < span.stop)
        photos = int(((validation.labels >= span.start) & (validation.labels < span.stop)).sum())
        judge.sharpness[span] = best_sharpness(logits[mine, span], labels[mine] - span.start, photos)
    return judge.cpu()


def limit_of(distances: Tensor, photos: int) -> float:
    """The distance beyond which a view is foreign. The fewer the photos, the less of the crop they show."""
    edge = min(_MARGIN * distances.quantile(0.99).item(), _MOST_MEDIANS * distances.median().item())
    return max(edge * (1 + 4 / photos), 1e-6)


def best_sharpness(logits: Tensor, labels: Tensor, photos: int) -> float:
    """Temperature scaling. Getting a few photos all right proves little, so it allows for one error."""
    choices = torch.logspace(-2, 1, 150)
    doubt = min(logits.shape[1] / (logits.shape[1] - 1) / (photos + 2), 1)
    losses = [nn.functional.cross_entropy(logits * each, labels, label_smoothing=doubt) for each in choices]
    return choices[torch.stack(losses).argmin()].item()


def _summary(maps: list[Tensor]) -> Tensor:
    # ONNX Runtime pools in its own blocked layout, where a mean would first have it reorder the whole map.
    means = [nn.functional.adaptive_avg_pool2d(part, 1).flatten(1) for part in maps[:-1] or maps]
    return torch.cat([mean[:, :: -(-int(mean.shape[1]) // _CHANNELS_A_STAGE)] for mean in means], 1)
