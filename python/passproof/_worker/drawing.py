"""Draws with the Graphviz that pygraphviz's wheels carry."""

import pygraphviz

from .server import Service
from .wire import Message


def draw(request: Message) -> Message:
    return [pygraphviz.AGraph(string=request[0].decode(errors="replace")).draw(None, "svg", "dot")]


def start() -> Service:
    return [], draw
