"""ROLE ARGUMENT...: the role is a module, whose `start` returns a greeting and what answers requests."""

import importlib
import os
import socket
import sys

from .server import Server, failed
from .wire import texts

CHANNEL = 3
role, *arguments = sys.argv[1:]
del sys.argv[1:]
# Chatter would bury the last words of a crash.
os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
os.set_inheritable(CHANNEL, False)
server = Server(socket.socket(fileno=CHANNEL))
try:
    greeting, handle = importlib.import_module(f"{__package__}.{role}").start(*arguments)
except Exception as error:
    missing = error.name if isinstance(error, ModuleNotFoundError) else None
    server.send([*failed(error), *texts((missing or "").partition(".")[0])])
else:
    server.greet(greeting, handle)
    while server.keep_forked():
        server.wait()
