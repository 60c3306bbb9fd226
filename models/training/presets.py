"""What each `--arch` means: a network, and the schedule that trains it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Literal

import timm
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from config.errors import InputError, suggest
from models.card import MAX_SIDE_PX
from models.networks.alexnet import PeanutAlexNet
from models.networks.any_timm import TimmNetwork
from models.networks.compact import Compact
from models.networks.design import Design
from models.networks.inception import TomatoInception
from models.networks.nasnet import CornNasNet
from models.networks.resnets import FlaxResNet, JujubeResNet
from models.training.augmentation import LINE, Variation


class Schedule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    epochs: int = Field(ge=1, le=10_000)
    optimiser: Literal["adamw", "adam", "sgd", "adagrad", "rmsprop"]
    learning_rate: float = Field(gt=0, le=1)
    head_speed: float = Field(1, gt=0, le=100)
    """How many times faster the new layers learn."""
    anneal: bool = False
    """One cycle up to the learning rate and down to nothing, in place of a steady rate."""
    batch: int = Field(32, ge=2, le=1024)
    weight_decay: float = Field(0, ge=0, le=1)
    label_smoothing: float = Field(0, ge=0, lt=0.5)
    mixup: float = Field(0, ge=0, le=1)
    """The share of crops that are blended with another."""
    height_px: int = Field(224, ge=32, le=MAX_SIDE_PX)
    width_px: int = Field(224, ge=32, le=MAX_SIDE_PX)
    pretrained: bool = True
    precision: Literal["float32", "bfloat16"] = "float32"
    """Of training alone. A model file is always float32."""

    @property
    def crop_shape(self) -> tuple[int, int]:
        return self.height_px, self.width_px


@dataclass(frozen=True)
class Preset:
    design: Design
    schedule: Schedule
    variation: Variation = LINE


_OURS = Schedule(
    epochs=50,
    optimiser="adamw",
    learning_rate=0.0015,
    head_speed=4,
    anneal=True,
    weight_decay=0.05,
    label_smoothing=0.05,
    mixup=0.7,
    height_px=96,
    width_px=64,
)
_WHOLE_IMAGE_PX = 128

# Every preset keeps the line's changes of light and sensor, or its model would not hold up on a belt.
PRESETS = {
    "default": Preset(Compact(), _OURS, replace(LINE, light=0.35)),
    "tomato-inception": Preset(
        TomatoInception(),
        Schedule(epochs=50, optimiser="adam", learning_rate=0.001, height_px=299, width_px=299),
    ),
    "peanut-alexnet": Preset(
        PeanutAlexNet(), Schedule(epochs=50, optimiser="sgd", learning_rate=0.0001, pretrained=False)
    ),
    "corn-nasnet": Preset(
        CornNasNet(),
        Schedule(epochs=120, optimiser="adam", learning_rate=0.0001, pretrained=False),
        replace(LINE, turn_deg=20, shift=0.1, shear=0.1, zoom=0.1),
    ),
    "jujube-resnet": Preset(
        JujubeResNet(),
        Schedule(epochs=100, optimiser="sgd", learning_rate=0.01),
        replace(LINE, turn_deg=20, contrast=0.2, hue_deg=5),
    ),
    "flax-resnet": Preset(
        FlaxResNet(),
        Schedule(epochs=50, optimiser="adam", learning_rate=0.001),
        replace(LINE, turn_deg=0, shift=0.1, shear=0.1, zoom=0.1),
    ),
}


def choose(architecture: str, switches: Mapping[str, str], whole_image: bool = False) -> Preset:
    """The preset of that name, or one for the timm network of that name, with the switches applied."""
    preset = PRESETS.get(architecture.lower()) or _for_timm(architecture.lower())
    design, schedule = preset.design.model_dump(), preset.schedule.model_dump()
    if whole_image and isinstance(preset.design, Compact):
        schedule |= {"height_px": _WHOLE_IMAGE_PX, "width_px": _WHOLE_IMAGE_PX}
    known = [key for key in (*design, *schedule) if key != "name"]
    for key, value in switches.items():
        if key not in known:
            raise InputError(f'{architecture} has no switch "{key}". {suggest(key, known)}')
        (design if key in design else schedule)[key] = value
    # A scene has an up and a down, and an item on a belt has none.
    variation = replace(preset.variation, upside_down=False, camera=0) if whole_image else preset.variation
    try:
        return Preset(preset.design.model_validate(design), Schedule.model_validate(schedule), variation)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{fault['loc'][0]}={fault['input']} will not do. {fault['msg']}.") from None


def _for_timm(name: str) -> Preset:
    # A name with a source in front, such as hf-hub:, would load whatever that source holds.
    if ":" in name or not timm.is_model(name):
        close = get_close_matches(name, [*PRESETS, *timm.list_models()], n=1)
        raise InputError(
            f'There is no architecture "{name}". '
            + (f'Did you mean "{close[0]}"?' if close else f"Choose a timm name, or: {', '.join(PRESETS)}.")
        )
    try:
        settings = timm.models.get_pretrained_cfg(name)
    except RuntimeError as error:
        raise InputError(f"timm has no such weights: {error}") from None
    _, height, width = settings.input_size if settings else (3, 224, 224)
    changes = {"epochs": 15, "learning_rate": 0.0005, "mixup": 0, "height_px": height, "width_px": width}
    return Preset(TimmNetwork(name=name), _OURS.model_copy(update=changes))
