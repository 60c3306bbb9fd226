"""A camera's section of the line file."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from config.files import AnyCase, BadKey, FilePath, Name, NotNegative, OneOrMore, Positive, Section

PixelFormat = Literal["Mono8", "RGB8", "BGR8", "BayerRG8", "BayerGR8", "BayerGB8", "BayerBG8"]
_FORMATS = {name.lower(): name for name in get_args(PixelFormat)}
_KEY_FOR_FEATURE = {
    "Width": "width_px",
    "Height": "height_px",
    "OffsetX": "offset_x_px",
    "OffsetY": "offset_y_px",
    "PixelFormat": "pixel_format",
    "AcquisitionFrameRate": "frames_per_s",
    "TriggerMode": "trigger",
}


def _spelt_as_genicam(name: Any) -> Any:
    return _FORMATS.get(str(name).lower(), name)


class CameraSettings(Section):
    name: Name = "camera"
    serial: str | None = None
    producer: FilePath | None = None
    """A GenTL `.cti` file. Without it, those on GENICAM_GENTL64_PATH are used."""

    width_px: int = Field(ge=64, le=16384)
    height_px: int = Field(ge=64, le=16384)
    offset_x_px: int = Field(0, ge=0)
    offset_y_px: int = Field(0, ge=0)
    pixel_format: Annotated[PixelFormat, BeforeValidator(_spelt_as_genicam)] = "BayerRG8"
    frames_per_s: float = Field(30, gt=0, le=1000)
    exposure_us: Positive | None = None
    gain_db: float | None = None
    trigger: Annotated[Literal["free", "plc"], AnyCase] = "free"
    features: Annotated[list[dict[str, bool | int | float | str]], OneOrMore] = []
    """Any other GenICam features, set in order. A list of tables lets a selector be set more than once."""
    latency_ms: NotNegative = 13
    """From the middle of an exposure to the frame's arrival at the PC."""
    timestamps: bool = True
    """Time each frame by the camera's own clock, where it has one. Otherwise, by its arrival."""

    mm_per_px: Positive
    """At the surface of the belt."""
    flow: Annotated[Literal["right", "left", "down", "up"], AnyCase] = "right"
    """The way that items move through the picture."""
    across_mm: float = 0
    """Where the picture's top edge (its left edge, if items flow up or down) lies across the belt."""
    lens_height_mm: Positive | None = None
    """From the belt to the lens. With it, sizes allow for an item standing closer to the lens."""
    calibration: FilePath | None = None

    @model_validator(mode="after")
    def _check_features(self) -> Self:
        for feature, key in _KEY_FOR_FEATURE.items():
            if any(feature in table for table in self.features):
                raise BadKey(f"features.{feature}", f"has a key of its own. Set `{key}` instead.")
        return self

    @property
    def frame_shape(self) -> tuple[int, ...]:
        colours = (3,) if self.pixel_format in ("RGB8", "BGR8") else ()
        return self.height_px, self.width_px, *colours

    @property
    def view_length_mm(self) -> float:
        return (self.width_px if self.flow in ("right", "left") else self.height_px) * self.mm_per_px

    @property
    def view_width_mm(self) -> float:
        return (self.height_px if self.flow in ("right", "left") else self.width_px) * self.mm_per_px
