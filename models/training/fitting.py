"""The training loop."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from math import ceil, inf, isfinite

import numpy as np
import torch
from numpy.typing import NDArray
from rich.progress import Progress
from torch import Tensor, nn, optim
from torch.optim.lr_scheduler import OneCycleLR
from torch.optim.swa_utils import update_bn

from config.errors import InputError
from config.recipe import Attributes
from models.attributes import columns_of
from models.card import Epoch
from models.networks.network import Network
from models.training.augmentation import blend, vary
from models.training.photo_set import PhotoSet
from models.training.presets import Preset, Schedule
from vision.frames import Pixels

_FEWEST_STEPS_AN_EPOCH = 8  # a small set is gone through several times, or it would hardly be learnt
_BATCHES_TO_SETTLE = 6
_FAINT_BLEND = 0.15  # a crop with more of another in it says little about its own label

_OPTIMISERS: dict[str, Callable[..., optim.Optimizer]] = {
    "adamw": partial(optim.AdamW, fused=True),
    "adam": partial(optim.Adam, fused=True),
    "sgd": partial(optim.SGD, momentum=0.9),
    "adagrad": optim.Adagrad,
    "rmsprop": optim.RMSprop,
}


@dataclass
class History:
    epochs: list[Epoch] = field(default_factory=list)
    interrupted: bool = False
    training_scores: list[NDArray[np.float32]] = field(default_factory=list)
    validation_scores: list[NDArray[np.float32]] = field(default_factory=list)
    """The score that each photo's own class had in each epoch; NaN where it was not drawn."""


def fit(
    network: Network,
    preset: Preset,
    training: PhotoSet,
    validation: PhotoSet,
    random: np.random.Generator,
    progress: Progress,
) -> History:
    """Leaves the network with the weights to keep.

    Those are the last of a schedule that annealed to its end: picking an epoch on a small validation part
    would only add noise. Otherwise, and after Ctrl-C, they are those with the least validation loss.
    """
    schedule, history = preset.schedule, History()
    device = network.mean.device
    steps = max(ceil(len(training.labels) / schedule.batch), _FEWEST_STEPS_AN_EPOCH)
    total = steps * schedule.epochs
    optimiser, pace = _optimiser(network, schedule, total)
    batches = _batches(training.labels, schedule.batch, random)
    bar = progress.add_task("Training", total=total)
    best, least_loss = None, inf
    try:
        for _ in range(schedule.epochs):
            network.train()
            losses: list[float] = []
            scores = np.full(len(training.labels), np.nan, np.float32)
            for _ in range(steps):
                chosen = next(batches)
                crops, blends = blend(
                    vary(training.crops[chosen], preset.variation, random), schedule.mixup, random
                )
                with torch.autocast(device.type, torch.bfloat16, enabled=schedule.precision == "bfloat16"):
                    logits = network(torch.from_numpy(crops).to(device)).float()
                labels = torch.from_numpy(training.labels[chosen]).to(device)
                own, loss = _loss(logits, labels, training.attributes, schedule.label_smoothing)
                _, other_loss = _loss(logits, labels.roll(1), training.attributes, schedule.label_smoothing)
                optimiser.zero_grad()
                torch.autograd.backward(
                    torch.lerp(loss, other_loss, torch.from_numpy(blends).to(device)).mean()
                )
                nn.utils.clip_grad_norm_(network.parameters(), 5, foreach=True)
                optimiser.step()
                if pace:
                    pace.step()
                unblended = blends < _FAINT_BLEND
                own_scores = own.detach().cpu().numpy()[unblended]
                scores[chosen[unblended]] = np.exp(own_scores)
                losses.extend(-own_scores)
                progress.advance(bar)
            if not pace:  # the weights are still moving, and the normalisation's running averages lag
                sample = (training.crops[next(batches)] for _ in range(_BATCHES_TO_SETTLE))
                update_bn(
                    (torch.from_numpy(vary(each, preset.variation, random)) for each in sample),
                    network,
                    device,
                )
            epoch, validation_scores = _validate(network, validation, float(np.mean(losses)))
            if epoch.validation_loss < least_loss:
                best, least_loss = deepcopy(network.state_dict()), epoch.validation_loss
            history.epochs.append(epoch)
            history.training_scores.append(scores)
            history.validation_scores.append(validation_scores)
            progress.update(bar, description=f"Training ({epoch.validation_accuracy:.1%} held out)")
    except KeyboardInterrupt:
        if not history.epochs:
            raise
        history.interrupted = True
    if best and (history.interrupted or not schedule.anneal):
        network.load_state_dict(best)
    network.eval()
    return history


def _optimiser(network: Network, schedule: Schedule, steps: int) -> tuple[optim.Optimizer, OneCycleLR | None]:
    new = [parameter for part in network.new_parts for parameter in part.parameters()]
    known = {id(parameter) for parameter in new}
    rest = [each for each in network.parameters() if each.requires_grad and id(each) not in known]
    rates = [schedule.learning_rate, schedule.learning_rate * schedule.head_speed]
    groups = [{"params": group, "lr": rate} for group, rate in zip((rest, new), rates, strict=True)]
    optimiser = _OPTIMISERS[schedule.optimiser](groups, weight_decay=schedule.weight_decay)
    if not schedule.anneal:
        return optimiser, None
    return optimiser, OneCycleLR(optimiser, rates, steps, pct_start=0.15, cycle_momentum=False)


def _loss(logits: Tensor, labels: Tensor, attributes: Attributes, smoothing: float) -> tuple[Tensor, Tensor]:
    """For each crop, the logarithm of its label's score, and its loss."""
    log_scores = own_attribute(logits, labels, attributes).log_softmax(1)
    own = log_scores.gather(1, labels[:, None])[:, 0]
    spread = log_scores.masked_fill(log_scores.isinf(), torch.nan).nanmean(1)
    return own, -torch.lerp(own, spread, smoothing)


def own_attribute(logits: Tensor, labels: Tensor, attributes: Attributes) -> Tensor:
    """Rules out, for each photo, the classes of the attributes that its label says nothing about."""
    spans = columns_of(attributes).values()
    owner = torch.tensor([span.start for span in spans for _ in range(span.start, span.stop)]).to(labels)
    return logits.masked_fill(owner != owner[labels, None], -inf)


def in_batches(function: Callable[[Tensor], Tensor], crops: Pixels, device: torch.device) -> Tensor:
    with torch.no_grad():
        return torch.cat(
            [function(part.to(device)).cpu() for part in torch.split(torch.from_numpy(crops), 32)]
        )


def _validate(network: Network, photos: PhotoSet, training_loss: float) -> tuple[Epoch, NDArray[np.float32]]:
    network.eval()
    labels = torch.from_numpy(photos.labels)
    logits = own_attribute(in_batches(network, photos.crops, network.mean.device), labels, photos.attributes)
    losses = nn.functional.cross_entropy(logits, labels, reduction="none")
    if not isfinite(training_loss + losses.mean().item()):
        raise InputError("Training diverged. Try a tenth of the rate, with `--set learning_rate=RATE`.")
    epoch = Epoch(
        training_loss=round(training_loss, 4),
        validation_loss=round(losses.mean().item(), 4),
        validation_accuracy=round((logits.argmax(1) == labels).float().mean().item(), 4),
    )
    return epoch, (-losses).exp().numpy()


def _batches(labels: NDArray[np.int64], size: int, random: np.random.Generator) -> Iterator[NDArray[np.intp]]:
    """Shuffled passes in which a rare class is repeated, by the square root of how rare it is."""
    counts = np.bincount(labels)
    repeats = np.sqrt(counts.max() / counts[labels])
    waiting = np.empty(0, np.intp)
    while True:
        while len(waiting) < size:
            rounded = (repeats + random.random(len(labels))).astype(int)
            waiting = np.concatenate(
                [waiting, random.permutation(np.repeat(np.arange(len(labels)), rounded))]
            )
        yield waiting[:size]
        waiting = waiting[size:]
