"""Messages between the controller's processes.

A channel is a local socket (a named pipe on Windows) that only holders of the run's key can open. Sending
never blocks, and no lock is shared, so a killed or stalled process wedges nobody.
"""

import contextlib
import pickle
import queue
import select
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Listener, answer_challenge, deliver_challenge
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from multiprocessing.connection import _ConnectionBase

Pipe: TypeAlias = "_ConnectionBase[Any, Any]"
"""An end of a socket or, on Windows, of a named pipe."""

_BROKEN = (OSError, EOFError, AuthenticationError)
_REDIAL_S = 0.05
_QUEUE_LENGTH = 256
_AT_ONCE_BYTES = 16_000


class Unreachable(Exception):
    """The other process is not running, or did not answer in time."""


@dataclass(frozen=True)
class Address:
    name: str
    key: bytes


class Peer:
    """One open connection. `on_message(message, peer)` runs on the connection's own thread."""

    def __init__(self, connection: Pipe, on_message: "OnMessage") -> None:
        self.refused = 0
        self.closed = threading.Event()
        self._connection = connection
        self._on_message = on_message
        self._outbox: queue.Queue[bytes | None] = queue.Queue(_QUEUE_LENGTH)
        self._sending = threading.Lock()
        self._sender = _spawn(self._send_all)
        _spawn(self._receive_all)

    def send(self, message: object) -> bool:
        """Sends or queues a message, or refuses it when the other side is gone or far behind."""
        pickled = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        with self._sending, contextlib.suppress(queue.Full, *_BROKEN):
            if not self.closed.is_set():
                if not self._outbox.unfinished_tasks and _takes_at_once(self._connection, len(pickled)):
                    self._connection.send_bytes(pickled)  # waking the thread would cost more than this
                else:
                    self._outbox.put_nowait(pickled)
                return True
        self.refused += 1
        return False

    def _send_all(self) -> None:
        while (pickled := self._outbox.get()) is not None:
            with contextlib.suppress(*_BROKEN):
                self._connection.send_bytes(pickled)
            self._outbox.task_done()

    def _receive_all(self) -> None:
        try:
            while True:
                try:
                    message = self._connection.recv()
                except _BROKEN:
                    return
                self._on_message(message, self)
        finally:
            with self._sending:
                self.closed.set()
            self._outbox.put(None)
            self._sender.join()
            self._connection.close()


OnMessage = Callable[[Any, Peer], object]


def listen(address: Address, on_message: OnMessage) -> None:
    """Accepts peers for as long as this process lives."""
    if Path(address.name).is_socket():  # left by a killed process
        Path(address.name).unlink()
    listener = Listener(address.name, backlog=64)

    def admit(connection: Pipe) -> None:
        try:
            deliver_challenge(connection, address.key)
            answer_challenge(connection, address.key)
        except _BROKEN:
            connection.close()
        else:
            Peer(connection, on_message)

    def accept_all() -> None:
        while True:
            with contextlib.suppress(*_BROKEN):
                _spawn(admit, listener.accept())  # so that a caller who stalls holds up no other

    _spawn(accept_all)


class Dialler:
    """Stays connected to a listener for as long as this process lives."""

    def __init__(self, address: Address, on_message: OnMessage) -> None:
        self.peer: Peer | None = None
        """A new object after each reconnection."""
        self._address = address
        self._on_message = on_message
        _spawn(self._dial_for_ever)

    def send(self, message: object) -> bool:
        return self.peer is not None and self.peer.send(message)

    def _dial_for_ever(self) -> None:
        pause = threading.Event()
        while True:
            with contextlib.suppress(*_BROKEN):
                self.peer = Peer(Client(self._address.name, authkey=self._address.key), self._on_message)
                self.peer.closed.wait()
            pause.wait(_REDIAL_S)


def ask(address: Address, request: object, timeout_s: float = 2) -> Any:
    """Sends one request and returns its answer. An answer that is an exception is raised."""
    answers: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def converse() -> None:
        try:
            with Client(address.name, authkey=address.key) as connection:
                connection.send(request)
                if connection.poll(timeout_s):
                    answers.put(connection.recv())
        except _BROKEN as error:
            answers.put(Unreachable(str(error)))

    _spawn(converse)  # connecting has no timeout of its own
    try:
        answer = answers.get(timeout=timeout_s)
    except queue.Empty:
        raise Unreachable(f"no answer in {timeout_s:g} s") from None
    if isinstance(answer, Exception):
        raise answer
    return answer


def _takes_at_once(connection: Pipe, size: int) -> bool:
    """Linux calls a local socket writable only while three quarters of its 208 kB are free."""
    if sys.platform != "linux" or size > _AT_ONCE_BYTES:
        return False
    poll = select.poll()
    poll.register(connection, select.POLLOUT)
    return bool(poll.poll(0))


def _spawn(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, name=work.__name__, daemon=True)
    thread.start()
    return thread
