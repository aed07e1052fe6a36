"""Proves each pass of torch.compile on small models with random weights, and prints the tables."""

import argparse
import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
import torch._inductor.compile_fx
import torch._inductor.graph
import transformers
from functorch.compile import make_boxed_func

import passproof

TEXT = {"vocab_size": 128, "hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
MODELS: dict[str, Callable[[], torch.nn.Module]] = {
    "bert": lambda: transformers.BertModel(transformers.BertConfig(**TEXT, intermediate_size=128)),
    "llama": lambda: transformers.LlamaModel(
        transformers.LlamaConfig(**TEXT, intermediate_size=128, num_key_value_heads=2, use_cache=False)
    ),
    "gpt2": lambda: transformers.GPT2Model(
        transformers.GPT2Config(**TEXT, bos_token_id=0, eos_token_id=0, use_cache=False)
    ),
    "resnet18": lambda: transformers.ResNetModel(
        transformers.ResNetConfig(layer_type="basic", depths=[2, 2, 2, 2], hidden_sizes=[64, 128, 256, 512])
    ),
}
SERVED_MODELS: dict[str, Callable[[], torch.nn.Module]] = {
    "mixtral": lambda: transformers.MixtralModel(
        transformers.MixtralConfig(
            **TEXT, intermediate_size=32, num_key_value_heads=2, num_local_experts=4, use_cache=False
        )
    ),
    "swin": lambda: transformers.SwinModel(
        transformers.SwinConfig(
            image_size=16,
            patch_size=2,
            embed_dim=8,
            depths=[2],
            num_heads=[2],
            window_size=4,
            drop_path_rate=0.0,
        )
    ),
    "static-cache": lambda: transformers.LlamaModel(
        transformers.LlamaConfig(**TEXT, intermediate_size=128, num_key_value_heads=2)
    ),
}


class Finished(BaseException):
    """The graph passes are over, and no kernel is needed."""


@contextlib.contextmanager
def without_kernels() -> Iterator[None]:
    """Each graph is run as its passes have left it."""
    compile_graph = torch._inductor.compile_fx._compile_fx_inner

    def stopping(module: Any, *arguments: Any, **options: Any) -> Any:
        with contextlib.suppress(Finished):
            compile_graph(module, *arguments, **options)
        return make_boxed_func(module.forward)

    with (
        mock.patch.object(torch._inductor.graph.GraphLowering, "run", side_effect=Finished),
        mock.patch.object(torch._inductor.compile_fx, "_compile_fx_inner", stopping),
    ):
        yield


def inputs_for(name: str, model: Any) -> dict[str, Any]:
    if name in ("resnet18", "swin"):
        side = 64 if name == "resnet18" else 16
        images = torch.randn(5, 3, side, side)
        # Its windows are for one size of image.
        torch._dynamo.mark_static(images, [2, 3] if name == "swin" else [])
        return {"pixel_values": images}
    if name == "static-cache":
        cache = transformers.StaticCache(model.config, max_cache_len=24)
        cache.early_initialization(3, 2, 16, torch.float32, torch.device("cpu"))
        return {"input_ids": torch.randint(128, (3, 5)), "past_key_values": cache}
    return {"input_ids": torch.randint(128, (2, 16)), "attention_mask": torch.ones(2, 16, dtype=torch.int64)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(MODELS), help=", ".join(MODELS | SERVED_MODELS))
    parser.add_argument("--dynamic", action="store_true", help="compile for all sizes")
    parser.add_argument("--freezing", action="store_true")
    parser.add_argument("--training", action="store_true", help="with the backward graph")
    options = parser.parse_args()
    torch.manual_seed(0)
    settings = {"freezing": options.freezing, "cpp.weight_prepack": False}
    steps = []
    for name in options.names:
        print(f"\n{name}")
        model = (MODELS | SERVED_MODELS)[name]().train(options.training)
        inputs = inputs_for(name, model)
        compiled = torch.compile(model, dynamic=options.dynamic, fullgraph=True)
        with (
            torch.set_grad_enabled(options.training),
            torch._inductor.config.patch(settings),
            without_kernels(),
            contextlib.suppress(AssertionError),
            passproof.proving(time=120) as compilation,
        ):
            result = compiled(**inputs).last_hidden_state
            if options.training:
                result.sum().backward()
        steps += compilation.steps
    proved = sum(step.result.verdict == "proved" for step in steps)
    print(f"\n{proved} of {len(steps)} proved")
    return 0 if steps and proved == len(steps) else 1


if __name__ == "__main__":
    sys.exit(main())
