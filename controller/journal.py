"""The controller's own log, and its word to systemd."""

import atexit
import io
import json
import logging
import os
import queue
import socket
import sys
from datetime import UTC, datetime
from logging.handlers import QueueHandler, QueueListener


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "process": record.processName,
            "message": record.getMessage(),
        }
        return json.dumps(entry, ensure_ascii=False)


def speak_utf8() -> None:
    """Redirected on Windows, output would be in a code page that lacks most of the world's letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def start_journal(level: int) -> None:
    """To standard error: sentences on a terminal, and otherwise one JSON object a line."""
    logging.getLogger("controller").setLevel(level)
    if logging.getLogger().hasHandlers():
        return
    speak_utf8()
    handler = logging.StreamHandler()
    readable = logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%H:%M:%S")
    handler.setFormatter(readable if sys.stderr.isatty() else _JsonLines())
    # A terminal that is paused, or a full pipe, must not hold up the link.
    waiting: queue.Queue[logging.LogRecord] = queue.Queue(1000)
    listener = QueueListener(waiting, handler)
    listener.start()
    atexit.register(listener.stop)
    logging.raiseExceptions = False
    logging.basicConfig(handlers=[QueueHandler(waiting)], format="%(message)s")


def tell_systemd(word: str) -> None:
    if sys.platform != "win32" and (address := os.environ.get("NOTIFY_SOCKET")):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(word.encode(), address.replace("@", "\0", 1) if address[0] == "@" else address)
