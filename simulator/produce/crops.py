"""The crops that can be drawn, and pools of them."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from config.errors import InputError, suggest
from simulator.produce import corn, peanut, tomato
from simulator.produce.specimen import Produce, Specimen

# Separate random streams, so that no seed can put a training specimen on the simulator's belt.
_BELT, _TRAINING = 1, 2
_THREADS = 2


@dataclass(frozen=True)
class Crop:
    shares: Mapping[str, Mapping[str, float]]
    """How common each class of each attribute is on a line."""
    draw: Callable[[Generator, Mapping[str, str]], Specimen]
    pool: int
    mm_per_px: float
    """The scale that a line would photograph it at."""
    belts: tuple[str, ...]
    """The belts that it stands out on, the usual one first."""


CROPS = {
    "tomato": Crop(tomato.SHARES, tomato.draw, pool=125, mm_per_px=0.25, belts=("white", "black", "blue")),
    "peanut": Crop(peanut.SHARES, peanut.draw, pool=250, mm_per_px=0.3, belts=("blue", "black")),
    "corn": Crop(corn.SHARES, corn.draw, pool=80, mm_per_px=0.6, belts=("black", "blue")),
}


def crop_named(name: str) -> Crop:
    if name.lower() not in CROPS:
        raise InputError(f'There is no drawn crop called "{name}". {suggest(name, CROPS)}')
    return CROPS[name.lower()]


def drawn(crop: str, seed: int = 0) -> Produce:
    """A pool of drawn items for the simulator's belt."""
    kind = crop_named(crop)
    rng = np.random.default_rng([_BELT, seed])
    dealt = {attribute: _deal(rng, shares, kind.pool) for attribute, shares in kind.shares.items()}
    classes = [{attribute: dealt[attribute][n] for attribute in dealt} for n in range(kind.pool)]
    with ThreadPoolExecutor(_THREADS) as pool:
        specimens = list(pool.map(kind.draw, rng.spawn(kind.pool), classes))
    return Produce({name: tuple(shares) for name, shares in kind.shares.items()}, specimens, kind.belts[0])


def training_stream(seed: int) -> Generator:
    return np.random.default_rng([_TRAINING, seed])


def _deal(rng: Generator, shares: Mapping[str, float], count: int) -> list[str]:
    """Classes in their exact shares, shuffled, so that even a small pool has every class."""
    names = list(shares)
    picks = np.searchsorted(np.cumsum(list(shares.values())), (np.arange(count) + 0.5) / count)
    return [names[pick] for pick in rng.permutation(picks)]
