import inspect
from collections.abc import Callable
from typing import Any

import torch


def transformed(function: Callable[[Any], object], module: torch.fx.GraphModule) -> torch.fx.GraphModule:
    """A pass may return a module, a graph or a PassResult, or work in place. It may ask for the graph."""
    first = next(iter(inspect.signature(function).parameters.values()), None)
    wanted = str(first.annotation if first else "").rstrip("'>")
    result = function(module.graph if wanted.endswith("Graph") else module)
    if isinstance(result, torch.fx.Graph):
        return torch.fx.GraphModule(module, result)
    result = getattr(result, "graph_module", result)
    module = result if isinstance(result, torch.fx.GraphModule) else module
    module.recompile()
    return module
