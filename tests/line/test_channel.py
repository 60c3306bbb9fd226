"""Messages between processes, against a reader that stalls."""

import subprocess
import sys

SCRIPT = """
import sys, threading, time
from controller.channel import Address, Dialler, listen

address, heard, go = Address(sys.argv[1], b"key"), [], threading.Event()
listen(address, lambda message, peer: go.wait() and heard.append(message[0]))
dialler = Dialler(address, print)
while not dialler.send((-1, b"")):
    time.sleep(0.01)
sent = [-1] + [n for n in range(2000) if dialler.send((n, bytes(n * 7919 % 30_000)))]
assert 200 < len(sent) < 500 and dialler.peer.refused == 2001 - len(sent), len(sent)
go.set()
for n in range(2000, 4000):
    while not dialler.send((n, bytes(n * 7919 % 30_000))):
        time.sleep(0.001)
    sent.append(n)
while len(heard) < len(sent):
    time.sleep(0.01)
assert heard == sent
"""


def test_sending_never_blocks_and_what_is_not_refused_arrives_in_order(tmp_path):
    # In a process of its own, as a channel's threads last as long as their process.
    subprocess.run([sys.executable, "-c", SCRIPT, tmp_path / "socket"], check=True, timeout=60)
