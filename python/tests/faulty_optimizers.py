"""Optimizers with one fault each, and a few with none. As a program: faulty_optimizers.py NAME IN OUT."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import onnx


def nodes(model, op):
    return [node for node in model.graph.node if node.op_type == op]


def chains(model, first, second):
    producers = {node.output[0]: node for node in nodes(model, first)}
    return [(producers[node.input[0]], node) for node in nodes(model, second) if node.input[0] in producers]


def idle(model):
    return model


def chatty(model):
    """Correct: Relu(Relu(x)) is Relu(x)."""
    print("chatter " * 20000)
    os.write(1, b"\xff\x00 native chatter")
    print("a warning " * 20000, file=sys.stderr)
    for first, second in chains(model, "Relu", "Relu"):
        second.input[0] = first.input[0]
    return model


def drops_abs_before_relu(model):
    """Abs(Relu(x)) is Relu(x), but Relu(Abs(x)) is not."""
    for first, second in chains(model, "Abs", "Relu"):
        second.input[0] = first.input[0]
    return model


def confuses_two_operators(model):
    for wrong, right in (("Floor", "Ceil"), ("Sin", "Cos")):
        for node in nodes(model, wrong):
            node.op_type = right
    return model


def confuses_one_operator(model):
    for node in nodes(model, "Floor"):
        node.op_type = "Ceil"
    return model


def loses_a_node(model):
    for node in nodes(model, "Tanh"):
        model.graph.node.remove(node)
    return model


def on_tanh(harm):
    def optimizer(model):
        if nodes(model, "Tanh"):
            harm()
        return model

    return optimizer


def hang_with_a_child():
    child = subprocess.Popen(["sleep", "600"], start_new_session=True)
    with open("pids", "a") as pids:
        print(os.getpid(), child.pid, file=pids, flush=True)
    time.sleep(600)


def eat_memory():
    hoard = []
    while len(hoard) < 100:
        hoard.append(b"x" * (16 << 20))
        time.sleep(0.01)


def decline():
    raise NotImplementedError("Tanh")


def chatty_or_declining(model):
    return chatty(declines(model))


raises = on_tanh(lambda: None + 1)
dies = on_tanh(lambda: os.kill(os.getpid(), signal.SIGSEGV))
hangs = on_tanh(hang_with_a_child)
runs_away = on_tanh(eat_memory)
declines = on_tanh(decline)

if __name__ == "__main__":
    with Path("calls").open("a") as calls:
        calls.write(".")
    onnx.save(globals()[sys.argv[1]](onnx.load(sys.argv[2])), sys.argv[3])
