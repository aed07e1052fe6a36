"""Answers passproof's requests. harness/worker/python_worker.cpp is the other end."""

import contextlib
import mmap
import multiprocessing
import os
import socket
import traceback
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from pathlib import Path

from .wire import Message, receive, send, texts

Handler = Callable[[Message], Message]
Service = tuple[Message, Handler]


class Unrunnable(Exception):
    """What the pass has returned is no program that runs."""


class Disagreement(Exception):
    """A custom operator does not compute what its definition does."""


class Unjudged(Exception):
    """What the pass has returned may be right, but it cannot be handed to passproof."""


def failed(error: BaseException) -> Message:
    """How the call ends, the exception at the root of the chain, where that was raised, and the traceback."""
    root = error
    while root.__cause__ is not None and root.__cause__.__traceback__ is not None:
        root = root.__cause__
    *_, (frame, _) = traceback.walk_tb(root.__traceback__)
    is_ours = str(frame.f_globals.get("__package__")).startswith(str(__package__))
    place = "" if is_ours else f"{Path(frame.f_code.co_filename).name}:{frame.f_code.co_name}"
    ends: dict[type[BaseException], str] = {Unrunnable: "invalid", Unjudged: "unjudged"}
    declines = isinstance(error, NotImplementedError) or isinstance(root, NotImplementedError)
    # Later paragraphs tend to quote the graph, and would make one bug look like many.
    cause = str(root).strip().split("\n\n")[0]
    return texts(
        ends.get(type(error), "declined" if declines else "raised"),
        cause if type(error) in ends else f"{type(root).__name__}: {cause}",
        place,
        "".join(traceback.format_exception(error)),
    )


class Server:
    """One connection. It answers in this process, or in a fork, where a crash does not cost the imports."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.requests, self.replies = connection.makefile("rb"), connection.makefile("wb")
        self.fork: BaseProcess | None = None
        # Shared with the fork: it owes an answer, and it has seen passproof hang up.
        self.flags = mmap.mmap(-1, 2)

    def send(self, message: Message) -> None:
        send(self.replies, message)

    def greet(self, greeting: Message, handle: Handler) -> None:
        self.handle = handle
        self.send([b"finished", *greeting])

    def answer(self) -> bool:
        """One request. False once passproof has hung up."""
        request = receive(self.requests)
        if not request:
            return False
        self.flags[0] = True
        try:
            reply = [b"finished", *self.handle(request)]
        except BaseException as error:
            if self.fork is None and not isinstance(error, Exception | SystemExit):
                raise
            reply = failed(error)
        self.flags[0] = False
        self.send(reply)
        return True

    def answer_all(self) -> None:
        with contextlib.suppress(ConnectionError):
            while self.answer():
                pass
        self.flags[1] = True

    def keep_forked(self) -> bool:
        """Answers for a fork that has died, and makes another. False once passproof has hung up."""
        if not self.flags[1] and not (self.fork and self.fork.is_alive()):
            if self.fork and self.flags[0]:
                code = self.fork.exitcode or 0
                self.flags[0] = False
                # As waitpid has it.
                self.send(texts("died", str(-code if code < 0 else code << 8)))
            self.fork = multiprocessing.get_context("fork").Process(target=self.answer_all)
            self.fork.start()
        return not self.flags[1]

    def wait(self) -> None:
        """Until the fork ends. What it has started may outlive it, so its pipes tell nothing."""
        if self.fork and self.fork.pid and self.fork.is_alive():
            os.waitid(os.P_PID, self.fork.pid, os.WEXITED | os.WNOWAIT)

    def close(self) -> None:
        if self.fork is not None:
            self.fork.kill()
            self.fork.join()
        for file in (self.requests, self.replies, self.connection, self.flags):
            with contextlib.suppress(ConnectionError):
                file.close()
