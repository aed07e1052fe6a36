"""Passes that no run may call green. Each goes wrong on a graph with a Relu; `right` does not.

As a command: python wrong_passes.py IN OUT.
"""

import os
import sys
import time

import onnx
from onnx import helper, numpy_helper


def relus_of(model):
    return [node for node in model.graph.node if node.op_type == "Relu"]


def right(model):
    for node in relus_of(model):
        once = f"{node.output[0]}_of_{len(model.graph.node)}_nodes"
        model.graph.node.insert(
            list(model.graph.node).index(node), helper.make_node("Relu", node.input, [once])
        )
        node.input[0] = once
    return model


def swaps_an_operator(model):
    for node in relus_of(model):
        node.op_type = "Abs"
    return model


def doubles_the_weights(model):
    for tensor in model.graph.initializer:
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor) * 2, tensor.name))
    return model


def loses_a_value(model):
    for node in relus_of(model):
        node.output[0] += "_renamed"
    return model


def hides_in_an_unknown_operator(model):
    model.opset_import.append(helper.make_opsetid("acme", 1))
    for node in relus_of(model):
        node.domain = "acme"
    return model


def overflows(model):
    """Relu(log(exp(x))), which is right over the reals."""
    for node in relus_of(model):
        at, name = list(model.graph.node).index(node), node.output[0]
        model.graph.node.insert(at, helper.make_node("Log", [f"{name}_exp"], [f"{name}_log"]))
        model.graph.node.insert(at, helper.make_node("Exp", node.input, [f"{name}_exp"]))
        node.input[0] = f"{name}_log"
    return model


def is_wrong_on_small_models(model):
    return swaps_an_operator(model) if len(model.graph.node) < 8 else right(model)


def complains_of_support(model):
    """Only of some graphs, so that the others are proved."""
    if len(relus_of(model)) == 1:
        raise ValueError("unsupported padding")
    return right(model)


def declines_everything(model):
    raise NotImplementedError


def does_nothing(model):
    return model


def returns_nothing(model):
    right(model)


def exits_quietly(model):
    return os._exit(0) if relus_of(model) else model


def hangs(model):
    time.sleep(600 * bool(relus_of(model)))
    return model


def on_demand(model):
    """What $WRONG_PASS names, so that a pass can change between two runs. $ALSO_ON_NEG adds an older bug."""
    if os.environ.get("ALSO_ON_NEG"):
        for node in model.graph.node:
            if node.op_type == "Neg":
                node.input[0] = "gone"
    return globals()[os.environ["WRONG_PASS"]](model)


if __name__ == "__main__":
    onnx.save(on_demand(onnx.load(sys.argv[1])), sys.argv[2])
