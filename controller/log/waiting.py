"""Holds pictures until their rows have come and they are on the disk."""

import threading
from collections import OrderedDict, defaultdict

import numpy as np

from controller.log import pictures
from controller.log.blocks import locate, touch
from controller.log.transaction import Transaction
from controller.records import Pictures

_WAITING_BYTES = 32_000_000
_WAIT_MS = 60_000

Key = tuple[str, int]
"""A session and an item's number in it."""


class WaitingRoom:
    """`add` runs on the cameras' threads. The oldest pictures are dropped when it is full."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: OrderedDict[Key, tuple[int, bytes]] = OrderedDict()
        self._bytes = self._dropped = 0

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, sent: Pictures, steady_ms: int) -> None:
        with self._lock:
            for number, jpeg in zip(sent.numbers, sent.jpegs, strict=True):
                self._remove((sent.session_uid, number))
                self._waiting[sent.session_uid, number] = steady_ms, jpeg
                self._bytes += len(jpeg)
            while self._waiting:
                oldest, (came_ms, _) = next(iter(self._waiting.items()))
                if self._bytes <= _WAITING_BYTES and steady_ms - came_ms <= _WAIT_MS:
                    break
                self._remove(oldest)
                self._dropped += 1

    def store(self, transaction: Transaction) -> list[Key]:
        """Stores those whose rows are there. `release` them once the transaction has committed."""
        by_session: defaultdict[str, dict[int, bytes]] = defaultdict(dict)
        with self._lock:
            for (session_uid, number), (_, jpeg) in self._waiting.items():
                by_session[session_uid][number] = jpeg
        stored: list[Key] = []
        for session_uid, jpegs in by_session.items():
            numbers = np.array(list(jpegs))
            for among, ids, _ in locate(transaction, session_uid, numbers):
                found = dict(zip(ids.tolist(), numbers[among].tolist(), strict=True))
                pictures.insert(transaction, {id_: jpegs[number] for id_, number in found.items()})
                touch(transaction, found)
                stored += [(session_uid, number) for number in found.values()]
        return stored

    def release(self, stored: list[Key]) -> None:
        with self._lock:
            for key in stored:
                self._remove(key)

    def take_dropped(self) -> int:
        with self._lock:
            dropped, self._dropped = self._dropped, 0
        return dropped

    def _remove(self, key: Key) -> None:
        self._bytes -= len(self._waiting.pop(key, (0, b""))[1])
