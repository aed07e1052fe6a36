"""Stands in for a worker: passes bytes between passproof and the Python program that has called it."""

import select
import socket

from .target import TARGET

with socket.socket(fileno=3) as channel, socket.socket(socket.AF_UNIX) as host:
    host.connect(TARGET[0])
    while data := (source := select.select([channel, host], [], [])[0][0]).recv(1 << 20):
        (host if source is channel else channel).sendall(data)
