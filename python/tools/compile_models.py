"""Proves each pass of torch.compile on four small models with random weights, and prints the tables."""

import argparse
import contextlib
import sys
from collections.abc import Callable
from unittest import mock

import torch
import torch._inductor.graph
import transformers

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


class Finished(BaseException):
    """The graph passes are over, and no kernel is needed."""


def inputs_for(name: str) -> dict[str, torch.Tensor]:
    if name == "resnet18":
        return {"pixel_values": torch.randn(2, 3, 64, 64)}
    return {"input_ids": torch.randint(128, (2, 16)), "attention_mask": torch.ones(2, 16, dtype=torch.int64)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(MODELS))
    parser.add_argument("--dynamic", action="store_true", help="compile for all sizes")
    parser.add_argument("--freezing", action="store_true")
    options = parser.parse_args()
    torch.manual_seed(0)
    settings = {"freezing": options.freezing, "cpp.weight_prepack": False}
    steps = []
    for name in options.names:
        print(f"\n{name}")
        model = torch.compile(MODELS[name]().eval(), dynamic=options.dynamic, fullgraph=True)
        with (
            torch.no_grad(),
            torch._inductor.config.patch(settings),
            mock.patch.object(torch._inductor.graph.GraphLowering, "run", side_effect=Finished),
            passproof.proving(time=120) as compilation,
            contextlib.suppress(Finished),
        ):
            model(**inputs_for(name))
        steps += compilation.steps
    proved = sum(step.result.verdict == "proved" for step in steps)
    print(f"\n{proved} of {len(steps)} proved")
    return 0 if steps and proved == len(steps) else 1


if __name__ == "__main__":
    sys.exit(main())
