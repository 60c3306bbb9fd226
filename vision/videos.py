"""Reads a video file as RGB frames."""

from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import cast

import cv2

from config.errors import InputError
from vision.frames import Pixels
from vision.photos import MAX_PIXELS

VIDEO_SUFFIXES = frozenset({".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm"})
MAX_FRAMES = 200_000


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


class Video:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._capture = cv2.VideoCapture()
        self._open()
        self.frame_count = int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT))
        self.frames_per_s = self._capture.get(cv2.CAP_PROP_FPS)
        self.size = complex(*map(self._capture.get, (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)))
        if self.size.real * self.size.imag > MAX_PIXELS or self.frame_count > MAX_FRAMES:
            raise InputError(f"{path} has over {MAX_FRAMES:,} frames or {MAX_PIXELS:,} pixels. Cut it down.")

    def _open(self) -> None:
        # An absolute path, because FFmpeg takes a name such as `tcp:x.mp4` for an address.
        if not self._capture.open(str(self.path.absolute()), cv2.CAP_FFMPEG):
            raise InputError(f"{self.path} is not a video that can be read. Convert it to H.264 in MP4.")

    def frames(self, wanted: Callable[[int], bool] = lambda _: True) -> Iterator[tuple[int, Pixels]]:
        """With their numbers. Seeking is not exact in every format, so the file is opened again."""
        self._open()
        for number in count():
            if not self._capture.grab():
                break
            if wanted(number):
                yield number, cast(Pixels, cv2.cvtColor(self._capture.retrieve()[1], cv2.COLOR_BGR2RGB))
        # The count in the header may be an estimate.
        if number == 0 or number < 0.9 * self.frame_count - 2:
            raise InputError(f"{self.path} is damaged: it ends at frame {number} of {self.frame_count}.")

    def share_at(self, frame: int) -> float:
        return frame / max(self.frame_count, frame, 1)

    def close(self) -> None:
        self._capture.release()
