"""Serves a callable of this process to the program, whose workers then only relay its requests."""

from __future__ import annotations

import contextlib
import functools
import multiprocessing
import select
import socket
import subprocess
import tempfile
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from typing import Any

from ._scripts.insight import Insight
from ._scripts.server import died, pack, raised, receive, send

# From the bytes of one graph to those of another.
Function = Callable[[bytes], bytes]

POLL_MILLISECONDS = 20


class Link:
    """The connection to one worker."""

    def __init__(self, connection: socket.socket, function: Function, insight: Insight) -> None:
        self.connection = connection
        self.insight = insight
        self.function = function
        self.requests = connection.makefile("rb")
        self.replies = connection.makefile("wb")
        self.fork: BaseProcess | None = None

    def answer(self) -> bool:
        """One request. False once the worker has hung up."""
        request = receive(self.requests)
        if not request:
            return False
        try:
            reply = [b"finished", *self.insight.watch(lambda: self.function(request[0]), request)]
        except (Exception, SystemExit) as error:
            reply = raised(error)
        send(self.replies, reply)
        return True

    def answer_all(self) -> None:
        with contextlib.suppress(ConnectionError):
            while self.answer():
                pass

    def keep_forked(self) -> None:
        if self.fork is not None and self.fork.is_alive():
            return
        if self.fork is not None:
            send(self.replies, died(self.fork))
        self.fork = multiprocessing.get_context("fork").Process(target=self.answer_all)
        self.fork.start()

    def close(self) -> None:
        if self.fork is not None:
            self.fork.kill()
            self.fork.join()
        for file in (self.requests, self.replies, self.connection):
            with contextlib.suppress(ConnectionError):
                file.close()


def on_bytes(function: Callable[[Any], object], is_fx_pass: bool) -> Function:
    if is_fx_pass:
        from ._scripts import torch_programs

        return functools.partial(
            torch_programs.applied, functools.partial(torch_programs.through_fx_pass, function)
        )
    from ._scripts import onnx_models

    return functools.partial(onnx_models.applied, function)


class Host:
    def __init__(self, function: Callable[[Any], object], is_fx_pass: bool, isolate: bool) -> None:
        self.function = on_bytes(function, is_fx_pass)
        self.insight = Insight(function, is_fx_pass)
        self.isolate = isolate
        self.links: dict[int, Link] = {}
        self.events = select.poll()
        # Only its owner can enter the folder, and a socket's path has to be short.
        self.folder = tempfile.TemporaryDirectory(dir="/tmp")
        self.address = f"{self.folder.name}/host"
        self.listener = socket.create_server(self.address, family=socket.AF_UNIX)
        self.events.register(self.listener, select.POLLIN)

    def __enter__(self) -> Host:
        return self

    def __exit__(self, *_: object) -> None:
        for link in self.links.values():
            link.close()
        self.listener.close()
        self.folder.cleanup()

    def serve(self, program: subprocess.Popen[bytes]) -> None:
        """Until the program ends."""
        while program.poll() is None:
            # A worker that is stopped may hang up at any moment.
            with contextlib.suppress(ConnectionError):
                for file, event in self.events.poll(POLL_MILLISECONDS):
                    if file == self.listener.fileno():
                        self.accept()
                    elif event != select.POLLIN or not self.links[file].answer():
                        self.events.unregister(file)
                        self.links.pop(file).close()
                for link in self.links.values() if self.isolate else ():
                    link.keep_forked()

    def accept(self) -> None:
        connection = self.listener.accept()[0]
        link = self.links[connection.fileno()] = Link(connection, self.function, self.insight)
        # A fork reads its own requests, and a hang-up is reported unasked.
        self.events.register(connection, 0 if self.isolate else select.POLLIN)
        # A callable may depend on any state of this process, so no later run is known to be the same.
        version = fingerprint = b""
        send(link.replies, [version, fingerprint, pack([pack(one) for one in self.insight.clues()])])
