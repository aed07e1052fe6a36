import contextlib
import multiprocessing
import os
import signal
import socket
import struct
import sys
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import BinaryIO

Message = list[bytes]
Handler = Callable[[Message], Message]

CHANNEL = 3
SIZE = struct.Struct("=Q")


def pack(fields: Message) -> bytes:
    return b"".join(SIZE.pack(len(field)) + field for field in fields)


def unpack(packed: bytes) -> Message:
    fields, at = [], 0
    while at < len(packed):
        start = at + SIZE.size
        at = start + SIZE.unpack_from(packed, at)[0]
        fields.append(packed[start:at])
    return fields


def texts(*words: str) -> Message:
    return [word.encode(errors="replace") for word in words]


def raised(error: BaseException) -> Message:
    """The exception at the root of the chain, where it was raised, and the whole traceback."""
    root = error
    while root.__cause__ is not None and root.__cause__.__traceback__ is not None:
        root = root.__cause__
    frame = traceback.extract_tb(root.__traceback__)[-1]
    is_ours = frame.filename == "<string>"
    place = "" if is_ours else f"{Path(frame.filename).name}:{frame.name}"
    log = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    # Later paragraphs tend to quote the graph, and would make one bug look like many.
    cause = str(root).strip().split("\n\n")[0]
    return texts("raised", f"{type(root).__name__}: {cause}", place, log)


def died(process: BaseProcess) -> Message:
    process.join()
    code = process.exitcode or 0
    return texts("died", f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit status {code}")


def answer_forever(handle: Handler, pipe: Connection, servers_end: Connection) -> None:
    servers_end.close()
    os.close(CHANNEL)
    while True:
        request = pipe.recv()
        try:
            reply = [b"finished", *handle(request)]
        except BaseException as error:
            reply = raised(error)
        pipe.send(reply)


class Child:
    """Does the work in a fork, so that a crash in native code does not cost the imports again."""

    def __init__(self, handle: Handler) -> None:
        self.pipe, far_end = multiprocessing.Pipe()
        self.process = multiprocessing.get_context("fork").Process(
            target=answer_forever, args=(handle, far_end, self.pipe)
        )
        self.process.start()
        far_end.close()

    def ask(self, request: Message) -> Message:
        with contextlib.suppress(EOFError, OSError):
            self.pipe.send(request)
            if self.pipe in wait([self.pipe, self.process.sentinel]):
                reply: Message = self.pipe.recv()
                return reply
        return died(self.process)


def send(channel: BinaryIO, message: Message) -> None:
    channel.write(pack([pack(message)]))
    channel.flush()


def receive(channel: BinaryIO) -> Message:
    """Empty once passproof has hung up."""
    header = channel.read(SIZE.size)
    return unpack(channel.read(SIZE.unpack(header)[0])) if header else []


def serve(greeting: Message, handle: Handler) -> None:
    """Greets, and then answers passproof's requests until it hangs up."""
    # Chatter would bury the last words of a crash.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    connection = socket.socket(fileno=CHANNEL)
    requests, replies = connection.makefile("rb"), connection.makefile("wb")
    send(replies, greeting)
    child = Child(handle)
    while request := receive(requests):
        if not child.process.is_alive():
            child = Child(handle)
        send(replies, child.ask(request))
    child.process.kill()
