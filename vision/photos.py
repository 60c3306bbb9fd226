"""Lists and loads photos as people have them. Every command reads its photos through here."""

import os
import unicodedata
import warnings
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageStat, UnidentifiedImageError
from PIL.BmpImagePlugin import BmpImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile

from config.errors import InputError
from vision.frames import Pixels

MAX_PIXELS = 64_000_000
PHOTO_SUFFIXES = frozenset({".bmp", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
_DARK_ITEM = 110
_STRIP_PIXELS = 500_000
# Given a format that it has not loaded, Pillow would load all fifty.
_DECODERS = [
    str(kind.format) for kind in (JpegImageFile, PngImageFile, BmpImageFile, TiffImageFile, WebPImageFile)
]
# Photos that we cannot decode are listed all the same, so that they are named and not passed over.
_UNDECODED_SUFFIXES = frozenset({".arw", ".avif", ".cr2", ".cr3", ".dng", ".gif", ".heic", ".heif", ".nef"})
_SYSTEM_FOLDERS = frozenset({"__macosx", "@eadir", "$recycle.bin", "system volume information"})
_SPLITS = frozenset({"train", "training", "val", "valid", "validation", "test", "testing"})

# Pillow warns of damaged metadata, which does not touch the pixels, and of sizes that are refused below.
warnings.filterwarnings("ignore", module=r"PIL\.")


def load_photo(path: Path) -> Pixels:
    """The photo upright, as 8-bit RGB. Anything transparent becomes black, or white behind a dark item."""
    too_large = f"{path} has over {MAX_PIXELS:,} pixels. Reduce it."
    try:
        with Image.open(path, formats=_DECODERS) as photo:
            if photo.width * photo.height > MAX_PIXELS:
                raise InputError(too_large)
            ImageOps.exif_transpose(photo, in_place=True)
            return _as_rgb(photo)
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    except UnidentifiedImageError:
        raise InputError(
            f"{path} is not a JPEG, PNG, BMP, TIFF or WebP photo. Convert or remove it."
        ) from None
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def _as_rgb(photo: Image.Image) -> Pixels:
    if photo.mode.startswith(("I", "F")):  # Pillow would clip deep greys at 255
        deep = np.asarray(photo, np.float32)
        white = 1 if photo.mode == "F" else 65535
        photo = Image.fromarray(np.rint(np.nan_to_num(deep).clip(0, white) * (255 / white)).astype(np.uint8))
    if photo.has_transparency_data:
        photo = photo.convert("RGBA")
        is_dark = max(ImageStat.Stat(photo, photo.getchannel("A")).mean[:3]) < _DARK_ITEM
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white" if is_dark else "black"), photo)
    # Pillow hands its pixels over through three copies, which stay in the cache only for a strip.
    rgb = np.empty((photo.height, photo.width, 3), np.uint8)
    rows = _STRIP_PIXELS // photo.width + 1
    for top in range(0, photo.height, rows):
        strip = photo.crop((0, top, photo.width, min(top + rows, photo.height)))
        rgb[top : top + rows] = np.asarray(strip if strip.mode == "RGB" else strip.convert("RGB"))
    return rgb


def list_photos(paths: Iterable[Path], also: Collection[str] = ()) -> list[Path]:
    """Each file named, and the photos at any depth in each folder. `also` adds suffixes to look for."""
    suffixes = PHOTO_SUFFIXES | _UNDECODED_SUFFIXES | set(also)
    listed: list[Path] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        listed += sorted(f for f in _walk(path) if f.suffix.lower() in suffixes) if path.is_dir() else [path]
    return list(dict.fromkeys(listed))


def _walk(top: Path) -> Iterable[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.")

    seen = set()
    for folder, below, files in os.walk(top, onerror=refuse, followlinks=True):
        seen.add(Path(folder).resolve())
        below[:] = sorted(n for n in below if not _is_stray(n) and Path(folder, n).resolve() not in seen)
        yield from (Path(folder, name) for name in files if not _is_stray(name))


def _is_stray(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_FOLDERS


def split_folders(folder: Path) -> dict[str, Path]:
    """The parts of a `train/val/test` layout by lower-case name, or nothing if the folder is not one."""
    below = {path.name.lower(): path for path in _folders_in(folder)}
    return below if below.keys() <= _SPLITS else {}


def _folders_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    return sorted(path for path in folder.iterdir() if path.is_dir() and not _is_stray(path.name))


def labelled_photos(folder: Path, prefer: str = "train") -> dict[str, list[Path]]:
    """The photos of each class, from one folder a class.

    Of a `train/val/test` layout, only the part whose name starts with `prefer` is read.
    """
    if splits := split_folders(folder):
        chosen = [path for name, path in splits.items() if name.startswith(prefer)]
        if not chosen:
            raise InputError(f"{folder} has no {prefer} folder. Name one of: {', '.join(splits)}.")
        folder = chosen[0]
    # macOS stores an accent apart from its letter, and a recipe types them as one.
    classes = {unicodedata.normalize("NFC", path.name): list_photos([path]) for path in _folders_in(folder)}
    if not any(classes.values()):
        raise InputError(f"{folder} needs a folder of photos for each class, such as good/ and cracked/.")
    if loose := [path for path in list_photos([folder]) if path.parent == folder]:
        raise InputError(f"{loose[0]} has no class. Move it into a class's folder, or out of {folder}.")
    return {name: photos for name, photos in sorted(classes.items()) if photos}
