"""Gathers the views of each item of one stint, and fuses them into its verdict."""

from collections import defaultdict
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from config.arrays import Table
from config.recipe import MEASURES, Recipe
from controller.records import Doubt
from models.classifier import Classifier
from models.fusion import fuse
from vision.crops import CROP_SHAPE, cut_crops
from vision.found import Found
from vision.frames import Pixels
from vision.measures import measure

_MEASURED_EVERY = 2  # views: opposite sides of a rolling item, for half the cost
_VIEWS_AT_ONCE = 36  # more fall out of the processor's cache
_STRANGENESS = len(MEASURES)
_SCORES = _STRANGENESS + 1


class _View(NamedTuple):
    crop: Pixels
    numbers: NDArray[np.float32]
    """Its measures, its strangeness and its scores."""
    frame: int


class Album:
    def __init__(self, recipe: Recipe, classifier: Classifier | None) -> None:
        self.recipe = recipe
        self._classifier = classifier
        self._classes = sum(map(len, classifier.attributes.values())) if classifier else 0
        self._crop_shape = classifier.crop_shape if classifier else CROP_SHAPE
        self._pages: defaultdict[int, list[_View]] = defaultdict(list)

    def add_views(self, found: Found, tracks: Table, frame: int) -> None:
        tracks = tracks.take(
            (tracks["views"] % _MEASURED_EVERY).argsort()
        )  # so that fewer parts are measured
        size = ceil(len(tracks) / ceil(len(tracks) / _VIEWS_AT_ONCE))
        for start in range(0, len(tracks), size):
            part = tracks[start : start + size]
            self._add_views(found.close_up(part["box"]), part, frame)

    def _add_views(self, found: Found, tracks: Table, frame: int) -> None:
        numbers = np.zeros((len(tracks), _SCORES + self._classes), np.float32)
        crops = cut_crops(found, np.arange(len(tracks)), self._crop_shape)
        (measured,) = (tracks["views"] % _MEASURED_EVERY == 0).nonzero()
        if len(measured):
            numbers[measured, :_STRANGENESS] = (
                measure(found, measured).view(np.float32).reshape(-1, len(MEASURES))
            )
        if self._classifier:
            views = self._classifier.classify(crops)
            numbers[:, _STRANGENESS], numbers[:, _SCORES:] = views.strangeness, views.scores
        for track, crop, row in zip(tracks["id"].tolist(), crops, numbers, strict=True):
            self._pages[track].append(_View(crop, row, frame))

    def close(self, items: Table) -> tuple[NDArray[np.float32], dict[int, Pixels]]:
        """Fills in what the views say of `items`. Returns their scores, and the deciding crop by track."""
        scores = np.zeros((len(items), self._classes), np.float32)
        (viewed,) = items["views"].nonzero()
        tracks, counts = items["track"][viewed].tolist(), items["views"][viewed]
        pages = [self._pages.pop(track) for track in tracks]
        if not pages:
            return scores, {}
        items["frame"][viewed] = [page[-1].frame for page in pages]
        numbers = np.zeros((len(pages), counts.max(), _SCORES + self._classes), np.float32)
        numbers[np.arange(numbers.shape[1]) < counts[:, None]] = [
            view.numbers for page in pages for view in page
        ]
        means = numbers[..., :_STRANGENESS].sum(axis=1).T / np.ceil(counts / _MEASURED_EVERY)
        for name, column in zip(MEASURES, means, strict=True):
            items[name][viewed] = column

        deciding = np.zeros(len(pages), np.intp)
        if self._classifier:
            verdicts = fuse(
                self._classifier.attributes,
                self.recipe.condemn,
                numbers[..., _SCORES:],
                numbers[..., _STRANGENESS],
                counts,
            )
            scores[viewed], deciding = verdicts.scores, verdicts.deciding_view
            unknown = viewed[verdicts.unknown]
            items["doubt"][unknown[items["doubt"][unknown] == Doubt.NONE]] = Doubt.UNKNOWN
        return scores, {
            t: page[view].crop for t, page, view in zip(tracks, pages, deciding.tolist(), strict=True)
        }

    def keep_only(self, tracks: list[int]) -> None:
        """Drops the views of tracks that ended with no verdict."""
        for track in self._pages.keys() - tracks:
            del self._pages[track]
