"""Tells a user who lacks the `train` extra how to get it."""

from collections.abc import Iterator
from contextlib import contextmanager

from config.errors import InputError

_PACKAGES = {
    "huggingface_hub",
    "jinja2",
    "matplotlib",
    "onnx",
    "safetensors",
    "scipy",
    "sklearn",
    "timm",
    "torch",
}


@contextmanager
def train_extra(purpose: str) -> Iterator[None]:
    """Goes round the imports that need the extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _PACKAGES:
            raise
        raise InputError(
            f"{purpose} needs the `train` extra, and {error.name} is not installed. "
            'In the folder of sortline\'s source, run: pip install -c constraints.txt -e ".[train]"'
        ) from None
