"""Runs a model file on crops, with ONNX Runtime and no torch."""

import os
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from config.errors import InputError, suggest
from config.recipe import BUNDLED
from models.attributes import columns_of
from models.card import read_card
from models.heat import spread_heat

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads
import onnxruntime

BUNDLED_FOLDER = Path(__file__).parent / "bundled"
MAX_FILE_BYTES = 1 << 30
INPUT, SCORES, STRANGENESS, HEAT = "crops", "scores", "strangeness", "heat"
STAGE, LOGITS = "stage_", "logits"  # tensors inside the network, which `sortline explain` finds by name
_PIXELS_A_RUN = 8 * 96 * 64  # a larger batch falls out of the processor's cache, and is slower a view


@dataclass(frozen=True)
class Views:
    scores: NDArray[np.float32]
    """Views by classes, attributes side by side. Each attribute's scores are calibrated, and sum to 1."""
    strangeness: NDArray[np.float32]
    """Distance from the training photos. Above 1, the view is not of this crop."""


class Classifier:
    """One model, on one thread. Several threads may call it at once."""

    def __init__(self, content: bytes, name: str, source: str | None = None) -> None:
        source = source or name
        self.name = name
        self.version = sha256(content).hexdigest()[:12]
        self.content = content
        self._session = open_session(content, source)
        self.card = read_card(self._session.get_modelmeta().custom_metadata_map, source)
        self.attributes = self.card.attributes
        self.crop_shape = self.card.crop_shape
        self.drawn = self.card.drawn
        self.whole_image = self.card.whole_image
        self.has_heat_map = any(output.name == HEAT for output in self._session.get_outputs())
        self._classes = sum(map(len, self.attributes.values()))
        on_cpu = self._session.get_providers()[0] == "CPUExecutionProvider"
        self._batch = max(1, _PIXELS_A_RUN // (self.crop_shape[0] * self.crop_shape[1])) if on_cpu else 64
        self._try_once(source)

    def classify(self, crops: NDArray[np.uint8]) -> Views:
        """`crops` is views by height by width by RGB, from `vision.crops`."""
        views = Views(np.empty((len(crops), self._classes), np.float32), np.empty(len(crops), np.float32))
        for start in range(0, len(crops), self._batch):
            part = slice(start, start + self._batch)
            outputs = self._session.run([SCORES, STRANGENESS], {INPUT: crops[part]})
            views.scores[part], views.strangeness[part] = outputs
        return views

    def heat_map(self, crop: NDArray[np.uint8], column: int | None = None) -> NDArray[np.float32] | None:
        """Where the crop speaks for a class, from 0 to 1, at the crop's own size.

        `column` is the class's place in the scores; the default is the likeliest class of the first
        attribute. None for a network with hidden layers in its head, which needs `sortline explain`.
        """
        if not self.has_heat_map:
            return None
        fitted = cv2.resize(crop, self.crop_shape[::-1], interpolation=cv2.INTER_AREA)
        scores, heat = self._session.run([SCORES, HEAT], {INPUT: fitted[None]})
        if column is None:
            first, *_ = columns_of(self.attributes).values()
            column = int(scores[0, first].argmax())
        return spread_heat(heat[0, column], crop.shape[:2])

    def _try_once(self, source: str) -> None:
        """A file whose network does not match its description must fail now, and not on the line."""
        try:
            scores, strangeness = self._session.run(
                [SCORES, STRANGENESS], {INPUT: np.full((2, *self.crop_shape, 3), 128, np.uint8)}
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{source} is damaged: its network does not run. Copy it again.") from error
        if scores.shape != (2, self._classes) or strangeness.shape != (2,) or not np.isfinite(scores).all():
            raise InputError(f"{source} is damaged: its network does not score its classes. Train it again.")


def bundled_names() -> list[str]:
    return sorted(BUNDLED + path.stem for path in BUNDLED_FOLDER.glob("*.onnx"))


def load_classifier(name: str | Path) -> Classifier:
    """Opens a model file, or `bundled:NAME`."""
    if str(name).lower().startswith(BUNDLED):
        title = str(name).lower()
        if title not in bundled_names():
            raise InputError(f'There is no model "{name}". {suggest(title, bundled_names())}')
        path = BUNDLED_FOLDER / f"{title.removeprefix(BUNDLED)}.onnx"
    else:
        path = Path(name)
        title = path.name
    if not path.is_file():
        meant = BUNDLED + title.lower()
        advice = f'Did you mean "{meant}"?' if meant in bundled_names() else "Make one with `sortline train`."
        raise InputError(f"There is no model file {path}. {advice}")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_FILE_BYTES >> 20} MB, the limit for a model file.")
        return Classifier(path.read_bytes(), title, str(name))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def open_session(content: bytes, source: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4
    cuda = [name for name in onnxruntime.get_available_providers() if name == "CUDAExecutionProvider"]
    try:
        return onnxruntime.InferenceSession(content, options, [*cuda, "CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise InputError(
            f"{source} is not a model that this release can open: it is damaged, is not an ONNX file, "
            "or comes from a newer sortline."
        ) from error
