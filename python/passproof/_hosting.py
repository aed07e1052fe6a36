"""Serves a callable of this process to the program, which joins it in place of starting a worker."""

from __future__ import annotations

import contextlib
import select
import socket
import subprocess
import tempfile
from collections.abc import Callable
from typing import Any

from ._worker.optimizing import users_service
from ._worker.server import Server

POLL_MILLISECONDS = 20


class Host:
    def __init__(self, function: Callable[[Any], object], is_fx_pass: bool, form: str, isolate: bool) -> None:
        self.greeting, self.handle = users_service(function, is_fx_pass, form)
        self.isolate = isolate
        self.servers: dict[int, Server] = {}
        self.events = select.poll()
        # Only its owner can enter the folder, and a socket's path has to be short.
        self.folder = tempfile.TemporaryDirectory(dir="/tmp")
        self.address = f"{self.folder.name}/host"
        self.listener = socket.create_server(self.address, family=socket.AF_UNIX, backlog=socket.SOMAXCONN)
        self.events.register(self.listener, select.POLLIN)

    def __enter__(self) -> Host:
        return self

    def __exit__(self, *_: object) -> None:
        for server in self.servers.values():
            server.close()
        self.listener.close()
        self.folder.cleanup()

    def serve(self, program: subprocess.Popen[bytes]) -> None:
        """Until the program ends."""
        while program.poll() is None:
            # The program may hang up at any moment.
            with contextlib.suppress(ConnectionError):
                for file, event in self.events.poll(POLL_MILLISECONDS):
                    if file == self.listener.fileno():
                        self.accept()
                    elif event != select.POLLIN or not self.servers[file].answer():
                        self.events.unregister(file)
                        self.servers.pop(file).close()
                for server in self.servers.values() if self.isolate else ():
                    server.keep_forked()

    def accept(self) -> None:
        connection = self.listener.accept()[0]
        server = self.servers[connection.fileno()] = Server(connection)
        # A fork reads its own requests, and a hang-up is reported unasked.
        self.events.register(connection, 0 if self.isolate else select.POLLIN)
        # A callable may depend on any state of this process, so no later run is known to be the same.
        fingerprint = b""
        server.greet([*self.greeting, fingerprint], self.handle)
